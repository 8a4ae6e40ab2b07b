#pragma once
#include <cstdint>
#include <optional>

#include "execute/run_state.hpp"

namespace tandem::runtime {

/// The calling thread's part in a balanced run. It starts the devices, lets late ones in, watches
/// for hangs and cancellation, and reports progress. It runs a piece itself where that is faster
/// than waking a feeder, or where the system refuses a thread.
class Supervisor {
 public:
  /// `lock` is held.
  Supervisor(RunState& run, RunLock& lock) : run_(run), lock_(lock) {}

  /// Returns when the work is done or the run has an error, and no device has to be waited for.
  void supervise();

 private:
  void start_devices();
  [[nodiscard]] std::optional<std::size_t> device_for_this_thread() const;
  void report_progress();
  [[nodiscard]] bool can_return() const;

  // Each of these returns when to check again at the latest, in the run's elapsed seconds.
  [[nodiscard]] double check_run();
  [[nodiscard]] double check_device(std::size_t device);
  [[nodiscard]] double check_for_hang(std::size_t device);
  [[nodiscard]] double leave_out_if_stalled(std::size_t device);
  [[nodiscard]] double work_without_feeder(std::size_t device);

  RunState& run_;
  RunLock& lock_;
  std::uint64_t units_reported_ = 0;
};

}  // namespace tandem::runtime
