#pragma once

namespace tandem::runtime {

/// Whether one device takes part in a balanced run, and how many tasks it is working on. A task is
/// a piece, or the collection of the device's results. Plain values: no OpenCL, lock or clock.
///
///     pending -> ready -> leaving -> gone -> ready again, if it is recallable
///     pending or ready -> gone, if it is left out before its first task
class Participation {
 public:
  enum class Stage {
    pending,  ///< It is asleep, or building the kernel.
    ready,
    leaving,  ///< It gets no more tasks, but may still be touching the caller's memory.
    gone,
  };

  explicit Participation(Stage stage = Stage::gone) : stage_(stage) {}

  [[nodiscard]] bool pending() const { return stage_ == Stage::pending; }
  [[nodiscard]] bool ready() const { return stage_ == Stage::ready; }
  [[nodiscard]] bool leaving() const { return stage_ == Stage::leaving; }
  [[nodiscard]] bool gone() const { return stage_ == Stage::gone; }
  /// It was sent away only for being slow, so it can come back if no other device is left.
  [[nodiscard]] bool recallable() const { return recallable_; }
  /// It can run pieces, now or later.
  [[nodiscard]] bool available() const { return pending() || ready() || recallable_; }
  [[nodiscard]] bool gone_for_good() const { return gone() && !recallable_; }

  /// Its build is complete, or it is recalled.
  void join() {
    stage_ = Stage::ready;
    recallable_ = false;
  }
  /// Returns false, and changes nothing, unless it is ready.
  [[nodiscard]] bool begin_leaving() {
    if (!ready()) return false;
    stage_ = Stage::leaving;
    return true;
  }
  /// It can no longer touch the caller's memory, or has turned out unable to join.
  void leave() { stage_ = Stage::gone; }
  void set_recallable(bool recallable) { recallable_ = recallable; }

  [[nodiscard]] unsigned tasks() const { return tasks_; }
  [[nodiscard]] unsigned tasks_ended() const { return tasks_ended_; }
  /// The launch has gone on without it, but tasks of the launch still occupy the device.
  [[nodiscard]] bool straggling() const { return gone() && tasks_ > 0; }
  void begin_task() { ++tasks_; }
  void end_task() {
    --tasks_;
    ++tasks_ended_;
  }

 private:
  Stage stage_;
  bool recallable_ = false;
  unsigned tasks_ = 0;
  unsigned tasks_ended_ = 0;
};

}  // namespace tandem::runtime
