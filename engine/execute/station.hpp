#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "execute/launch.hpp"
#include "execute/placement.hpp"
#include "schedule/job.hpp"

namespace tandem::execute {

/// A piece's timing, and when each stage ended on the host's clock.
struct Laps : schedule::Timing {
  double upload_end = 0;
  double kernel_end = 0;
  double download_end = 0;
};

/// One device's part in one launch: takes pieces through upload, kernel and download. Several
/// threads may each be in a different stage. Failures are thrown as cl::Error, TimedOut or
/// OutOfMemory, and a piece that was too late as Dismissed.
class Station {
 public:
  struct Terms {
    std::size_t device = 0;
    bool in_place = false;  ///< It may work on the host's memory.
    /// No other device has a part, so what lasts for the launch needs no private copy.
    bool exclusive = false;
    /// Another device could take over, so updates in place need their old values kept.
    bool recoverable = false;
    bool may_mark = false;  ///< Outputs are expected to be written in full.
    /// For each binding, the part of an Array to keep on the device. May be empty.
    std::vector<memory::Bytes> windows;
  };

  /// The piece did not fit, and nothing of it has happened.
  struct PieceTooLarge : memory::OutOfMemory {
    PieceTooLarge(const std::string& cause, bool says_driver)
        : OutOfMemory(cause), by_driver(says_driver) {}
    /// Rather than the budget. A lost context answers every call in the same way.
    bool by_driver;
  };

  Station(const Launch& launch, std::shared_ptr<Build> build, Terms terms, memory::Gate& gate,
          memory::Traffic& traffic);

  /// Returns the pass under which the results were committed: keep it until that is on record.
  /// `timing` is filled stage by stage.
  [[nodiscard]] memory::Gate::Pass run(schedule::Piece piece, Laps& timing);

  /// It holds results that `collect` has yet to bring to the host.
  [[nodiscard]] bool has_uncollected() const { return uncollected_; }
  /// Only while no piece is in flight.
  [[nodiscard]] memory::Gate::Pass collect();
  /// Its private version of a binding, once collected; or null.
  [[nodiscard]] const std::byte* result(const Binding& binding) const;

  // These two need an empty gate.

  /// The launch ends early: leaves Arrays as the finished pieces have made them.
  void interrupt();
  /// The device has left: undoes its part. False if the caller's data is half updated.
  [[nodiscard]] bool roll_back();

  /// How much longer than usual it may take before it counts as hung.
  [[nodiscard]] double excused_seconds() const { return excused_seconds_; }
  [[nodiscard]] bool marker_survived() const { return marker_survived_; }
  [[nodiscard]] memory::Link& link() const { return *build_->link; }

 private:
  struct Attempt;

  /// Times a stage that several pieces queue for, without their time in the queue.
  class Stopwatch {
   public:
    [[nodiscard]] double lap(double start, double& end);

   private:
    std::atomic<double> last_end_ = 0;
  };

  void settle_in(const Attempt& attempt, Laps& timing);
  [[nodiscard]] Placement place(const Binding& binding, memory::ByteSet bytes, bool probe,
                                bool privately);
  [[nodiscard]] const memory::Window* window_over(const Binding& binding, memory::Bytes needed);
  void stage(Attempt& attempt, Laps& timing);
  [[nodiscard]] std::vector<cl::Event> enqueue_work(Attempt& attempt, Laps& timing);
  void excuse(double seconds);
  void note_start(Attempt& attempt);
  [[nodiscard]] bool compute(Attempt& attempt, Laps& timing);
  [[nodiscard]] memory::Gate::Pass deliver(Attempt& attempt, Laps& timing);

  const Launch& launch_;
  const std::shared_ptr<Build> build_;
  BuiltKernel* const kernel_;  ///< Null for a routine.
  const Terms terms_;
  memory::Gate& gate_;
  memory::Traffic& traffic_;

  std::mutex uploading_;  ///< Also guards the three members below while pieces are in flight.
  std::vector<memory::Window> windows_;
  std::vector<Placement> lasting_;
  std::atomic<bool> settled_ = false;

  Stopwatch upload_watch_;
  Stopwatch kernel_watch_;
  Stopwatch download_watch_;
  std::atomic<bool> uncollected_ = false;
  std::atomic<double> excused_seconds_ = 0;
  std::atomic<bool> has_only_copy_ = false;
  std::atomic<bool> marker_survived_ = false;
  std::atomic<bool> half_updated_ = false;
};

}  // namespace tandem::execute
