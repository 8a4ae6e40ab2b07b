// Making buffers, and what all memory objects answer.
#include "icd/memory_object.hpp"

namespace tandem::icd {
namespace {

cl_mem create_buffer_with(cl_context handle, const cl_mem_properties* list, cl_mem_flags flags,
                          std::size_t bytes, void* host) {
  Context& context = Context::from(handle);
  auto properties = memory_properties(list);
  check_flags(flags, host);
  require(bytes != 0 && bytes <= context.device.member(context.device.best).max_allocation_bytes,
          CL_INVALID_BUFFER_SIZE);
  void* const used = (flags & CL_MEM_USE_HOST_PTR) != 0 ? host : nullptr;
  auto buffer = Ref<MemoryObject>::make(context, flags, bytes, used);
  buffer->host_pointer = static_cast<std::byte*>(used);
  buffer->properties = std::move(properties);
  const BoxSize box{bytes, 1, 1};
  if (host && !buffer->is_over(host))
    buffer->initialise(host_region(host, {}, box, Pitches::tight(box)), box);
  return buffer.hand_over();
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host) {
  return create_buffer_with(context, nullptr, flags, bytes, host);
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* details) {
  MemoryObject& whole = MemoryObject::from(handle);
  require(!whole.image && !whole.parent, CL_INVALID_MEM_OBJECT);
  require(type == CL_BUFFER_CREATE_TYPE_REGION && details != nullptr, CL_INVALID_VALUE);
  const auto [origin, bytes] = *static_cast<const cl_buffer_region*>(details);
  require(bytes != 0, CL_INVALID_BUFFER_SIZE);
  auto part = Ref<MemoryObject>::make(whole, flags, origin, bytes);
  // The device advises an alignment that suits all members, but the best one's is enough.
  const VirtualDevice& device = whole.context->device;
  require(
      origin % (device.member(device.best).handle.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8) ==
          0,
      CL_MISALIGNED_SUB_BUFFER_OFFSET);
  return part.hand_over();
}

Info memory_info(cl_mem handle, cl_mem_info query) {
  MemoryObject& object = MemoryObject::from(handle);
  switch (query) {
    case CL_MEM_TYPE:
      return info(object.image ? object.image->description.image_type
                               : cl_mem_object_type{CL_MEM_OBJECT_BUFFER});
    case CL_MEM_FLAGS:
      return info(object.flags);
    case CL_MEM_SIZE:
      return info(object.size());
    case CL_MEM_HOST_PTR:
      return info(object.host_pointer);
    case CL_MEM_MAP_COUNT: {
      const std::lock_guard lock(object.mutex);
      return info(static_cast<cl_uint>(object.mappings.size()));
    }
    case CL_MEM_REFERENCE_COUNT:
      return info(object.references());
    case CL_MEM_CONTEXT:
      return info(object.context->handle());
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return info(cl_mem{object.parent.get()});
    case CL_MEM_OFFSET:
      return info(object.origin);
    case CL_MEM_USES_SVM_POINTER:
      return info(cl_bool{CL_FALSE});
    case CL_MEM_PROPERTIES:
      return info(object.properties);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void on_memory_destroyed(cl_mem handle, DestructorCallbacks<cl_mem>::Function function,
                         void* data) {
  MemoryObject::from(handle).destructor_callbacks.add(function, data);
}

}  // namespace

void add_buffer_entries(cl_icd_dispatch& table) {
  table.clCreateBuffer = entry<create_buffer>;
  table.clCreateBufferWithProperties = entry<create_buffer_with>;
  table.clCreateSubBuffer = entry<create_sub_buffer>;
  table.clRetainMemObject = entry<MemoryObject::retain>;
  table.clReleaseMemObject = entry<MemoryObject::release>;
  table.clGetMemObjectInfo = entry<memory_info>;
  table.clSetMemObjectDestructorCallback = entry<on_memory_destroyed>;
}

}  // namespace tandem::icd
