#pragma once
#include <exception>

#include "execute/run_state.hpp"

namespace tandem::runtime {

/// Carries out one device's tasks in a balanced run, and records how each one ended. A task is a
/// piece, or the collection of the results that the device has kept until the end. It has no state
/// of its own, and any thread that holds the run's lock may use it.
class DeviceTasks {
 public:
  DeviceTasks(RunState& run, std::size_t device)
      : run_(run), device_(device), participant_(run.participants[device]) {}

  /// Counts a task as begun, so that the run waits for it. `run_piece` must follow, on any thread.
  void begin();
  /// Runs the piece, tells the balancer, and ends the task.
  void run_piece(schedule::Piece piece, RunLock& lock);
  /// Both of those, for the supervisor's thread.
  void run_piece_unsupervised(schedule::Piece piece, RunLock& lock);
  /// Brings the device's results to the host: on another thread, or on this one if there is none.
  void start_collection(RunLock& lock);

 private:
  /// How one try at a piece ended.
  struct PieceResult {
    memory::Gate::Pass pass;
    std::exception_ptr failure;
    bool too_large = false;     ///< A smaller piece might fit.
    bool lacks_memory = false;  ///< It might fit once other pieces have ended.
  };

  /// Called without the lock.
  [[nodiscard]] PieceResult try_piece(schedule::Piece piece, StageTimes& timing);
  [[nodiscard]] bool wait_for_memory(unsigned ended_before, bool had_stragglers, RunLock& lock);
  void collect(RunLock& lock);
  void end();
  template <class Work>
  void with_gate_deadline(double deadline, Work work);

  RunState& run_;
  const std::size_t device_;
  Participant& participant_;
};

}  // namespace tandem::runtime
