#include "plan/plan_cache.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

/// A program whose sizes or indices never repeat must not fill the memory with them.
constexpr std::size_t max_forms = 256;
constexpr std::size_t max_plans_of_a_form = 512;

/// Each time that the balancer keeps its choice, it is asked this many times less often.
constexpr std::uint64_t interval_growth = 4;
/// A measured launch empties the device's queue, which costs about as much as 30 short launches.
constexpr std::uint64_t max_interval = 16384;
/// The balancer notices a device that has slowed down within this much work.
constexpr double max_interval_seconds = 0.5;
/// After so many measured launches with no stable choice, the old split is no longer repeated.
constexpr unsigned max_unstable_in_a_row = 8;

bool same_devices(const Assignment& a, const Assignment& b) {
  return std::ranges::equal(a.shares, b.shares, {}, &Assignment::Share::build,
                            &Assignment::Share::build);
}

/// Whether a boundary between the same devices has moved by over 1% of the grid.
bool has_shifted(const Assignment& a, const Assignment& b) {
  const auto is_near = [&](const Assignment::Share& x, const Assignment::Share& y) {
    const auto [least, most] = std::minmax(x.units.begin, y.units.begin);
    return 100 * (most - least) <= a.units;
  };
  return !std::ranges::equal(a.shares, b.shares, is_near);
}

}  // namespace

const std::shared_ptr<const Assignment>& LaunchHistory::assignment_to_repeat() const {
  static const std::shared_ptr<const Assignment> none;
  const auto works = [](const Assignment::Share& share) { return share.build->context->working(); };
  return repeats_left_ > 0 && std::ranges::all_of(assignment_->shares, works) ? assignment_ : none;
}

const std::shared_ptr<const Plan>* LaunchHistory::find(const LaunchKey::Words& scalars) {
  const auto found = plans_.find(scalars);
  return found == plans_.end() ? widening_.find(scalars) : &found->second;
}

const std::shared_ptr<const Plan>& LaunchHistory::plan_for(const LaunchKey::Words& scalars,
                                                           const Launch& launch, bool queued) {
  if (const auto found = plans_.find(scalars); found != plans_.end()) return found->second;
  if (plans_.size() == max_plans_of_a_form) plans_.clear();
  return plans_.emplace(scalars, make_plan(launch, assignment_, queued)).first->second;
}

void LaunchHistory::note_repeat() {
  --repeats_left_;
  ++repeats_.count;
  repeats_.seconds += assignment_->report->seconds;
}

void LaunchHistory::note_queued_to_measure() {
  if (repeats_left_ == 0 && repeats_a_split()) repeats_left_ = interval_;
}

schedule::Repeats LaunchHistory::take_repeats() {
  // Queued launches take less than the one that was measured alone.
  repeats_.seconds = std::min(repeats_.seconds, memory::now() - measured_at_);
  return std::exchange(repeats_, {});
}

void LaunchHistory::note_measured(std::shared_ptr<const Assignment> assignment) {
  measured_at_ = memory::now();
  unstable_in_a_row_ = assignment ? 0 : unstable_in_a_row_ + 1;
  // A trial moves no data between devices that work in place, so their split can go on beside it.
  if (!assignment && unstable_in_a_row_ < max_unstable_in_a_row && repeats_a_split() &&
      std::ranges::all_of(assignment_->shares, &Assignment::Share::in_place)) {
    repeats_left_ = interval_ = std::max(interval_ / interval_growth, interval_growth);
    return;
  }
  const bool kept = assignment && assignment_ && same_devices(*assignment, *assignment_);
  if (kept) {
    const auto affordable = static_cast<std::uint64_t>(max_interval_seconds / assignment->seconds);
    const std::uint64_t growth = has_shifted(*assignment, *assignment_) ? 2 : interval_growth;
    interval_ = std::min({std::max(growth * interval_, interval_growth), max_interval,
                          std::max(affordable, interval_growth)});
  } else {
    interval_ = 0;
  }
  repeats_left_ = interval_;
  assignment_ = std::move(assignment);
  plans_.clear();
  widening_.drop_plans();
}

void LaunchHistory::forget() {
  interval_ = 0;
  note_measured(nullptr);
}

const analysis::KernelFacts* PlanCache::facts(KernelState& kernel) {
  if (const std::uint64_t version = kernel.program().version(); version != version_) {
    version_ = version;
    signatures_ = kernel.signatures();
    for (const auto& [form, history] : histories_) history->forget();
    histories_.clear();
  }
  if (const std::uint64_t replans = kernel.program().machine().replans; replans != replans_) {
    replans_ = replans;
    for (const auto& [form, history] : histories_) history->expire();
  }
  return signatures_ && signatures_->size() == 1 ? &signatures_->front().facts : nullptr;
}

const analysis::KernelFacts* PlanCache::facts(KernelState& state, const Routine& routine,
                                              std::span<const Argument> arguments) {
  if (!routine.only_enqueues || !routine.enqueue || routine.objection) return nullptr;
  (void)facts(state);
  // A key asks nothing about an array's parameter, so only their number matters.
  if (!of_routine_ || of_routine_->facts.parameters.size() != arguments.size())
    of_routine_.emplace(arguments);
  return &of_routine_->facts;
}

const std::shared_ptr<LaunchHistory>& PlanCache::history(const LaunchKey::Words& form) {
  if (const auto found = histories_.find(form); found != histories_.end()) return found->second;
  if (histories_.size() == max_forms) histories_.clear();
  return histories_[form] = std::make_shared<LaunchHistory>();
}

}  // namespace tandem::runtime
