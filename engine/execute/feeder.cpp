#include "execute/feeder.hpp"

#include "execute/device_tasks.hpp"
#include "execute/membership.hpp"

namespace tandem::runtime {
namespace {

class Feeder {
 public:
  Feeder(RunState& run, std::size_t device)
      : run_(run), device_(device), participant_(run.participants[device]), lock_(run.mutex) {}

  void feed(std::optional<schedule::Piece> first) {
    if (first) run_piece(*first);
    while (!run_.over && !run_.error && participant_.state.ready()) carry_out(ask_balancer());
    --participant_.feeders;
    run_.machine.changes.raise();
  }

 private:
  [[nodiscard]] schedule::Instruction ask_balancer() {
    if (participant_.collecting || run_.launch->options.stop.stop_requested()) return {};
    return run_.balancer.next(device_, run_.elapsed());
  }

  void carry_out(const schedule::Instruction& next) {
    using Action = schedule::Instruction::Action;
    if (next.action == Action::run) {
      DeviceTasks(run_, device_).begin();
      // The supervisor has a new deadline to watch.
      if (participant_.state.tasks() == 1) run_.machine.changes.raise();
      run_piece(next.piece);
    } else if (next.action == Action::take_back) {
      Membership(run_, next.other).take_back();
      if (!run_.participants[next.other].state.gone()) run_.wake_feeders.wait(lock_);
    } else {
      run_.wake_feeders.wait_for(lock_, memory::timeout(next.until - run_.elapsed()));
    }
  }

  /// Its task has begun. If all the feeders are now busy, another is started for the next piece.
  void run_piece(schedule::Piece piece) {
    if (participant_.state.tasks() == participant_.feeders &&
        participant_.feeders < participant_.max_feeders && !run_.is_only_piece(device_, piece) &&
        !run_.over) {
      (void)start_feeder(run_, device_);  // Without it, the stages only overlap less.
    }
    DeviceTasks(run_, device_).run_piece(piece, lock_);
  }

  RunState& run_;
  const std::size_t device_;
  Participant& participant_;
  RunLock lock_;
};

}  // namespace

bool start_feeder(RunState& run, std::size_t device, std::optional<schedule::Piece> first) {
  const auto feed = [shared = run.shared_from_this(), device, first] {
    Feeder(*shared, device).feed(first);
  };
  if (!run.machine.threads.start(feed)) return false;
  ++run.participants[device].feeders;
  if (first) DeviceTasks(run, device).begin();
  return true;
}

}  // namespace tandem::runtime
