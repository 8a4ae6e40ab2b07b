#pragma once
// The real work, done by PoCL. The driver loads it itself, since the loader lists only the driver.
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "entry.hpp"

namespace emulated {

struct Pocl {
  const cl_icd_dispatch* api = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
};

/// Loads PoCL on the first call.
[[nodiscard]] const Pocl& pocl();

/// The answer of one of PoCL's `clGet...Info` functions.
template <class Query, class... Args>
Info ask_pocl(Query query, Args... args) {
  std::size_t size = 0;
  require_success(query(args..., 0, nullptr, &size));
  Info bytes(size);
  if (size > 0) require_success(query(args..., size, bytes.data(), nullptr));
  return bytes;
}

template <class T>
T value_of(const Info& bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

struct PoclBuild {
  cl_program program = nullptr;  ///< Lives as long as the process.
  cl_int status = CL_SUCCESS;
  std::string log;
};

/// Builds all the way to machine code, so that no launch stops to compile. Devices and machines
/// share the result.
[[nodiscard]] PoclBuild build_on_pocl(std::string_view source, const std::string& options,
                                      bool with_double);

using PoclKernel = std::shared_ptr<_cl_kernel>;
[[nodiscard]] PoclKernel make_pocl_kernel(cl_program program, const std::string& name);
[[nodiscard]] Info ask_pocl_group(const PoclKernel& kernel, cl_kernel_work_group_info query);

struct ImageShape {
  cl_image_format format{};
  cl_mem_object_type type = 0;
  std::array<std::size_t, 3> pixels{};  ///< Rows and slices have no padding.
  std::size_t pixel_bytes = 0;
};

/// Throws unless PoCL supports the format.
[[nodiscard]] std::size_t pixel_bytes(const cl_image_format& format);

struct SamplerState {
  cl_bool normalized = CL_FALSE;
  cl_addressing_mode addressing = 0;
  cl_filter_mode filter = 0;
};

/// A value; with no bytes, `size` bytes of local memory; or, if set, memory or a sampler.
struct PoclArgument {
  std::size_t size = 0;
  std::vector<char> bytes;
  std::span<std::byte> memory;
  std::optional<ImageShape> image;
  std::optional<SamplerState> sampler;
};

struct Range {
  cl_uint dimensions = 1;
  std::array<std::size_t, 3> offset{0, 0, 0};
  std::array<std::size_t, 3> global{1, 1, 1};
  std::array<std::size_t, 3> local{1, 1, 1};
};

/// Runs a kernel on the arguments' memory where it lies, and waits.
void run_on_pocl(cl_program program, const std::string& name,
                 std::span<const PoclArgument> arguments, const Range& range);

}  // namespace emulated
