#pragma once
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "execute/execute.hpp"
#include "execute/participation.hpp"
#include "execute/piece_runner.hpp"
#include "execute/timeline.hpp"
#include "launch/launch.hpp"
#include "plan/candidates.hpp"
#include "schedule/balancer.hpp"

namespace tandem::runtime {

/// What a balanced run keeps for one device.
struct Participant {
  Participation state;
  memory::Gate gate;
  DeviceLock::Hold hold;
  std::optional<PieceRunner> runner;  ///< The host, as a device, has none.
  unsigned feeders = 0;
  unsigned max_feeders = 1;
  unsigned tasks_waiting_for_memory = 0;
  bool collecting = false;
  double collect_deadline = memory::never;  ///< In seconds since `RunState::start`.
  double busy_since = 0;
  Timeline timeline;

  [[nodiscard]] bool has_uncollected() const {
    return runner && runner->launch_buffers().has_uncollected();
  }
};

/// A lock on `RunState::mutex`. A function that takes one may release it for a while.
using RunLock = std::unique_lock<std::mutex>;

/// What the threads of one balanced run share. Each of them keeps it alive, so a thread whose
/// device was abandoned can end whenever the driver lets it.
struct RunState : std::enable_shared_from_this<RunState> {
  /// Finds the devices that can take part, and has the balancer choose among them.
  RunState(std::shared_ptr<const Launch> to_run, ProfileEntry& entry, double launch_began,
           const Sampling& sampling);

  /// The time as the balancer counts it.
  [[nodiscard]] double elapsed() const { return memory::now() - start; }
  [[nodiscard]] bool has_work_left() const { return !error && !balancer.done(); }
  /// Another device could take over from this one, now or later.
  [[nodiscard]] bool others_available(std::size_t device) const;
  [[nodiscard]] bool others_ready(std::size_t device) const;
  /// The piece is the device's whole share, or the whole launch.
  [[nodiscard]] bool is_only_piece(std::size_t device, schedule::Piece piece) const;

  /// Wakes the feeders and the supervisor.
  void announce_change();
  /// Waits until the machine's `changes` have passed `seen`, or `elapsed` has reached the deadline.
  void wait_for_change(std::uint64_t seen, double deadline, RunLock& lock) const;

  const std::shared_ptr<const Launch> launch;
  Machine& machine;
  ProfileEntry& profile_entry;
  const double origin;  ///< When the caller's launch began, on the host's clock.
  memory::Traffic traffic;
  std::atomic<bool> outputs_touched = false;  ///< Some piece may have changed an output.

  std::mutex mutex;  ///< Guards all that follows.
  std::condition_variable wake_feeders;
  Candidates candidates;
  std::vector<Participant> participants;  ///< By device.
  bool resident = false;                  ///< See `schedule::Job`.
  bool may_mark = false;                  ///< Outputs are expected to be written in full.
  schedule::Balancer balancer;
  double start = 0;           ///< When the run had its first devices, on the host's clock.
  double queued_seconds = 0;  ///< Spent waiting for devices that other launches held.
  double last_task_end = 0;   ///< By `elapsed`.
  bool dropped_a_device = false;
  bool over = false;  ///< The supervisor has returned.
  bool profile_updated = false;
  /// Once this is set no more pieces are handed out. It is thrown when the devices are idle.
  std::exception_ptr error;

 private:
  [[nodiscard]] schedule::Balancer make_balancer(const Sampling& sampling);
};

}  // namespace tandem::runtime
