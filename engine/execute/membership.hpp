#pragma once
#include <exception>
#include <string>

#include "execute/run_state.hpp"

namespace tandem::runtime {

/// Brings one device into a balanced run, or takes it out. Nothing else changes a participant's
/// stage or tells the balancer of a change, so the two always agree. It has no state of its own,
/// and any thread that holds the run's lock may use it.
class Membership {
 public:
  Membership(RunState& run, std::size_t device)
      : run_(run), device_(device), participant_(run.participants[device]) {}

  /// For a pending device: it joins if it has become ready, and is gone if it never will be.
  void admit();
  /// Brings back a device whose probe was taken back.
  void recall();

  /// Goes on without a device that has not started any task.
  void leave_out();
  /// Sends the device away because its probe holds up the finish.
  void take_back();
  /// One of its tasks has thrown. Sends the device away if the fault is its own, and otherwise ends
  /// the run with that error.
  void handle_failure(const std::exception_ptr& failure);
  /// Sends the device away for good. Unless it is still `working`, its context is retired too.
  void fail(std::string cause, memory::DeviceContext::Health health);
  /// For a leaving device: if it has stopped touching the caller's memory, undoes its unfinished
  /// work and returns that to the balancer.
  void try_finish_leaving();

 private:
  void join();
  /// The device's commands are waited for only `grace_seconds` longer.
  void dismiss(Decision::Kind why, double grace_seconds);

  RunState& run_;
  const std::size_t device_;
  Participant& participant_;
};

}  // namespace tandem::runtime
