#pragma once
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "execute/piece_runner.hpp"
#include "execute/timeline.hpp"
#include "launch/launch.hpp"
#include "plan/assignment.hpp"
#include "plan/candidates.hpp"
#include "schedule/balancer.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// One launch in progress. Each device has a few lanes: threads that ask the balancer for a piece
/// and take it through the device's station. The calling thread supervises: it brings devices in
/// and sees them out. It runs a piece itself where `callers_device` allows that.
///
/// Lanes keep this alive, so one whose device was abandoned can end whenever its driver lets it.
class BalancedRun : public std::enable_shared_from_this<BalancedRun> {
 public:
  /// `origin` is when the caller's launch began, on the host's clock.
  BalancedRun(std::shared_ptr<const Launch> launch, ProfileEntry& profile_entry, double origin,
              double repeated_seconds);

  /// Runs the launch. Empty if two devices wrote different values to one element, in which case no
  /// undeclared argument has changed. On return or throw, no device can touch the caller's memory.
  [[nodiscard]] std::optional<Report> run();

  /// After a run that has given `report`: who ran what, or null if it should not be repeated.
  [[nodiscard]] std::shared_ptr<const Assignment> assignment(const Report& report) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Member {
    enum class Stage {
      pending,  ///< Asleep or building.
      ready,
      leaving,  ///< Its gate is shut, but not yet empty.
      gone,
    };

    Stage stage = Stage::gone;
    unsigned depth = 1;
    memory::Gate gate;
    DeviceLock::Hold hold;
    std::optional<PieceRunner> runner;
    unsigned lanes = 0;
    unsigned tasks = 0;  ///< Pieces in flight, or its collection.
    unsigned tasks_ended = 0;
    unsigned starved = 0;  ///< Tasks that wait for memory.
    bool benched = false;  ///< Gone only because it was slow, so it can be recalled.
    bool collecting = false;
    bool straggling = false;
    double collect_deadline = memory::never;
    double busy_since = 0;
    Timeline log;

    [[nodiscard]] bool has_uncollected() const {
      return runner && runner->launch_buffers().has_uncollected();
    }
  };

  /// How one try at a piece ended.
  struct Outcome {
    memory::Gate::Pass pass;
    std::exception_ptr failure;
    bool too_large = false;   ///< A smaller piece might fit.
    bool lacks_room = false;  ///< It might fit once other pieces have ended.
  };

  // The calling thread: dispatch.cpp.
  [[nodiscard]] schedule::Balancer plan(double repeated_seconds);
  void begin(Lock& lock);
  [[nodiscard]] std::optional<std::size_t> callers_device() const;
  void perform_here(std::size_t device, schedule::Piece piece, Lock& lock);
  void supervise(Lock& lock);
  /// Returns the next deadline that concerns the member.
  [[nodiscard]] double tend(std::size_t device, Lock& lock);
  /// Runs a piece for a device that could not get a thread. Returns as `tend` does.
  [[nodiscard]] double work_without_lane(std::size_t device, Lock& lock);
  /// For a device that is wanted, but held by another launch. Returns as `tend` does.
  [[nodiscard]] double forgo_if_stalled(std::size_t device);
  void admit(std::size_t device);
  void recall(std::size_t device);
  void join(std::size_t device);
  void wait_for_device(std::size_t device, Lock& lock);
  [[nodiscard]] bool acquire_device(std::size_t device, Lock& lock);
  void open_runner(std::size_t device);
  [[nodiscard]] double watch_for_hang(std::size_t device);
  void tell_progress(Lock& lock);
  [[nodiscard]] std::exception_ptr total_failure() const;
  /// False if the devices' results conflict.
  [[nodiscard]] bool conclude();
  void close();

  // The calling thread, once the launch is over: dispatch_report.cpp.
  [[nodiscard]] Report write_report();
  [[nodiscard]] std::size_t pacemaker() const;
  void trace_failure(const std::string& cause);

  // Any thread, with the lock held: lanes.cpp.
  /// False if the system has no thread for it.
  [[nodiscard]] bool start_lane(std::size_t device,
                                std::optional<schedule::Piece> first = std::nullopt);
  void run_lane(std::size_t device, std::optional<schedule::Piece> first);
  void perform(std::size_t device, schedule::Piece piece, Lock& lock);
  /// The one call that is made without the lock.
  [[nodiscard]] Outcome try_piece(Member& member, schedule::Piece piece, StageTimes& timing);
  [[nodiscard]] bool wait_for_room(Member& member, unsigned ended_before, bool had_stragglers,
                                   Lock& lock);
  void start_collection(std::size_t device, Lock& lock);
  void collect(std::size_t device, Lock& lock);
  static void begin_task(Member& member);
  void end_task(Member& member);
  void handle_failure(std::size_t device, const std::exception_ptr& failure);
  void fail(std::size_t device, std::string cause, memory::DeviceContext::Health health);
  void dismiss(std::size_t device, Decision::Kind why, double grace_seconds);
  void drop_if_out(std::size_t device);
  void announce_change();
  /// Waits, without the lock, for the machine's `changes` to pass `seen`, or for the deadline.
  void wait_for_change(std::uint64_t seen, double deadline, Lock& lock) const;

  [[nodiscard]] double elapsed() const { return memory::now() - start_; }
  [[nodiscard]] bool is_all_for(std::size_t device, schedule::Piece piece) const;
  [[nodiscard]] bool has_company(std::size_t device) const;
  [[nodiscard]] bool has_ready_company(std::size_t device) const;

  const std::shared_ptr<const Launch> launch_;
  Machine& machine_;
  ProfileEntry& profile_entry_;
  const double origin_;
  Candidates candidates_;
  memory::Traffic traffic_;
  std::vector<Member> members_;
  bool resident_ = false;
  bool may_mark_ = false;
  schedule::Balancer balancer_;
  double start_ = 0;           ///< When it had its devices: the balancer counts from here.
  double queued_seconds_ = 0;  ///< Behind other launches.
  double last_task_end_ = 0;   ///< By `elapsed`.

  std::mutex mutex_;
  std::condition_variable lanes_wake_;
  bool disturbed_ = false;  ///< A device has been dropped.
  bool over_ = false;
  bool taught_ = false;
  std::exception_ptr ending_;  ///< Set: hand out no more, and throw this once the devices are idle.
  std::uint64_t units_told_ = 0;
};

}  // namespace tandem::runtime
