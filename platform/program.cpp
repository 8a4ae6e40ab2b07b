#include "platform/program.hpp"

#include <fmt/format.h>

#include <optional>

#include "platform/system.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

std::string binary_key(const Device& device, const std::string& source,
                       const std::string& options) {
  return fmt::format("binary\n{}\n{}\n{}\n{}\n{}:{}\n{}", device.info.platform,
                     device.platform_version, device.info.name, device.info.driver_version,
                     options.size(), options, source);
}

cl_int build_for(const Device& device, const cl::Program& program, const std::string& options) {
  return clBuildProgram(program(), 1, &device.handle(), options.c_str(), nullptr, nullptr);
}

/// Whether a failed build is the fault of the source or the options, not of the device.
bool is_compiler_verdict(cl_int status) {
  return status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
         status == CL_COMPILE_PROGRAM_FAILURE || status == CL_INVALID_COMPILER_OPTIONS ||
         status == CL_LINK_PROGRAM_FAILURE ||
         status == CL_INVALID_BINARY;  // NVIDIA, when its assembler rejects the compiler's output.
}

cl::Program build_source(const Device& device, const Context& context, const std::string& source,
                         const std::string& options) {
  cl::Program program(context.handle, source);
  const cl_int status = build_for(device, program, options);
  if (is_compiler_verdict(status)) {
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.handle);
    if (!trimmed(log).empty()) throw BuildError(std::string(trimmed(log)));
    throw BuildError(fmt::format("{}, with options '{}', and the compiler left no log",
                                 describe(cl::Error(status, "clBuildProgram")), options));
  }
  check_status(status, "clBuildProgram");
  return program;
}

std::optional<cl::Program> build_binary(const Device& device, const Context& context,
                                        const std::string& binary, const std::string& options) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl::Program program(clCreateProgramWithBinary(context.handle(), 1, &device.handle(), &size,
                                                &bytes, nullptr, nullptr));
  if (program() == nullptr || build_for(device, program, options) != CL_SUCCESS) {
    return std::nullopt;
  }
  return program;
}

/// To produce a binary, PoCL compiles every kernel of the program once more, run or not, which can
/// take longer than the build did. Its own cache, unless switched off, serves nearly as well.
bool binary_is_worth_asking_for(const Device& device, const cl::Program& program) {
  if (!is_pocl(device.claims)) return true;
  return environment("POCL_KERNEL_CACHE") == "0" || program.getInfo<CL_PROGRAM_NUM_KERNELS>() == 1;
}

/// Empty if the driver gives none.
std::string binary_of(const cl::Program& program) {
  std::size_t size = 0;
  if (clGetProgramInfo(program(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) !=
          CL_SUCCESS ||
      size == 0) {
    return {};
  }
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (clGetProgramInfo(program(), CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr) !=
      CL_SUCCESS) {
    return {};
  }
  return binary;
}

}  // namespace

cl::Program build(const Device& device, const Context& context, const std::string& source,
                  const std::string& given_options, const Cache* cache) {
  const std::string options = given_options + (context.build_options ? *context.build_options : "");
  if (cache == nullptr) return build_source(device, context, source, options);

  const std::string key = binary_key(device, source, options);
  if (const auto binary = cache->load(key)) {
    if (auto program = build_binary(device, context, *binary, options)) return *std::move(program);
  }
  cl::Program program = build_source(device, context, source, options);
  if (!binary_is_worth_asking_for(device, program)) return program;
  if (const std::string binary = binary_of(program); !binary.empty()) cache->store(key, binary);
  return program;
}

}  // namespace tandem::platform
