#include "execute/membership.hpp"

#include <utility>

#include "execute/routine_piece.hpp"
#include "execute/run_report.hpp"

namespace tandem::runtime {
namespace {

/// How long a device that has left is still waited for, so that its buffers can be reused.
constexpr double probe_grace_seconds = 10;
constexpr double failure_grace_seconds = 1;

}  // namespace

void Membership::admit() {
  using Need = Candidates::Need;
  using State = schedule::Candidate::State;
  const Need need = !run_.others_ready(device_)    ? Need::essential
                    : run_.balancer.wants(device_) ? Need::wanted
                                                   : Need::welcome;
  const State state = run_.candidates.update(device_, need).state;
  if (state == State::ready) {
    join();
  } else if (state == State::absent) {
    leave_out();
  }
}

void Membership::leave_out() {
  participant_.state.leave();
  run_.balancer.dropped(device_, run_.elapsed());
  run_.announce_change();
}

void Membership::recall() {
  participant_.runner.reset();
  participant_.gate.reopen();
  join();
}

void Membership::join() {
  participant_.state.join();
  run_.balancer.joined(device_, run_.elapsed());
  participant_.timeline.note_decision(Decision::Kind::joined, memory::now());
  run_.announce_change();
}

void Membership::take_back() {
  participant_.state.set_recallable(participant_.timeline.report.error.empty());
  dismiss(Decision::Kind::taken_back, probe_grace_seconds);
}

void Membership::handle_failure(const std::exception_ptr& failure) {
  using Health = memory::DeviceContext::Health;
  try {
    std::rethrow_exception(failure);
  } catch (const memory::Dismissed&) {
    return;
  } catch (const memory::TimedOut& error) {
    fail(error.what(), Health::hung);
  } catch (const PieceRunner::PieceTooLarge& error) {
    fail(error.what(), error.by_driver ? Health::failed : Health::working);
  } catch (const memory::OutOfMemory& error) {
    fail(error.what(), Health::working);
  } catch (const RoutineFault& error) {
    fail(error.what(), Health::failed);
  } catch (const cl::Error& error) {
    fail(platform::describe(error), Health::failed);
  } catch (...) {
    // Not the device's fault, and no other would fare better: lost data, or the caller's callback.
    if (!run_.error && !run_.over) run_.error = failure;
  }
}

void Membership::fail(std::string cause, memory::DeviceContext::Health health) {
  using Health = memory::DeviceContext::Health;
  std::string& first_error = participant_.timeline.report.error;
  participant_.state.set_recallable(false);
  if (health != Health::working) {
    run_.candidates.offer(device_).build->context->retire(health);
    if (first_error.empty()) run_.machine.devices[device_].failed(cause);
  }
  if (first_error.empty()) first_error = std::move(cause);
  dismiss(Decision::Kind::failed, health == Health::hung ? 0 : failure_grace_seconds);
}

void Membership::dismiss(Decision::Kind why, double grace_seconds) {
  if (!participant_.state.begin_leaving()) return;
  participant_.timeline.note_decision(why, memory::now());
  participant_.gate.shut(&run_.machine.changes);
  participant_.gate.set_deadline(memory::now() + grace_seconds);
  try_finish_leaving();
  run_.machine.changes.raise();
}

void Membership::try_finish_leaving() {
  if (!participant_.gate.empty()) return;
  std::optional<PieceRunner>& runner = participant_.runner;
  participant_.state.leave();
  if (runner && participant_.state.straggling()) ++runner->context().stragglers;
  run_.dropped_a_device = true;
  if (runner && !runner->roll_back() && !run_.error) run_.error = unfinished_error(run_);
  if (run_.launch->deferred()) {
    participant_.timeline.report.items = 0;
    participant_.timeline.report.pieces.clear();
  }
  participant_.hold.reset();
  run_.balancer.dropped(device_, run_.elapsed());
  run_.announce_change();
}

}  // namespace tandem::runtime
