#include "icd/queue.hpp"

#include "icd/issuer.hpp"
#include "icd/platform.hpp"
#include "platform/fork.hpp"

namespace tandem::icd {
namespace {

cl_command_queue make_queue(Context& context, cl_device_id device, cl_command_queue_properties bits,
                            std::vector<cl_queue_properties> list) {
  constexpr cl_command_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
  require(device == the_device(), CL_INVALID_DEVICE);
  require((bits & ~(supported_queue_properties | on_device)) == 0, CL_INVALID_VALUE);
  require((bits & on_device) == 0, CL_INVALID_QUEUE_PROPERTIES);
  return new Queue(context, bits, std::move(list));
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties bits) {
  return make_queue(Context::from(context), device, bits, {});
}

cl_command_queue create_queue_with(cl_context handle, cl_device_id device,
                                   const cl_queue_properties* list) {
  Context& context = Context::from(handle);
  cl_command_queue_properties bits = 0;
  auto given = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    require(name == CL_QUEUE_PROPERTIES, CL_INVALID_VALUE);
    bits = value;
  });
  return make_queue(context, device, bits, std::move(given));
}

Info queue_info(cl_command_queue handle, cl_command_queue_info query) {
  const Queue& queue = Queue::from(handle);
  switch (query) {
    case CL_QUEUE_CONTEXT:
      return info(queue.context->handle());
    case CL_QUEUE_DEVICE:
      return info(the_device());
    case CL_QUEUE_REFERENCE_COUNT:
      return info(queue.references());
    case CL_QUEUE_PROPERTIES:
      return info(queue.properties);
    case CL_QUEUE_PROPERTIES_ARRAY:
      return info(queue.given_properties);
    case CL_QUEUE_DEVICE_DEFAULT:
      return info(cl_command_queue{});
    default:
      throw Failure{query == CL_QUEUE_SIZE ? CL_INVALID_COMMAND_QUEUE : CL_INVALID_VALUE};
  }
}

/// The engine sends its commands to the devices by itself.
void flush(cl_command_queue handle) { Queue::from(handle).context->device.commands.flush(); }

void finish(cl_command_queue handle) {
  const Queue& queue = Queue::from(handle);
  VirtualDevice& device = queue.context->device;
  platform::refuse_forked_child();
  device.issuer->wait_until_issued(queue);
  try {
    device.commands.finish(queue.commands_before_end);
  } catch (const Error& error) {
    queue.context->report(error);
    throw Failure{CL_OUT_OF_RESOURCES};
  }
}

template <cl_command_type type>
void enqueue_nothing(cl_command_queue queue, cl_uint count, const cl_event* events, cl_event* out) {
  Call(queue, type, count, events, out).enqueue_nothing();
}

void enqueue_marker(cl_command_queue queue, cl_event* out) {
  const Call call(queue, CL_COMMAND_MARKER, 0, nullptr, out);
  require(out != nullptr, CL_INVALID_VALUE);
  call.enqueue_nothing();
}

void enqueue_barrier(cl_command_queue queue) {
  enqueue_nothing<CL_COMMAND_BARRIER>(queue, 0, nullptr, nullptr);
}

void enqueue_wait(cl_command_queue queue, cl_uint count, const cl_event* events) {
  (void)Queue::from(queue);
  require(count != 0 && events != nullptr, CL_INVALID_VALUE);
  for (cl_event event : std::span(events, count)) (void)Event::from(event);
  enqueue_nothing<CL_COMMAND_BARRIER>(queue, count, events, nullptr);
}

}  // namespace

void add_queue_entries(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = entry<create_queue>;
  table.clCreateCommandQueueWithProperties = entry<create_queue_with>;
  table.clRetainCommandQueue = entry<Queue::retain>;
  table.clReleaseCommandQueue = entry<Queue::release>;
  table.clGetCommandQueueInfo = entry<queue_info>;
  table.clFlush = entry<flush>;
  table.clFinish = entry<finish>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_nothing<CL_COMMAND_MARKER>>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_nothing<CL_COMMAND_BARRIER>>;
  table.clEnqueueMarker = entry<enqueue_marker>;
  table.clEnqueueBarrier = entry<enqueue_barrier>;
  table.clEnqueueWaitForEvents = entry<enqueue_wait>;
}

}  // namespace tandem::icd
