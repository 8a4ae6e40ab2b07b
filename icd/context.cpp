#include "icd/context.hpp"

#include "icd/platform.hpp"
#include "icd/records.hpp"

namespace tandem::icd {
namespace {

std::vector<cl_context_properties> context_properties(const cl_context_properties* list) {
  return read_properties(list, CL_INVALID_PROPERTY, [](auto name, auto value) {
    require(name == CL_CONTEXT_PLATFORM || name == CL_CONTEXT_INTEROP_USER_SYNC,
            CL_INVALID_PROPERTY);
    require(name != CL_CONTEXT_PLATFORM ||
                value == reinterpret_cast<cl_context_properties>(the_platform()),
            CL_INVALID_PLATFORM);
  });
}

cl_context create_context(const cl_context_properties* list, cl_uint count,
                          const cl_device_id* devices, Context::Notify notify, void* data) {
  auto properties = context_properties(list);
  require(count != 0 && (notify != nullptr || data == nullptr), CL_INVALID_VALUE);
  check_devices(count, devices);
  return new Context(std::move(properties), notify, data);
}

cl_context create_context_from_type(const cl_context_properties* list, cl_device_type type,
                                    Context::Notify notify, void* data) {
  auto properties = context_properties(list);
  require(notify != nullptr || data == nullptr, CL_INVALID_VALUE);
  match_device_type(type);
  return new Context(std::move(properties), notify, data);
}

Info context_info(cl_context handle, cl_context_info query) {
  const Context& context = Context::from(handle);
  switch (query) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return info(context.references());
    case CL_CONTEXT_NUM_DEVICES:
      return info(cl_uint{1});
    case CL_CONTEXT_DEVICES:
      return info(the_device());
    case CL_CONTEXT_PROPERTIES:
      return info(context.properties);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void on_context_destroyed(cl_context handle, DestructorCallbacks<cl_context>::Function function,
                          void* data) {
  Context::from(handle).destructor_callbacks.add(function, data);
}

}  // namespace

Context::Context(std::vector<cl_context_properties> given, Notify on_error, void* data)
    : device(VirtualDevice::get()),
      properties(std::move(given)),
      notify(on_error),
      notify_data(data) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if the host has no memory for the report.
Context::~Context() {
  device.records->save();
  destructor_callbacks.take(this)();
}

void Context::report(const std::exception& error) const {
  notify != nullptr ? notify(error.what(), nullptr, 0, notify_data) : print_error(error.what());
}

void add_context_entries(cl_icd_dispatch& table) {
  table.clCreateContext = entry<create_context>;
  table.clCreateContextFromType = entry<create_context_from_type>;
  table.clRetainContext = entry<Context::retain>;
  table.clReleaseContext = entry<Context::release>;
  table.clGetContextInfo = entry<context_info>;
  table.clSetContextDestructorCallback = entry<on_context_destroyed>;
}

}  // namespace tandem::icd
