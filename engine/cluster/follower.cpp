#include "cluster/follower.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "cluster/agreement.hpp"
#include "cluster/backoff.hpp"
#include "cluster/packet.hpp"
#include "cluster/part.hpp"

namespace tandem::cluster {
namespace {

/// The engine runs one piece at a time on threads of its own, while this thread takes in the next
/// pieces and sends the earlier ones back.
class Follower {
 public:
  Follower(const Call& call, const Operands& operands)
      : call_(call), operands_(operands), network_(call.state.network), whole_(operands.size()) {}

  std::exception_ptr run() {
    while (!ending_ || !arriving_.empty() || !waiting_.empty() || !leaving_.empty()) {
      while (const auto notice = network_.poll()) take(unpack<Order>(notice->packet));
      check_transfers();
      step([&] { feed_engine(); });
      if (!ending_) step([&] { call_.throw_if_cancelled("Its outputs are incomplete."); });
      if (!ending_ || running_.valid()) backoff_.pause(running_);
    }
    if (ending_ == Order::Kind::finish) {
      Transfer copies;
      if (started_)
        network_.send(copies, 0, whole_stream(operands_, whole_, /*only_written=*/true));
      copies.finish();
      keep_failure(failure_, [&] { tell_progress(1); });
    }
    network_.post(0, pack(Reply{Reply::Kind::closed}));
    network_.flush();
    return failure_;
  }

 private:
  struct Task {
    Order order;
    Windows windows;
    Transfer transfer;
    Reply reply;
  };

  [[nodiscard]] double elapsed() const { return memory::now() - start_; }
  [[nodiscard]] bool given_up() const { return failure_ || ending_ == Order::Kind::abort; }

  /// Tells the root of the first failure.
  void step(const std::function<void()>& work) {
    const bool had_no_failure = !failure_;
    keep_failure(failure_, work);
    if (had_no_failure && failure_) network_.post(0, pack(Reply{Reply::Kind::failed}));
  }

  void tell_progress(double fraction) {
    if (fraction <= fraction_told_ || !call_.options.progress || given_up()) return;
    call_.options.progress(fraction_told_ = fraction);
  }

  void take(Order order) {
    backoff_.reset();
    if (order.kind != Order::Kind::piece) {
      ending_ = order.kind;
      return;
    }
    const bool first = !std::exchange(started_, true);
    Task task{std::move(order)};
    if (!given_up()) step([&] { task.windows = make_room(task.order, first); });
    if (given_up()) return discard(task.order, first);

    if (first) {
      network_.receive(whole_transfer_, 0, whole_stream(operands_, whole_, /*only_written=*/false));
    }
    network_.receive(
        task.transfer, 0,
        sliced_stream(operands_, task.windows, task.order.slices, /*only_written=*/false));
    task.reply.upload.begin_seconds = elapsed();
    const double fraction = arriving_.emplace_back(std::move(task)).order.finished_fraction;
    step([&] { tell_progress(fraction); });
  }

  Windows make_room(const Order& order, bool first) {
    Windows windows(operands_.size());
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      const bool whole = operands_[k].way == Operand::Way::whole;
      if (whole && first) whole_[k] = Window::allocate({0, operands_[k].bytes});
      windows[k] = whole ? whole_[k] : Window::allocate(hull_of(order.slices[k]));
    }
    return windows;
  }

  void discard(const Order& order, bool first) {
    std::uint64_t whole_bytes = 0;
    std::uint64_t sliced_bytes = 0;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (first && operands_[k].way == Operand::Way::whole) whole_bytes += operands_[k].bytes;
      for (const memory::Bytes range : order.slices[k]) sliced_bytes += range.size();
    }
    network_.discard(0, whole_bytes);
    network_.discard(0, sliced_bytes);
  }

  void check_transfers() {
    if (!arriving_.empty() || !leaving_.empty()) backoff_.reset();
    while (!leaving_.empty() && leaving_.front().transfer.done()) leaving_.pop_front();
    while (!arriving_.empty() && whole_transfer_.done()) {
      Reply& reply = arriving_.front().reply;
      if (!link_free_at_) {
        link_free_at_ = elapsed();
        const bool any = !whole_stream(operands_, whole_, /*only_written=*/false).empty();
        reply.fixed_seconds = any ? *link_free_at_ - reply.upload.begin_seconds : 0;
      }
      if (!arriving_.front().transfer.done()) return;
      reply.upload.begin_seconds = std::max(reply.upload.begin_seconds, *link_free_at_);
      link_free_at_ = reply.upload.end_seconds = elapsed();
      waiting_.push_back(std::move(arriving_.front()));
      arriving_.pop_front();
    }
  }

  void feed_engine() {
    if (is_ready(running_)) answer();
    if (running_.valid() || waiting_.empty()) return;
    if (given_up()) return waiting_.clear();
    Task& task = waiting_.front();
    task.reply.kernel.begin_seconds = elapsed();
    running_ = submit_part(call_, operands_, task.order.grid, task.windows);
  }

  void answer() {
    backoff_.reset();
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    note_report(task.reply, running_.get());
    task.reply.kernel.end_seconds = elapsed();
    if (given_up()) return;
    const Spans results =
        sliced_stream(operands_, task.windows, task.order.slices, /*only_written=*/true);
    network_.post(0, pack(task.reply));
    network_.send(task.transfer, 0, results);
    leaving_.push_back(std::move(task));
  }

  const Call& call_;
  const Operands& operands_;
  Network& network_;
  const double start_ = memory::now();
  Backoff backoff_;

  Windows whole_;
  Transfer whole_transfer_;
  std::deque<Task> arriving_;
  std::deque<Task> waiting_;  ///< The first may be running.
  std::future<Report> running_;
  std::deque<Task> leaving_;

  bool started_ = false;
  std::optional<double> link_free_at_;
  double fraction_told_ = 0;
  std::optional<Order::Kind> ending_;
  std::exception_ptr failure_;
};

}  // namespace

std::exception_ptr run_follower(const Call& call, const Operands& operands) {
  return Follower(call, operands).run();
}

}  // namespace tandem::cluster
