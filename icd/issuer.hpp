#pragma once
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <span>

#include "icd/event.hpp"
#include "icd/notifier.hpp"

namespace tandem::icd {

/// What every `clEnqueue...` call is given, checked.
struct Call {
  Call(cl_command_queue handle, cl_command_type of_type, cl_uint count, const cl_event* events,
       cl_event* event_out, cl_bool blocks = CL_FALSE);

  /// `work()` adds the command to the engine's queue, and returns its event. It may be called
  /// later and on another thread, so it must own what it uses.
  template <class Work>
  void enqueue(Work work) const;
  void enqueue_nothing() const;

  Queue& queue;
  cl_command_type type;
  std::span<const cl_event> waits;
  cl_event* out;
  bool blocking;
};

/// Hands the commands of all queues to the engine's. That behaves as if commands ran in the order
/// of their calls, so a command can be *issued* as soon as all that it waits for have been. Only a
/// user event prevents that, and the command is then *held* here. Thread-safe.
class Issuer {
 public:
  explicit Issuer(runtime::CommandQueue& commands) : commands_(commands), notifier_(commands) {}

  template <class Work>
  void enqueue(const Call& call, Work work) {
    Timing timing = call.queue.profiles() ? timing_of(call) : Timing();
    Ref<Event> event;
    std::unique_lock lock(mutex_);
    if (held_.empty() && call.waits.empty() && !call.out && !call.blocking && timing.queued == 0) {
      note_issued(call.queue, work());
      return;
    }
    event = Ref<Event>::make(call.queue, call.type);
    std::vector<Wait> waits = waits_of(call);
    if (waits.empty()) {
      issue(*event, !call.waits.empty(), timing, work);
    } else {
      const Held& held =
          held_.emplace_back(Held{event, std::move(waits), std::move(work), std::move(timing)});
      // Those before it are still blocked, since only a user event changes that.
      if (!held.is_blocked()) release(lock);
    }
    if (lock) lock.unlock();
    conclude(call, std::move(event));
  }

  [[nodiscard]] Profiler& profiler() { return profiler_; }
  void set_user_event(Event& event, cl_int status);
  void wait_while_open(const Event& event);
  void wait_until_issued(const Queue& queue);
  /// Calls `function` once the event has ended.
  void after(Event& event, std::function<void()> function);
  /// Calls `function` once all commands so far have ended: at once, if they have.
  void after_all(std::function<void()> function);

 private:
  struct Wait {
    Ref<Event> event;
    bool passes_failure = false;  ///< It is in the wait list, and not just earlier in the queue.
  };

  /// It is empty unless the queue profiles.
  struct Timing {
    cl_ulong queued = 0;
    std::vector<Ref<Event>> awaited;
  };

  struct Held {
    [[nodiscard]] bool is_blocked() const;

    Ref<Event> event;
    std::vector<Wait> waits;
    std::function<tandem::Event()> work;
    Timing timing;
  };

  template <class Work>
  void issue(Event& event, bool has_waits, const Timing& timing, Work& work) {
    const cl_ulong submitted = timing.queued != 0 ? nanoseconds_now() : 0;
    event.command = work();
    note_issued(*event.queue, event.command);
    // A marker is no command of the engine's, and may wait for another queue's.
    if (has_waits) event.queue->commands_before_end = commands_.count();
    event.commands_before_end = event.queue->commands_before_end;
    if (timing.queued != 0) start_timing(event, timing, submitted);
    event.status = CL_SUBMITTED;
  }

  static void note_issued(Queue& queue, const tandem::Event& latest) {
    if (const runtime::Command* const command = detail::command_of(latest))
      queue.commands_before_end.store(command->number + 1, std::memory_order_release);
  }

  [[nodiscard]] static Timing timing_of(const Call& call);
  void start_timing(Event& event, const Timing& timing, cl_ulong submitted);
  /// The events that keep the call from being issued now.
  [[nodiscard]] std::vector<Wait> waits_of(const Call& call) const;
  /// Issues or fails the held commands whose waits are over, and unlocks.
  void release(std::unique_lock<std::mutex>& lock);
  static void conclude(const Call& call, Ref<Event> event);

  runtime::CommandQueue& commands_;
  Notifier notifier_;
  Profiler profiler_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::list<Held> held_;  ///< In the order of their calls.
};

template <class Work>
void Call::enqueue(Work work) const {
  queue.context->device.issuer->enqueue(*this, std::move(work));
}

}  // namespace tandem::icd
