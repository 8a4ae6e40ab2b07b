#include "icd/issuer.hpp"

#include <algorithm>
#include <ranges>

#include "platform/fork.hpp"

namespace tandem::icd {

Call::Call(cl_command_queue handle, cl_command_type of_type, cl_uint count, const cl_event* events,
           cl_event* event_out, cl_bool blocks)
    : queue(Queue::from(handle)), type(of_type), out(event_out), blocking(blocks != CL_FALSE) {
  platform::refuse_forked_child();
  require((count == 0) == (events == nullptr), CL_INVALID_EVENT_WAIT_LIST);
  waits = {events, count};
  for (cl_event event : waits)
    require_same_context(Event::from(event, CL_INVALID_EVENT_WAIT_LIST), queue);
}

void Call::enqueue_nothing() const {
  enqueue([] { return tandem::Event(); });
}

bool Issuer::Held::is_blocked() const {
  return std::ranges::any_of(waits, [](const Wait& wait) { return wait.event->is_open(); });
}

Issuer::Timing Issuer::timing_of(const Call& call) {
  Timing timing{nanoseconds_now()};
  for (cl_event handle : call.waits) timing.awaited.emplace_back(Event::from(handle));
  return timing;
}

void Issuer::start_timing(Event& event, const Timing& timing, cl_ulong submitted) {
  Times times{.queued = timing.queued, .submitted = submitted, .command = event.command};
  std::shared_ptr<Times>& latest = event.queue->latest_times;
  if (latest) times.after.push_back(latest);
  for (const Ref<Event>& awaited : timing.awaited) {
    if (awaited->times) times.after.push_back(awaited->times);
  }
  latest = event.times = profiler_.add(std::move(times));
}

std::vector<Issuer::Wait> Issuer::waits_of(const Call& call) const {
  std::vector<Wait> waits;
  for (cl_event handle : call.waits) {
    Event& event = Event::from(handle);
    if (event.is_open() || event.status < 0) waits.push_back({Ref(event), /*passes_failure=*/true});
  }
  const bool follows_all =
      call.waits.empty() && (call.type == CL_COMMAND_MARKER || call.type == CL_COMMAND_BARRIER);
  for (const Held& held : std::views::reverse(held_)) {
    if (held.event->queue.get() != &call.queue) continue;
    if (call.queue.is_in_order() || follows_all || held.event->type == CL_COMMAND_BARRIER)
      waits.push_back({held.event});
    if (call.queue.is_in_order()) break;  // That one follows the others.
  }
  return waits;
}

void Issuer::release(std::unique_lock<std::mutex>& lock) {
  // Freeing an event can free its context, and so call the program back.
  std::list<Held> released;
  std::vector<std::pair<Context*, Error>> errors;
  // A command waits only for user events and for earlier commands, so one pass is enough.
  for (auto next = held_.begin(); next != held_.end();) {
    Held& held = *next++;
    if (held.is_blocked()) continue;
    Event& event = *held.event;
    if (std::ranges::any_of(held.waits, [](const Wait& wait) {
          return wait.passes_failure && wait.event->status < 0;
        })) {
      event.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    } else {
      try {
        issue(event, /*has_waits=*/true, held.timing, held.work);
      } catch (const std::exception& error) {
        errors.emplace_back(event.context.get(), error.what());
        event.status = CL_OUT_OF_RESOURCES;
      }
    }
    for (auto& follower : std::exchange(event.followers, {}))
      notifier_.after(commands_.count(), std::move(follower));
    released.splice(released.end(), held_, std::prev(next));
  }
  lock.unlock();
  released_.notify_all();
  for (const auto& [context, error] : errors) context->report(error);
}

void Issuer::conclude(const Call& call, Ref<Event> event) {
  if (call.blocking) require_success(event->wait());
  if (call.out != nullptr) *call.out = event.hand_over();
}

void Issuer::set_user_event(Event& event, cl_int status) {
  std::unique_lock lock(mutex_);
  require(event.is_open(), CL_INVALID_OPERATION);
  const auto followers = std::exchange(event.followers, {});
  event.status = status;
  release(lock);
  for (const auto& follower : followers) follower();
}

void Issuer::wait_while_open(const Event& event) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return !event.is_open(); });
}

void Issuer::wait_until_issued(const Queue& queue) {
  std::vector<Ref<Event>> events;
  {
    const std::lock_guard lock(mutex_);
    for (const Held& held : held_) {
      if (held.event->queue.get() == &queue) events.push_back(held.event);
    }
  }
  for (const Ref<Event>& event : events) wait_while_open(*event);
}

void Issuer::after(Event& event, std::function<void()> function) {
  const std::lock_guard lock(mutex_);
  if (event.is_open()) return event.followers.push_back(std::move(function));
  notifier_.after(event.commands_before_end, std::move(function));
}

void Issuer::after_all(std::function<void()> function) {
  std::unique_lock lock(mutex_);
  const std::uint64_t count = commands_.count();
  if (!held_.empty()) {
    // Each held command keeps a share until it has ended, and the last to let go makes the call.
    const std::shared_ptr<void> share(nullptr,
                                      [function = std::move(function)](void*) { function(); });
    for (const Held& held : held_) held.event->followers.emplace_back([share] {});
    lock.unlock();
    return;
  }
  lock.unlock();
  commands_.poll_first(count) ? function() : notifier_.after(count, std::move(function));
}

}  // namespace tandem::icd
