#include "icd/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "icd/platform.hpp"
#include "platform/text.hpp"

namespace tandem::icd {
namespace {

using ProgramCallback = void(CL_CALLBACK*)(cl_program, void*);

/// The statuses by which one of the three calls says that its options, or its sources, are wrong.
struct Verdicts {
  cl_int bad_options;
  cl_int failure;
};

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

cl_program create_from_source(cl_context handle, cl_uint count, const char** texts,
                              const std::size_t* lengths) {
  auto program = Ref<Program>::make(Context::from(handle));
  require(count != 0 && texts != nullptr, CL_INVALID_VALUE);
  std::string& source = program->source.emplace();
  for (cl_uint i = 0; i < count; ++i) {
    require(texts[i] != nullptr, CL_INVALID_VALUE);
    const std::string_view text =
        lengths && lengths[i] != 0 ? std::string_view(texts[i], lengths[i]) : texts[i];
    source += text.substr(0, text.find('\0'));  // Some programs count the terminator.
  }
  return program.hand_over();
}

cl_program create_from_binary(cl_context handle, cl_uint count, const cl_device_id* devices,
                              const std::size_t* lengths, const unsigned char** binaries,
                              cl_int* statuses) {
  auto program = Ref<Program>::make(Context::from(handle));
  require(count != 0 && lengths != nullptr && binaries != nullptr, CL_INVALID_VALUE);
  check_devices(count, devices);
  const cl_int status = status_of([&] {
    require(lengths[0] != 0 && binaries[0] != nullptr, CL_INVALID_VALUE);
    program->loaded = from_binary({reinterpret_cast<const char*>(binaries[0]), lengths[0]});
    require(program->loaded.has_value(), CL_INVALID_BINARY);
  });
  if (statuses != nullptr) std::fill_n(statuses, count, status);
  require_success(status);
  program->latest = std::make_shared<Program::Result>(Program::Result{.recipe = *program->loaded});
  return program.hand_over();
}

/// Carries out the recipe. If that fails, the best member's driver says why.
cl_int attempt(const VirtualDevice& device, Program::Result& result, Verdicts verdicts) {
  if (result.recipe.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
    try {
      result.executable = build_in_engine(device, result.recipe);
      return CL_SUCCESS;
    } catch (const BuildError& error) {
      result.log = error.what();
    }
  }
  cl_int status = verdicts.failure;
  for (const std::size_t member : device.ranking) {
    const DriverBuild built = build_unchanged(device, *device.context_of(member), result.recipe);
    const bool is_executable = result.recipe.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    if (built.status == CL_SUCCESS && !is_executable) {
      result.log = built.log;
      // Linking compiles the unit again, and its headers may have changed by then.
      if (result.recipe.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT)
        fix_includes(device, result.recipe.units.front());
      return CL_SUCCESS;
    }
    if (member == device.best && built.status != CL_SUCCESS) {
      if (!built.log.empty()) result.log = built.log;
      if (built.status == CL_INVALID_BUILD_OPTIONS || built.status == CL_INVALID_COMPILER_OPTIONS ||
          built.status == CL_INVALID_LINKER_OPTIONS)
        status = verdicts.bad_options;
    }
    if (is_executable) break;  // The engine has tried the others.
  }
  return status;
}

cl_int make(Program& program, Recipe recipe, const char* options, Verdicts verdicts,
            ProgramCallback notify, void* data) {
  const auto result = std::make_shared<Program::Result>(
      Program::Result{.options = text_or_empty(options), .recipe = std::move(recipe)});
  {
    const std::lock_guard lock(program.mutex);
    require(program.kernels == 0 && program.latest->status != CL_BUILD_IN_PROGRESS,
            CL_INVALID_OPERATION);
    program.latest =
        std::make_shared<Program::Result>(Program::Result{.status = CL_BUILD_IN_PROGRESS});
  }
  const cl_int status =
      status_of([&] { require_success(attempt(program.context->device, *result, verdicts)); });
  result->status = status == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  if (status != CL_SUCCESS) result->recipe = {};
  {
    const std::lock_guard lock(program.mutex);
    program.latest = result;
    program.built_unchanged = cl::Program();
    program.binary.reset();
  }
  if (notify != nullptr) notify(&program, data);
  return status;
}

void check_build_call(cl_uint count, const cl_device_id* devices, ProgramCallback notify,
                      const void* data) {
  require(notify != nullptr || data == nullptr, CL_INVALID_VALUE);
  check_devices(count, devices);
}

void build_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                   const char* options, ProgramCallback notify, void* data) {
  Program& program = Program::from(handle);
  check_build_call(count, devices, notify, data);
  require(program.source || program.loaded, CL_INVALID_OPERATION);
  // A driver may tell empty options from none, so they stay apart.
  const std::string given = options != nullptr ? std::string(options) + ' ' : "";
  Recipe recipe = program.loaded ? *program.loaded : Recipe{.units = {{*program.source, given}}};
  if (std::exchange(recipe.type, CL_PROGRAM_BINARY_TYPE_EXECUTABLE) ==
      CL_PROGRAM_BINARY_TYPE_LIBRARY)
    recipe.link_options.clear();
  require_success(make(program, std::move(recipe), options,
                       {CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE}, notify, data));
}

void compile_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                     const char* options, cl_uint header_count, const cl_program* headers,
                     const char** names, ProgramCallback notify, void* data) {
  Program& program = Program::from(handle);
  check_build_call(count, devices, notify, data);
  require((header_count == 0) == (headers == nullptr) && (header_count == 0) == (names == nullptr),
          CL_INVALID_VALUE);
  require(program.source.has_value(), CL_INVALID_OPERATION);
  Recipe::Unit unit{*program.source, text_or_empty(options)};
  for (cl_uint i = 0; i < header_count; ++i) {
    require(names[i] != nullptr, CL_INVALID_VALUE);
    unit.headers.emplace_back(names[i], Program::from(headers[i]).source.value_or(""));
  }
  require_success(
      make(program, {CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, {unit}, /*is_linked=*/true}, options,
           {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE}, notify, data));
}

/// A link that fails still gives a program, which holds the log.
cl_program CL_API_CALL link_program(cl_context handle, cl_uint count, const cl_device_id* devices,
                                    const char* options, cl_uint input_count,
                                    const cl_program* inputs, ProgramCallback notify, void* data,
                                    cl_int* status_out) {
  Ref<Program> program;
  const cl_int status = status_of([&] {
    Context& context = Context::from(handle);
    check_build_call(count, devices, notify, data);
    require(input_count != 0 && inputs != nullptr, CL_INVALID_VALUE);
    Recipe recipe{.is_linked = true, .link_options = text_or_empty(options)};
    recipe.type = platform::mentions(recipe.link_options, {"-create-library"})
                      ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                      : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    for (cl_program input : std::span(inputs, input_count)) {
      const auto result = Program::from(input).result();
      const Recipe& part = result->recipe;
      require(part.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                  part.type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
              CL_INVALID_OPERATION);
      recipe.units.insert(recipe.units.end(), part.units.begin(), part.units.end());
    }
    program = Ref<Program>::make(context);
    require_success(make(*program, std::move(recipe), options,
                         {CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE}, notify, data));
  });
  if (status_out != nullptr) *status_out = status;
  return status == CL_SUCCESS || status == CL_LINK_PROGRAM_FAILURE ? program.hand_over() : nullptr;
}

std::string binary_of(Program& program) {
  const std::lock_guard lock(program.mutex);
  const Recipe& recipe = program.latest->recipe;
  if (!program.binary && !recipe.units.empty())
    program.binary = to_binary(
        self_contained(program.context->device, recipe, program.latest->executable.get()));
  return recipe.units.empty() ? "" : *program.binary;
}

std::vector<std::string> kernel_names_of(Program& program) {
  const auto result = program.result();
  require(result->executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  return result->executable->kernel_names();
}

Info program_facts(Program& program, cl_program_info query) {
  switch (query) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return info(program.references());
    case CL_PROGRAM_CONTEXT:
      return info(program.context->handle());
    case CL_PROGRAM_NUM_DEVICES:
      return info(cl_uint{1});
    case CL_PROGRAM_DEVICES:
      return info(the_device());
    case CL_PROGRAM_SOURCE:
      return info(program.source.value_or(""));
    case CL_PROGRAM_IL:
      return {};
    case CL_PROGRAM_BINARY_SIZES:
      return info(binary_of(program).size());
    case CL_PROGRAM_NUM_KERNELS:
      return info(kernel_names_of(program).size());
    case CL_PROGRAM_KERNEL_NAMES:
      return info(fmt::format("{}", fmt::join(kernel_names_of(program), ";")));
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
      return info(cl_bool{CL_FALSE});
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void program_info(cl_program handle, cl_program_info query, std::size_t room, void* value,
                  std::size_t* size) {
  Program& program = Program::from(handle);
  if (query != CL_PROGRAM_BINARIES) return answer(program_facts(program, query), room, value, size);
  // This answer goes where the program's own pointer says.
  if (size != nullptr) *size = sizeof(char*);
  require(value == nullptr || room >= sizeof(char*), CL_INVALID_VALUE);
  if (char* const target = value ? *static_cast<char**>(value) : nullptr)
    std::ranges::copy(binary_of(program), target);
}

Info build_info(cl_program handle, cl_device_id device, cl_program_build_info query) {
  const auto result = Program::from(handle).result();
  require(device == the_device(), CL_INVALID_DEVICE);
  switch (query) {
    case CL_PROGRAM_BUILD_STATUS:
      return info(result->status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return info(result->options);
    case CL_PROGRAM_BUILD_LOG:
      return info(result->log);
    case CL_PROGRAM_BINARY_TYPE:
      return info(result->recipe.type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return info(std::size_t{0});
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

cl_program create_from_built_in(cl_context context, cl_uint count, const cl_device_id* devices,
                                const char*) {
  (void)Context::from(context);
  check_devices(count, devices);
  throw Failure{CL_INVALID_VALUE};  // It has no kernel of any name.
}

}  // namespace

std::shared_ptr<const Program::Result> Program::result() {
  const std::lock_guard lock(mutex);
  return latest;
}

cl::Program Program::unchanged(const memory::DeviceContext& member) {
  const std::lock_guard lock(mutex);
  if (built_unchanged() == nullptr) {
    const VirtualDevice& device = context->device;
    const DriverBuild first = build_unchanged(device, member, latest->recipe);
    // If that fails, a header may have gone.
    const DriverBuild built =
        first.status == CL_SUCCESS
            ? first
            : build_unchanged(device, member,
                              self_contained(device, latest->recipe, latest->executable.get()));
    require(built.status == CL_SUCCESS, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    built_unchanged = built.program;
  }
  return built_unchanged;
}

void add_program_entries(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = entry<create_from_source>;
  table.clCreateProgramWithBinary = entry<create_from_binary>;
  table.clCreateProgramWithBuiltInKernels = entry<create_from_built_in>;
  table.clRetainProgram = entry<Program::retain>;
  table.clReleaseProgram = entry<Program::release>;
  table.clBuildProgram = entry<build_program>;
  table.clCompileProgram = entry<compile_program>;
  table.clLinkProgram = link_program;
  table.clGetProgramInfo = entry<program_info>;
  table.clGetProgramBuildInfo = entry<build_info>;
}

}  // namespace tandem::icd
