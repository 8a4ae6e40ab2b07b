// The steps that all ranks take together: agree, plan, fetch, run, put back, report.
#include "cluster/launch.hpp"

#include <algorithm>
#include <optional>

#include "cluster/agreement.hpp"
#include "cluster/follower.hpp"
#include "cluster/launch_report.hpp"
#include "cluster/leader.hpp"
#include "cluster/root_plan.hpp"

// What every rank is told of a report.
namespace tandem {
static auto fields(DeviceReport& d) {
  return std::tie(d.id, d.name, d.items, d.bytes_in, d.bytes_out, d.busy_seconds, d.error);
}
static auto fields(Report& r) {
  return std::tie(r.seconds, r.reason, r.devices, r.limit, r.advice, r.kernel, r.expected_seconds);
}
}  // namespace tandem

namespace tandem::cluster {
namespace {

/// A smaller move is mostly latency, so its time says nothing about the cost of a byte.
constexpr std::uint64_t min_timed_move_bytes = 1 << 20;

/// One try at a launch.
class LaunchAttempt {
 public:
  explicit LaunchAttempt(const Call& call) : call_(call), network_(call.state.network) {}

  /// Empty if the ranks' copies conflict.
  std::optional<Report> run(bool after_conflict) {
    try_on_all_ranks(network_, [&] {
      call_.check();
      if (network_.is_root())
        report_ = open_report(call_, plan_.emplace(call_, after_conflict), start_);
    });
    auto [operands, empty] = network_.broadcast(
        plan_ ? Announcement{plan_->operands, !plan_->scheduler} : Announcement{});
    operands_ = std::move(operands);
    if (!empty) {
      fetch();
      if (!share_out()) return std::nullopt;
      put_back();
    }
    if (plan_) close_report(report_, call_, *plan_, time_spent_);
    Report told = network_.broadcast(report_);
    told.start_seconds = start_;  // On this rank's clock.
    return plan_ ? std::move(report_) : std::move(told);
  }

 private:
  struct Announcement {
    Operands operands;
    bool empty_grid = false;

    friend auto fields(Announcement& o) { return std::tie(o.operands, o.empty_grid); }
  };

  [[nodiscard]] DistributedState& array_of(const Operand& operand) const {
    return *call_.array_at(operand.uses.front().position);
  }

  [[nodiscard]] static std::vector<memory::ByteSet> touched_by_rank(const Operand& operand) {
    std::vector<memory::ByteSet> sets;
    sets.reserve(operand.touched.size());
    for (const ByteRanges& ranges : operand.touched) sets.emplace_back(ranges);
    return sets;
  }

  /// Whether some rank's share touches more than its block.
  [[nodiscard]] static bool exceeds_blocks(const Operand& operand) {
    for (std::size_t rank = 0; rank < operand.touched.size(); ++rank) {
      const memory::Bytes block{operand.bounds[rank], operand.bounds[rank + 1]};
      if (!operand.touched[rank].empty() && !block.covers(hull_of(operand.touched[rank])))
        return true;
    }
    return false;
  }

  void run_exchange(Activity::Stage stage, const std::function<void(Exchange&)>& prepare) {
    const double seconds = Exchange::run(network_, prepare);
    time_spent_.network_seconds += seconds;
    note_exchange(report_, stage, seconds);
  }

  /// Shifts boundaries, brings halos, and gathers what the root must hold.
  void fetch() {
    originals_.resize(operands_.size());
    const auto moves = [&](const Operand& operand) {
      return operand.gathered || exceeds_blocks(operand) ||
             (operand.way == Operand::Way::in_place &&
              operand.bounds != array_of(operand).bounds());
    };
    for (std::size_t k = 0; plan_ && k < operands_.size(); ++k) {
      const Operand& operand = operands_[k];
      const Operand::Use use = std::ranges::min(
          operand.uses, {}, [](const Operand::Use& one) { return one.extent.begin; });
      originals_[k] = {std::get<Memory>(call_.arguments[use.position]).data, {0, operand.bytes}};
    }
    if (std::ranges::any_of(operands_, moves)) {
      run_exchange(Activity::Stage::upload, [&](Exchange& exchange) {
        for (std::size_t k = 0; k < operands_.size(); ++k) {
          const Operand& operand = operands_[k];
          if (operand.gathered) {
            if (plan_) originals_[k] = Window::allocate({0, operand.bytes});
            array_of(operand).gather(exchange, originals_[k].data);
          } else if (moves(operand)) {
            array_of(operand).fetch(exchange, operand.bounds, touched_by_rank(operand));
          }
        }
      });
    }
    if (plan_) note_shares();
  }

  void note_shares() {
    State& state = call_.state;
    const DistributedState::LastShares last_shares{plan_->shares, ++state.launches};
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (plan_->follows_shares(k)) array_of(operands_[k]).last_shares = last_shares;
    }
    if (plan_->moved_bytes >= min_timed_move_bytes) {
      const double each = time_spent_.network_seconds / static_cast<double>(plan_->moved_bytes);
      state.move_seconds_per_byte.widen(schedule::tuning.noise);
      state.move_seconds_per_byte.observe({each, each}, schedule::tuning.noise);
    }
  }

  /// False if the ranks' copies conflict.
  bool share_out() {
    std::optional<Leader> leader;
    throw_on_all_ranks(network_,
                       plan_ ? leader.emplace(call_, *plan_, originals_, report_, time_spent_).run()
                             : run_follower(call_, operands_));
    if (std::ranges::any_of(operands_, &Operand::merged)) {
      bool conflicted = false;
      try_on_all_ranks(network_, [&] { conflicted = leader && !leader->merge(); });
      if (leader) plan_->history->conflicts.note(conflicted);
      if (network_.broadcast(conflicted)) return false;
    }
    if (leader) plan_->scheduler->update_profile(leader->elapsed());
    return true;
  }

  void put_back() {
    const auto returns = [](const Operand& operand) {
      return operand.written && (operand.gathered || exceeds_blocks(operand));
    };
    if (std::ranges::none_of(operands_, returns)) return;
    run_exchange(Activity::Stage::download, [&](Exchange& exchange) {
      for (std::size_t k = 0; k < operands_.size(); ++k) {
        const Operand& operand = operands_[k];
        if (!returns(operand)) continue;
        operand.gathered ? array_of(operand).scatter(exchange, originals_[k].data)
                         : array_of(operand).write_back(exchange, touched_by_rank(operand));
      }
    });
  }

  const Call& call_;
  Network& network_;
  const double start_ = memory::now();
  Operands operands_;
  Windows originals_;
  // On the root alone.
  std::optional<RootPlan> plan_;
  Report report_;
  TimeSpent time_spent_;
};

}  // namespace

Report launch(const Call& call) {
  require_same_call(call.state.network, call.description());
  if (std::optional<Report> report = LaunchAttempt(call).run(/*after_conflict=*/false))
    return std::move(*report);
  return *LaunchAttempt(call).run(/*after_conflict=*/true);
}

}  // namespace tandem::cluster
