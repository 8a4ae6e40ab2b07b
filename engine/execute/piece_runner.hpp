#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "execute/launch_buffers.hpp"
#include "execute/placer.hpp"
#include "execute/timeline.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// One device's part in one launch: takes pieces through upload, kernel and download. Several
/// threads may each be in a different stage. Failures are thrown as cl::Error, TimedOut or
/// OutOfMemory, and a piece that was too late as Dismissed.
class PieceRunner {
 public:
  struct Terms {
    std::size_t device = 0;
    bool may_mark = false;  ///< Outputs are expected to be written in full.
    Placer::Terms placing;
  };

  /// The piece did not fit, and nothing of it has happened.
  struct PieceTooLarge : memory::OutOfMemory {
    PieceTooLarge(const std::string& cause, bool says_driver)
        : OutOfMemory(cause), by_driver(says_driver) {}
    /// Rather than the budget. A lost context answers every call in the same way.
    bool by_driver;
  };

  PieceRunner(const Launch& launch, std::shared_ptr<Build> build, Terms terms, memory::Gate& gate,
              memory::Traffic& traffic, std::atomic<bool>& outputs_touched);

  /// Returns the pass under which the results were committed: keep it until that is on record.
  /// `timing` is filled stage by stage.
  [[nodiscard]] memory::Gate::Pass run(schedule::Piece piece, StageTimes& timing);

  [[nodiscard]] LaunchBuffers& launch_buffers() { return launch_buffers_; }
  [[nodiscard]] const LaunchBuffers& launch_buffers() const { return launch_buffers_; }

  /// The device has left, and its gate is empty: undoes its part. False if the caller's data is
  /// half updated.
  [[nodiscard]] bool roll_back();

  /// How much longer than usual it may take before it counts as hung.
  [[nodiscard]] double extra_seconds() const { return extra_seconds_; }
  [[nodiscard]] bool marker_survived() const { return marker_survived_; }
  [[nodiscard]] memory::DeviceContext& context() const { return *build_->context; }

 private:
  struct Attempt;

  /// Times a stage that several pieces queue for, without their time in the queue.
  class Stopwatch {
   public:
    [[nodiscard]] double lap(double start, double& end);

   private:
    std::atomic<double> last_end_ = 0;
  };

  [[nodiscard]] bool place(Attempt& attempt, std::vector<memory::Transfer>& uploads);
  void stage(Attempt& attempt, StageTimes& timing);
  [[nodiscard]] std::vector<cl::Event> enqueue_work(Attempt& attempt, StageTimes& timing);
  void enqueue_section(Attempt& attempt, const Piece& box, std::span<Placement* const> placements,
                       std::vector<cl::Event>& commands, StageTimes& timing);
  void extend_deadline(double seconds);
  void note_start(Attempt& attempt);
  void note_only_copy();
  [[nodiscard]] bool compute(Attempt& attempt, StageTimes& timing);
  [[nodiscard]] memory::Gate::Pass deliver(Attempt& attempt, StageTimes& timing);

  const Launch& launch_;
  const std::shared_ptr<Build> build_;
  BuiltKernel* const kernel_;  ///< Null for a routine.
  const std::size_t device_;
  const bool may_mark_;
  memory::Gate& gate_;
  memory::Traffic& traffic_;
  std::atomic<bool>& outputs_touched_;

  std::mutex uploading_;  ///< Also guards the placer, and the loading of the launch's buffers.
  Placer placer_;
  LaunchBuffers launch_buffers_;

  Stopwatch upload_watch_;
  Stopwatch kernel_watch_;
  Stopwatch download_watch_;
  std::atomic<double> extra_seconds_ = 0;
  std::atomic<bool> has_only_copy_ = false;
  std::atomic<bool> marker_survived_ = false;
  std::atomic<bool> half_updated_ = false;
};

}  // namespace tandem::runtime
