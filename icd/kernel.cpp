#include "icd/kernel.hpp"

#include "icd/memory_object.hpp"
#include "icd/platform.hpp"
#include "icd/sampler.hpp"

namespace tandem::icd {
namespace {

using Kind = Parameter::Kind;

std::shared_ptr<runtime::ProgramState> executable_of(Program& program) {
  auto executable = program.result()->executable;
  require(executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  return executable;
}

cl_kernel create_kernel(cl_program handle, const char* name) {
  Program& program = Program::from(handle);
  const auto executable = executable_of(program);
  require(name != nullptr, CL_INVALID_VALUE);
  try {
    return new Kernel(program, executable->kernel(name));
  } catch (const ArgumentError&) {
    throw Failure{CL_INVALID_KERNEL_NAME};
  }
}

void create_all_kernels(cl_program handle, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  Program& program = Program::from(handle);
  const auto executable = executable_of(program);
  const std::vector<std::string> names = executable->kernel_names();
  require(kernels == nullptr || room >= names.size(), CL_INVALID_VALUE);
  if (count != nullptr) *count = static_cast<cl_uint>(names.size());
  if (kernels == nullptr) return;
  std::vector<Ref<Kernel>> made;
  made.reserve(names.size());
  for (const std::string& name : names)
    made.push_back(Ref<Kernel>::make(program, executable->kernel(name)));
  for (Ref<Kernel>& kernel : made) *kernels++ = kernel.hand_over();
}

cl_kernel clone_kernel(cl_kernel handle) {
  const Kernel& kernel = Kernel::from(handle);
  auto clone = Ref<Kernel>::make(*kernel.program, kernel.state);
  clone->slots = kernel.slots;
  return clone.hand_over();
}

template <class Handle>
Handle handle_in(std::size_t size, const void* value) {
  require(size == sizeof(void*), CL_INVALID_ARG_SIZE);
  Handle handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, size);
  return handle;
}

Value value_for(const Type& type, std::size_t size, const void* bytes) {
  require(bytes != nullptr, CL_INVALID_ARG_VALUE);
  // Some drivers take a struct of any size, and a 3-vector without its padding.
  require(size != 0 && (size == type.size || type.scalar == Scalar::none ||
                        size == type.lanes * size_of(type.scalar)),
          CL_INVALID_ARG_SIZE);
  Value value{{static_cast<const char*>(bytes), size}};
  if (type.size != 0) value.bytes.resize(type.size);
  value.type.size = value.bytes.size();
  return value;
}

void check_image_for(const Parameter& parameter, const MemoryObject& image) {
  require(image.image.has_value(), CL_INVALID_MEM_OBJECT);
  const cl_mem_object_type type = image.image->description.image_type;
  const Kind kind = type == CL_MEM_OBJECT_IMAGE2D   ? Kind::image2d
                    : type == CL_MEM_OBJECT_IMAGE3D ? Kind::image3d
                                                    : Kind::other_image;
  require(kind == parameter.kind, CL_INVALID_MEM_OBJECT);
  require((image.flags & (parameter.read_only ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)) == 0,
          CL_INVALID_ARG_VALUE);
}

void set_argument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
  Kernel& kernel = Kernel::from(handle);
  require(index < kernel.slots.size(), CL_INVALID_ARG_INDEX);
  const Parameter& parameter = kernel.built->facts.parameters[index];
  Kernel::Slot& slot = kernel.slots[index];
  if (parameter.kind == Kind::value) {
    slot.value = value_for(parameter.type, size, value);
  } else if (parameter.kind == Kind::local) {
    require(value == nullptr, CL_INVALID_ARG_VALUE);
    require(size != 0, CL_INVALID_ARG_SIZE);
    slot.value = Local{size};
  } else if (parameter.kind == Kind::sampler) {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    slot.value = SamplerObject::from(handle_in<cl_sampler>(size, value)).sampler;
  } else {
    const bool is_pointer = parameter.kind == Kind::global || parameter.kind == Kind::constant;
    require(is_pointer || value != nullptr, CL_INVALID_ARG_VALUE);
    auto* const given = handle_in<cl_mem>(size, value);
    if (is_pointer && given == nullptr) {
      slot.value = nullptr;
      return;
    }
    const MemoryObject& object = MemoryObject::from(given);
    is_pointer ? require(!object.image, CL_INVALID_MEM_OBJECT) : check_image_for(parameter, object);
    slot.value.reset();
    slot.memory = object.memory;
    // If the analysis cannot follow a kernel, all of its buffers count as written and are copied
    // back. That would crash if the program's read-only memory is write-protected.
    slot.is_protected = !kernel.built->facts.obstacle.empty() && object.host_pointer != nullptr &&
                        (object.flags & CL_MEM_READ_ONLY) != 0;
  }
}

/// A member's own answer about the kernel as it was written.
template <class Query>
Info ask_unchanged(const Kernel& kernel, Query query) {
  const cl::Kernel own = runtime::create_kernel(kernel.program->unchanged(*kernel.build->context),
                                                kernel.state->name());
  std::size_t size = 0;
  require_success(query(own(), 0, nullptr, &size));
  Info bytes(size);
  require_success(query(own(), size, bytes.data(), nullptr));
  return bytes;
}

Info kernel_info(cl_kernel handle, cl_kernel_info query) {
  const Kernel& kernel = Kernel::from(handle);
  switch (query) {
    case CL_KERNEL_FUNCTION_NAME:
      return info(kernel.state->name());
    case CL_KERNEL_NUM_ARGS:
      return info(static_cast<cl_uint>(kernel.slots.size()));
    case CL_KERNEL_REFERENCE_COUNT:
      return info(kernel.references());
    case CL_KERNEL_CONTEXT:
      return info(kernel.context->handle());
    case CL_KERNEL_PROGRAM:
      return info(kernel.program->handle());
    case CL_KERNEL_ATTRIBUTES:
      return ask_unchanged(kernel, [&](cl_kernel own, auto... rest) {
        return clGetKernelInfo(own, query, rest...);
      });
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

Info argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info query) {
  const Kernel& kernel = Kernel::from(handle);
  require(index < kernel.slots.size(), CL_INVALID_ARG_INDEX);
  return ask_unchanged(kernel, [&](cl_kernel own, auto... rest) {
    return clGetKernelArgInfo(own, index, query, rest...);
  });
}

Info group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info query) {
  const Kernel& kernel = Kernel::from(handle);
  require(device == nullptr || device == the_device(), CL_INVALID_DEVICE);
  const cl::Kernel& own = kernel.built->entries.back().handle;
  const cl::Device& member = kernel.build->context->device.handle;
  switch (query) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return info(kernel.built->max_group_items);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
      return info(kernel.built->facts.required_group.value_or(std::array<std::size_t, 3>{}));
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return info(cl_ulong{kernel.local_bytes()});
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return info(own.getWorkGroupInfo<CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE>(member));
    case CL_KERNEL_PRIVATE_MEM_SIZE:
      return info(own.getWorkGroupInfo<CL_KERNEL_PRIVATE_MEM_SIZE>(member));
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

Kernel::Kernel(Program& of, std::shared_ptr<runtime::KernelState> with_state)
    : program(of), state(std::move(with_state)) {
  const VirtualDevice& device = context->device;
  RunOptions chosen{.split = device.split};
  for (const std::size_t member : device.ranking) {
    build = state->program().status(member).build;
    built = build ? build->find(state->name()) : nullptr;
    if (!built) continue;
    // It may rely on anything that this device does. Unlike `device`, a split survives its failure.
    if (!built->rewritten && chosen.split.empty()) {
      chosen.split.resize(device.ranking.size());
      chosen.split[member] = 1;
    }
    break;
  }
  options = std::make_shared<const RunOptions>(std::move(chosen));

  // Each of these says no more than the engine would find, but tells its queue before the launch is
  // checked. Another member's form of the kernel might write what this one only reads.
  const analysis::KernelFacts& facts = built->facts;
  for (std::size_t i = 0; i < facts.parameters.size(); ++i) {
    const Parameter& parameter = facts.parameters[i];
    const bool may_differ = facts.varies_by_device && parameter.kind == Kind::global;
    slots.push_back({.direction = parameter.read_only
                                      ? (may_differ ? Direction::inout : Direction::in)
                                  : facts.usage[i].never_read ? Direction::out
                                                              : Direction::inout});
  }
  ++program->kernels;
}

Kernel::~Kernel() { --program->kernels; }

std::uint64_t Kernel::local_bytes() const {
  std::uint64_t bytes = built->own_local_bytes;
  for (const Slot& slot : slots) {
    if (const Local* const local = slot.value ? std::get_if<Local>(&*slot.value) : nullptr)
      bytes = memory::plus(bytes, local->count);
  }
  return bytes;
}

void add_kernel_entries(cl_icd_dispatch& table) {
  table.clCreateKernel = entry<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_all_kernels>;
  table.clCloneKernel = entry<clone_kernel>;
  table.clRetainKernel = entry<Kernel::retain>;
  table.clReleaseKernel = entry<Kernel::release>;
  table.clSetKernelArg = entry<set_argument>;
  table.clGetKernelInfo = entry<kernel_info>;
  table.clGetKernelArgInfo = entry<argument_info>;
  table.clGetKernelWorkGroupInfo = entry<group_info>;
}

}  // namespace tandem::icd
