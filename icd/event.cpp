#include "icd/event.hpp"

#include "icd/issuer.hpp"

namespace tandem::icd {
namespace {

cl_event create_user_event(cl_context context) { return new Event(Context::from(context)); }

void set_user_event(cl_event handle, cl_int status) {
  Event& event = Event::from(handle);
  require(!event.queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  event.context->device.issuer->set_user_event(event, status);
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  require(count != 0 && handles != nullptr, CL_INVALID_VALUE);
  const std::span events(handles, count);
  for (cl_event event : events) require_same_context(Event::from(event), Event::from(events[0]));
  bool failed = false;
  for (cl_event event : events) failed |= Event::from(event).wait() != CL_COMPLETE;
  require(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

Info event_info(cl_event handle, cl_event_info query) {
  Event& event = Event::from(handle);
  switch (query) {
    case CL_EVENT_COMMAND_QUEUE:
      return info(cl_command_queue{event.queue.get()});
    case CL_EVENT_CONTEXT:
      return info(event.context->handle());
    case CL_EVENT_COMMAND_TYPE:
      return info(event.type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      return info(event.poll());
    case CL_EVENT_REFERENCE_COUNT:
      return info(event.references());
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

Info profiling_info(cl_event handle, cl_profiling_info query) {
  Event& event = Event::from(handle);
  require(query >= CL_PROFILING_COMMAND_QUEUED && query <= CL_PROFILING_COMMAND_COMPLETE,
          CL_INVALID_VALUE);
  require(event.poll() == CL_COMPLETE && event.times, CL_PROFILING_INFO_NOT_AVAILABLE);
  event.context->device.issuer->profiler().catch_up(*event.times);
  const Times& times = *event.times;
  const std::array answers{times.queued, times.submitted, times.started, times.ended, times.ended};
  return info(answers[query - CL_PROFILING_COMMAND_QUEUED]);
}

void set_event_callback(cl_event handle, cl_int stage,
                        void(CL_CALLBACK* function)(cl_event, cl_int, void*), void* data) {
  Event& event = Event::from(handle);
  require(function != nullptr && stage >= CL_COMPLETE && stage <= CL_SUBMITTED, CL_INVALID_VALUE);
  const auto call = [kept = Ref(event), stage, function, data] {
    const cl_int status = kept->poll();
    function(kept.get(), status < 0 ? status : stage, data);
  };
  event.poll() <= stage ? call() : event.context->device.issuer->after(event, call);
}

}  // namespace

cl_int Event::poll() {
  const cl_int known = status;
  if (!queue || known != CL_SUBMITTED) return known;
  return context->device.commands.poll_first(commands_before_end) ? conclude() : known;
}

cl_int Event::wait() {
  if (is_open()) context->device.issuer->wait_while_open(*this);
  if (status <= CL_COMPLETE) return status;
  context->device.commands.wait_for_first(commands_before_end);
  return conclude();
}

cl_int Event::conclude() {
  try {
    command.wait();
    return status = CL_COMPLETE;
  } catch (const std::exception& error) {
    if (status.exchange(CL_OUT_OF_RESOURCES) == CL_SUBMITTED) context->report(error);
    return CL_OUT_OF_RESOURCES;
  }
}

void add_event_entries(cl_icd_dispatch& table) {
  table.clCreateUserEvent = entry<create_user_event>;
  table.clSetUserEventStatus = entry<set_user_event>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clGetEventInfo = entry<event_info>;
  table.clGetEventProfilingInfo = entry<profiling_info>;
  table.clSetEventCallback = entry<set_event_callback>;
  table.clRetainEvent = entry<Event::retain>;
  table.clReleaseEvent = entry<Event::release>;
}

}  // namespace tandem::icd
