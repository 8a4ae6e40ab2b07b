// Queues and events. Each queue has a thread that does its commands' work and waits out their time.
#include <algorithm>
#include <string_view>
#include <thread>

#include "rules.hpp"

namespace emulated {
namespace {

bool has_ended(const Event& event) { return event.status <= CL_COMPLETE; }

Extent extent_under(Effect effect) {
  if (effect == Effect::garble) return Extent::garbage;
  return effect == Effect::fail_halfway || loses(effect) ? Extent::half : Extent::all;
}

/// Waits for what the command depends on, and returns when that was over.
double await_turn(Lock& held, const Queue& queue, const Queue::Pending& pending) {
  const Context& context = *queue.context;
  Hardware& hardware = context.hardware();
  double ready = std::max(pending.flushed_at, queue.free_at);
  for (const auto& event : pending.wait_for) {
    hardware.changed.wait(held, [&] { return has_ended(*event) || context.lost(); });
    require(event->status >= 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    ready = std::max(ready, event->end);
  }
  if (pending.fault && pending.fault->effect == Effect::hang) {
    hardware.changed.wait(
        held, [&] { return hardware.hang_releases != pending.hang_releases || context.lost(); });
    ready = now();
  }
  if (pending.fault && pending.fault->effect == Effect::reset) {
    hardware.changed.wait(held, [&] { return context.blocking_waits > 0 || context.lost(); });
    hardware.lose(Effect::lose_context, pending.fault->status);
  }
  return ready;
}

/// Returns when the command ended by the model, so that late wake-ups do not add up.
double execute(Lock& held, Queue& queue, const Queue::Pending& pending) {
  const Context& context = *queue.context;
  Hardware& hardware = context.hardware();
  const double ready = await_turn(held, queue, pending);
  context.require_alive(held);
  require_success(queue.unreported);
  const std::optional<Fault>& fault = pending.fault;
  if (fault) require(fault->effect != Effect::fail_unrun, fault->status);

  const Command& command = pending.command;
  Span span = command.book ? command.book(ready) : Span{ready, ready};
  context.wait_until(held, span.start);
  context.require_alive(held);
  pending.event->status = CL_RUNNING;
  check_start(command);
  if (command.work) {
    ++hardware.commands_working;
    held.unlock();
    const cl_int status =
        status_of([&] { command.work(fault ? extent_under(fault->effect) : Extent::all); });
    if (status != CL_SUCCESS) die("PoCL refused a launch with status " + std::to_string(status));
    span.end = std::max(span.end, now());
    held.lock();
    for (const Access& access : command.accesses) note_host_contents(*access.memory);
    --hardware.commands_working;
    if (context.lost()) hardware.changed.notify_all();
  }
  if (fault && fault->effect != Effect::hang) suffer(held, hardware, *fault);
  context.wait_until(held, span.end);
  context.require_alive(held);
  return span.end;
}

void serve(const std::shared_ptr<Queue>& queue) {
  Hardware& hardware = queue->context->hardware();
  Lock held = lock();
  while (true) {
    queue->has_work.wait(held, [&] { return !queue->flushed.empty() || queue->references == 0; });
    if (queue->flushed.empty()) return;
    Queue::Pending pending = std::move(queue->flushed.front());
    queue->flushed.pop_front();
    const cl_int status = status_of([&] { queue->free_at = execute(held, *queue, pending); });
    if (status != CL_SUCCESS) queue->free_at = now();
    queue->unreported = pending.observed ? CL_SUCCESS : status;
    pending.command = {};  // Its buffers are free by the time the host sees it end.
    pending.event->status = status;
    pending.event->end = queue->free_at;
    if (!pending.event->callbacks.empty()) note_seen(*pending.event);
    --hardware.commands_pending;
    hardware.changed.notify_all();
    for (const auto& callback : std::exchange(pending.event->callbacks, {})) {
      held.unlock();
      callback(status);
      held.lock();
    }
  }
}

void await_event(Lock& held, const Event& event) {
  event.queue->flush();
  Context& context = *event.queue->context;
  ++context.blocking_waits;
  context.hardware().changed.notify_all();
  context.hardware().changed.wait(held, [&] { return has_ended(event); });
  --context.blocking_waits;
  note_seen(event);
}

void set_event_callback(cl_event handle, cl_int stage,
                        void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* data) {
  Event& event = Event::from(handle);
  require(stage == CL_COMPLETE && callback != nullptr, CL_INVALID_VALUE);
  Hardware& hardware = event.queue->context->hardware();
  Lock held = lock();
  if (const auto fault = hardware.note_call("clSetEventCallback", false))
    suffer(held, hardware, *fault);
  const cl_int status = event.status;
  if (status > CL_COMPLETE) {
    event.callbacks.emplace_back([=](cl_int end) { callback(handle, end, data); });
  } else {
    note_seen(event);
  }
  held.unlock();
  if (status <= CL_COMPLETE) callback(handle, status, data);
}

cl_command_queue create_queue(cl_context handle, cl_device_id device,
                              cl_command_queue_properties properties) {
  const auto queue = std::make_shared<Queue>();
  queue->context = Context::share(handle);
  queue->context->enter("clCreateCommandQueue");
  require(device == queue->context->device->handle(), CL_INVALID_DEVICE);
  require(properties == 0, CL_INVALID_QUEUE_PROPERTIES);
  queue->properties = properties;
  cl_command_queue result = queue->hand_out();
  std::thread(serve, queue).detach();  // Releasing a queue does not wait for its commands.
  return result;
}

void release_queue(cl_command_queue handle) {
  const auto queue = Queue::share(handle);
  {
    const Lock held = lock();
    queue->flush();
  }
  Queue::release(handle);
  queue->has_work.notify_one();
}

Info queue_info(cl_command_queue handle, cl_command_queue_info query) {
  const Queue& queue = Queue::from(handle);
  switch (query) {
    case CL_QUEUE_CONTEXT:
      return info(queue.context->handle());
    case CL_QUEUE_DEVICE:
      return info(queue.context->device->handle());
    case CL_QUEUE_PROPERTIES:
      return info(queue.properties);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void flush_queue(cl_command_queue handle) {
  Queue& queue = Queue::from(handle);
  queue.context->enter("clFlush");
  const Lock held = lock();
  queue.flush();
}

void finish_queue(cl_command_queue handle) {
  Queue::from(handle).enqueue({.call = "clFinish", .blocking = true}, {});
}

void enqueue_marker(cl_command_queue handle, cl_uint count, const cl_event* wait, cl_event* out) {
  Queue::from(handle).enqueue({.call = "clEnqueueMarkerWithWaitList"}, {count, wait, out});
}

void enqueue_barrier(cl_command_queue handle, cl_uint count, const cl_event* wait, cl_event* out) {
  Queue::from(handle).enqueue({.call = "clEnqueueBarrierWithWaitList"}, {count, wait, out});
}

void enqueue_old_marker(cl_command_queue handle, cl_event* out) {
  Queue::from(handle).enqueue({.call = "clEnqueueMarker"}, {0, nullptr, out});
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  require(count > 0 && handles != nullptr, CL_INVALID_VALUE);
  const auto& context = Event::from(handles[0]).queue->context;
  Lock held = lock();
  if (const auto fault = context->hardware().note_call("clWaitForEvents", true))
    suffer(held, context->hardware(), *fault);
  bool all_succeeded = true;
  for (cl_event handle : std::span(handles, count)) {
    const Event& event = Event::from(handle);
    require(event.queue->context == context, CL_INVALID_CONTEXT);
    await_event(held, event);
    all_succeeded = all_succeeded && event.status == CL_COMPLETE;
  }
  require(all_succeeded, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

Info event_info(cl_event handle, cl_event_info query) {
  Event& event = Event::from(handle);
  const auto& context = event.queue->context;
  Lock held = lock();
  const bool first_poll = !std::exchange(event.polled, true);
  if (const auto fault = context->hardware().note_call("clGetEventInfo", first_poll))
    suffer(held, context->hardware(), *fault);
  if (context->lost()) event.queue->flush();
  switch (query) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      if (has_ended(event)) note_seen(event);
      return info(event.status);
    case CL_EVENT_COMMAND_QUEUE:
      return info(event.queue->handle());
    case CL_EVENT_CONTEXT:
      return info(context->handle());
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

void Queue::enqueue(Command command, Events events) {
  require((events.count == 0) == (events.wait_for == nullptr), CL_INVALID_EVENT_WAIT_LIST);
  const bool blocking = command.blocking;
  const auto event = std::make_shared<Event>();
  event->queue = shared_from_this();
  Pending pending{
      .command = std::move(command), .event = event, .observed = blocking || events.out != nullptr};
  for (cl_event handle : std::span(events.wait_for, events.count)) {
    require(handle != nullptr, CL_INVALID_EVENT_WAIT_LIST);
    require(Event::from(handle).queue->context == context, CL_INVALID_CONTEXT);
    pending.wait_for.push_back(Event::share(handle));
  }
  {
    Lock held = lock();
    Hardware& hardware = context->hardware();
    pending.fault = hardware.note_call(pending.command.call, true);
    pending.hang_releases = hardware.hang_releases;
    if (pending.fault && pending.fault->effect == Effect::refuse) {
      require(std::string_view(pending.command.call) == "clFinish", pending.fault->status);
      pending.fault->effect = Effect::fail_unrun;  // It never returns before the queue is empty.
    }
    context->require_alive(held);
    for (const Access& access : pending.command.accesses) {
      require(access.memory->context == context, CL_INVALID_CONTEXT);
      access.memory->make_resident();
    }
    check_enqueue(pending);
    unflushed.push_back(std::move(pending));
    if (blocking) {
      await_event(held, *event);
      require_success(event->status);
    }
  }
  if (events.out != nullptr) *events.out = event->hand_out();
}

void Queue::flush() {
  if (unflushed.empty()) return;
  for (Pending& pending : unflushed) {
    pending.flushed_at = now();
    pending.event->status = CL_SUBMITTED;
    flushed.push_back(std::move(pending));
    ++context->hardware().commands_pending;
  }
  unflushed.clear();
  has_work.notify_one();
}

void add_queue_entries(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = entry<create_queue>;
  table.clRetainCommandQueue = entry<Queue::retain>;
  table.clReleaseCommandQueue = entry<release_queue>;
  table.clGetCommandQueueInfo = entry<queue_info>;
  table.clFlush = entry<flush_queue>;
  table.clFinish = entry<finish_queue>;
  table.clEnqueueMarker = entry<enqueue_old_marker>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_marker>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_barrier>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clGetEventInfo = entry<event_info>;
  table.clSetEventCallback = entry<set_event_callback>;
  table.clRetainEvent = entry<Event::retain>;
  table.clReleaseEvent = entry<Event::release>;
}

}  // namespace emulated
