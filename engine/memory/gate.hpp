#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

#include "memory/clock.hpp"
#include "memory/signal.hpp"
#include "platform/opencl.hpp"

namespace tandem::memory {

/// The launch has gone on without this device.
struct Dismissed : std::exception {};

/// The device did not answer by its deadline.
struct TimedOut : std::runtime_error {
  TimedOut() : std::runtime_error("it stopped responding, and was abandoned") {}
};

/// Stands between one device and the caller's memory for one launch. Whatever touches that memory
/// on the device's behalf holds a pass. Once the gate is shut and empty the launch can go on, or
/// return, whatever the device does later.
class Gate {
  struct Leave {
    void operator()(Gate* gate) const { gate->leave(); }
  };

 public:
  using Pass = std::unique_ptr<Gate, Leave>;

  /// Throws Dismissed if the gate is shut.
  [[nodiscard]] Pass enter();
  /// Raises `emptied`, if there is one, when the last pass is given up.
  void shut(Signal* emptied = nullptr) {
    emptied_ = emptied;
    shut_ = true;
  }
  void reopen() {
    emptied_ = nullptr;
    shut_ = false;
    deadline_ = never;
  }
  [[nodiscard]] bool empty() const { return inside_ == 0; }

  /// When `await` gives up. May be changed while it waits.
  void set_deadline(double time) { deadline_ = time; }
  /// Once the deadline has passed, `await` gives up only if this says that doing so would help.
  void give_up_only_if(std::function<bool()> condition) { may_give_up_ = std::move(condition); }
  void postpone_deadline(double seconds) { deadline_ += seconds; }
  /// The deadline counts as no earlier than this time, which may change while it waits.
  void extend_deadline_to(const std::atomic<double>& time) { extension_ = &time; }
  /// Makes waits sleep almost at once, because a CPU device needs the cores. They then never yield:
  /// beside a busy thread that gives up a whole time slice, while a sleeper is soon woken.
  void spare_cores() { spin_seconds_ = short_spin_seconds; }

  /// Waits for a flushed command. Throws cl::Error if it failed, or TimedOut. It polls briefly, and
  /// then sleeps until the driver's callback. Where there are no callbacks, or none comes, it makes
  /// a blocking wait, which is where Intel's driver notices that the GPU has been reset.
  void await(const cl::Event& event) const;

 private:
  static constexpr double short_spin_seconds = 50e-6;

  void leave();
  // The stages of `await`. Each returns false to hand over to the next.
  [[nodiscard]] bool await_by_polling(const cl::Event& event, double start) const;
  [[nodiscard]] bool await_by_callback(const cl::Event& event, double start) const;
  void await_by_blocking(const cl::Event& event) const;
  /// Returns true once `ended` is raised, or false after a while. Throws TimedOut.
  [[nodiscard]] bool sleep_on(Signal& ended, double max_seconds) const;

  std::atomic<Signal*> emptied_ = nullptr;
  std::atomic<int> inside_ = 0;
  std::atomic<bool> shut_ = false;
  mutable std::atomic<double> deadline_ = never;
  const std::atomic<double>* extension_ = nullptr;
  std::function<bool()> may_give_up_;
  std::atomic<double> spin_seconds_ = 4e-3;
};

/// Throws cl::Error for a command's negative status.
void require_success(cl_int status);

/// Whether a command has completed. Throws cl::Error if it failed.
[[nodiscard]] bool completed(const cl::Event& event);

}  // namespace tandem::memory
