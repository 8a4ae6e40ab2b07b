// Programs and kernels.
#include <algorithm>
#include <sstream>
#include <string_view>

#include "objects.hpp"

namespace emulated {
namespace {

/// A binary is this header, the options, the source and `binary_trailer`, with a NUL between them.
std::string binary_header(const DeviceSpec& spec) {
  return "binary for " + spec.name + ", driver " + spec.driver_version + '\0';
}
constexpr std::string_view binary_trailer{"\0end", 4};

std::string binary_of(const Program& program) {
  if (program.status != CL_BUILD_SUCCESS) return {};
  return (binary_header(program.context->spec()) + program.options + '\0' + program.source)
      .append(binary_trailer);
}

std::shared_ptr<Program> make_program(cl_context handle, const char* call) {
  auto program = std::make_shared<Program>();
  program->context = Context::share(handle);
  program->context->enter(call);
  return program;
}

cl_program create_from_source(cl_context handle, cl_uint count, const char** texts,
                              const std::size_t* lengths) {
  const auto program = make_program(handle, "clCreateProgramWithSource");
  for (cl_uint i = 0; i < count; ++i) {
    const bool has_length = lengths != nullptr && lengths[i] != 0;
    program->source.append(texts[i], has_length ? lengths[i] : std::strlen(texts[i]));
  }
  return program->hand_out();
}

cl_program create_from_binary(cl_context handle, cl_uint, const cl_device_id*,
                              const std::size_t* lengths, const unsigned char** binaries,
                              cl_int* binary_status) {
  const auto program = make_program(handle, "clCreateProgramWithBinary");
  std::string_view binary(reinterpret_cast<const char*>(binaries[0]), lengths[0]);
  const std::string header = binary_header(program->context->spec());
  const bool valid = binary.starts_with(header) && binary.ends_with(binary_trailer);
  if (binary_status != nullptr) *binary_status = valid ? CL_SUCCESS : CL_INVALID_BINARY;
  require(valid, CL_INVALID_BINARY);
  binary.remove_prefix(header.size());
  binary.remove_suffix(binary_trailer.size());
  program->from_binary = true;
  program->options = binary.substr(0, binary.find('\0'));
  program->source = binary.substr(program->options.size() + 1);
  return program->hand_out();
}

void build_program(cl_program handle, cl_uint, const cl_device_id*, const char* options,
                   void(CL_CALLBACK*)(cl_program, void*), void*) {
  Program& program = Program::from(handle);
  const Context& context = *program.context;
  const double begun = now();
  program.status = CL_BUILD_ERROR;
  program.build.log = "internal compiler error";  // What remains if a fault strikes.
  context.enter("clBuildProgram");
  if (!program.from_binary) program.options = options != nullptr ? options : "";
  program.build = build_on_pocl(program.source, program.options, context.spec().has("cl_khr_fp64"));

  Lock held = lock();
  Counters& counters = context.hardware().counters;
  ++(program.from_binary ? counters.binary_builds : counters.source_builds);
  if (!program.from_binary) context.wait_until(held, begun + context.spec().build_seconds);
  require_success(program.build.status);
  program.status = CL_BUILD_SUCCESS;
  counters.sources.push_back(program.source);
}

Info program_info(cl_program handle, cl_program_info query) {
  const Program& program = Program::from(handle);
  program.context->enter("clGetProgramInfo");
  switch (query) {
    case CL_PROGRAM_CONTEXT:
      return info(program.context->handle());
    case CL_PROGRAM_NUM_DEVICES:
      return info(cl_uint{1});
    case CL_PROGRAM_DEVICES:
      return info(program.context->device->handle());
    case CL_PROGRAM_SOURCE:
      return info(program.from_binary ? std::string() : program.source);
    case CL_PROGRAM_BINARY_SIZES:
      return info(binary_of(program).size());
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
      require(program.status == CL_BUILD_SUCCESS, CL_INVALID_PROGRAM_EXECUTABLE);
      return ask_pocl(pocl().api->clGetProgramInfo, program.build.program, query);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

/// CL_PROGRAM_BINARIES alone reads its `value`, for the address to write to.
void program_info_or_binary(cl_program handle, cl_program_info query, std::size_t room, void* value,
                            std::size_t* size) {
  if (query != CL_PROGRAM_BINARIES)
    return require_success(entry<program_info>(handle, query, room, value, size));
  const Program& program = Program::from(handle);
  program.context->enter("clGetProgramInfo");
  if (size != nullptr) *size = sizeof(char*);
  if (value == nullptr) return;
  require(room >= sizeof(char*), CL_INVALID_VALUE);
  if (char* target = *static_cast<char**>(value)) std::ranges::copy(binary_of(program), target);
}

Info build_info(cl_program handle, cl_device_id, cl_program_build_info query) {
  const Program& program = Program::from(handle);
  program.context->enter("clGetProgramBuildInfo");
  switch (query) {
    case CL_PROGRAM_BUILD_STATUS:
      return info(program.status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return info(program.options);
    case CL_PROGRAM_BUILD_LOG:
      return info(program.build.log);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

cl_kernel make_kernel(Program& program, const std::string& name) {
  const cl_icd_dispatch& api = *pocl().api;
  const auto kernel = std::make_shared<Kernel>();
  kernel->program = program.shared_from_this();
  kernel->name = name;
  kernel->real = make_pocl_kernel(program.build.program, name);
  cl_kernel real = kernel->real.get();
  const auto count = value_of<cl_uint>(ask_pocl(api.clGetKernelInfo, real, CL_KERNEL_NUM_ARGS));
  for (cl_uint i = 0; i < count; ++i) {
    const Info space = ask_pocl(api.clGetKernelArgInfo, real, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    const Info type = ask_pocl(api.clGetKernelArgInfo, real, i, CL_KERNEL_ARG_TYPE_NAME);
    const Info own_name = ask_pocl(api.clGetKernelArgInfo, real, i, CL_KERNEL_ARG_NAME);
    const auto qualifiers = value_of<cl_kernel_arg_type_qualifier>(
        ask_pocl(api.clGetKernelArgInfo, real, i, CL_KERNEL_ARG_TYPE_QUALIFIER));
    const auto access = value_of<cl_kernel_arg_access_qualifier>(
        ask_pocl(api.clGetKernelArgInfo, real, i, CL_KERNEL_ARG_ACCESS_QUALIFIER));
    kernel->parameters.push_back({.name = own_name.data(),
                                  .space = value_of<cl_kernel_arg_address_qualifier>(space),
                                  .is_sampler = std::string_view(type.data()) == "sampler_t",
                                  .read_only = (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0 ||
                                               access == CL_KERNEL_ARG_ACCESS_READ_ONLY});
  }
  return kernel->hand_out();
}

Program& built_program(cl_program handle, const char* call) {
  Program& program = Program::from(handle);
  program.context->enter(call);
  require(program.status == CL_BUILD_SUCCESS, CL_INVALID_PROGRAM_EXECUTABLE);
  return program;
}

cl_kernel create_kernel(cl_program handle, const char* name) {
  return make_kernel(built_program(handle, "clCreateKernel"), name);
}

void create_all_kernels(cl_program handle, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  Program& program = built_program(handle, "clCreateKernelsInProgram");
  const Info list =
      ask_pocl(pocl().api->clGetProgramInfo, program.build.program, CL_PROGRAM_KERNEL_NAMES);
  std::vector<std::string> names;
  std::istringstream stream(list.empty() ? "" : list.data());
  for (std::string name; std::getline(stream, name, ';');) names.push_back(name);
  if (count != nullptr) *count = static_cast<cl_uint>(names.size());
  if (kernels == nullptr) return;
  require(room >= names.size(), CL_INVALID_VALUE);
  for (const std::string& name : names) *kernels++ = make_kernel(program, name);
}

Kernel& entered_kernel(cl_kernel handle, const char* call) {
  Kernel& kernel = Kernel::from(handle);
  kernel.program->context->enter(call);
  return kernel;
}

void set_argument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
  Kernel& kernel = entered_kernel(handle, "clSetKernelArg");
  require(index < kernel.parameters.size(), CL_INVALID_ARG_INDEX);
  Kernel::Parameter& parameter = kernel.parameters[index];
  parameter.is_set = false;
  parameter.value = {.size = size};
  parameter.memory.reset();
  if (parameter.is_sampler) {
    require(size == sizeof(cl_sampler) && value != nullptr, CL_INVALID_ARG_SIZE);
    parameter.value.sampler = Sampler::from(*static_cast<const cl_sampler*>(value)).state;
  } else if (parameter.space == CL_KERNEL_ARG_ADDRESS_GLOBAL ||
             parameter.space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
    require(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
    if (cl_mem memory = value != nullptr ? *static_cast<const cl_mem*>(value) : nullptr) {
      require(Memory::from(memory).context == kernel.program->context, CL_INVALID_MEM_OBJECT);
      parameter.memory = Memory::share(memory);
    }
  } else {
    require_success(pocl().api->clSetKernelArg(kernel.real.get(), index, size, value));
    if (const auto* bytes = static_cast<const char*>(value))
      parameter.value.bytes.assign(bytes, bytes + size);
  }
  parameter.is_set = true;
}

Info kernel_info(cl_kernel handle, cl_kernel_info query) {
  const Kernel& kernel = entered_kernel(handle, "clGetKernelInfo");
  switch (query) {
    case CL_KERNEL_CONTEXT:
      return info(kernel.program->context->handle());
    case CL_KERNEL_PROGRAM:
      return info(kernel.program->handle());
    default:
      return ask_pocl(pocl().api->clGetKernelInfo, kernel.real.get(), query);
  }
}

Info argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info query) {
  const Kernel& kernel = entered_kernel(handle, "clGetKernelArgInfo");
  const Program& program = *kernel.program;
  require(!program.from_binary && program.options.find("-cl-kernel-arg-info") != std::string::npos,
          CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  return ask_pocl(pocl().api->clGetKernelArgInfo, kernel.real.get(), index, query);
}

Info group_info(cl_kernel handle, cl_device_id, cl_kernel_work_group_info query) {
  const Kernel& kernel = entered_kernel(handle, "clGetKernelWorkGroupInfo");
  const std::size_t most = kernel.program->context->spec().max_group_items;
  switch (query) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return info(most);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return info(std::min<std::size_t>(most, 32));
    default:
      return ask_pocl_group(kernel.real, query);
  }
}

}  // namespace

void add_program_entries(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = entry<create_from_source>;
  table.clCreateProgramWithBinary = entry<create_from_binary>;
  table.clRetainProgram = entry<Program::retain>;
  table.clReleaseProgram = entry<Program::release>;
  table.clBuildProgram = entry<build_program>;
  table.clGetProgramInfo = entry<program_info_or_binary>;
  table.clGetProgramBuildInfo = entry<build_info>;
  table.clCreateKernel = entry<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_all_kernels>;
  table.clRetainKernel = entry<Kernel::retain>;
  table.clReleaseKernel = entry<Kernel::release>;
  table.clSetKernelArg = entry<set_argument>;
  table.clGetKernelInfo = entry<kernel_info>;
  table.clGetKernelArgInfo = entry<argument_info>;
  table.clGetKernelWorkGroupInfo = entry<group_info>;
}

}  // namespace emulated
