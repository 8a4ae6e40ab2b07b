#pragma once
#include <cstddef>
#include <cstring>
#include <exception>
#include <vector>

#include "platform/opencl.hpp"

namespace tandem::memory {

/// The driver calls that launch a kernel, written down so that any thread can make them. It owns
/// neither the kernel nor its buffers.
class KernelLaunch {
 public:
  /// The driver would not take the value of this size.
  struct WrongSize : std::exception {
    WrongSize(cl_uint of_index, std::size_t of_size) : index(of_index), size(of_size) {}
    cl_uint index;
    std::size_t size;
  };

  /// Starts afresh, and keeps its capacity.
  void reset(cl_kernel kernel) {
    kernel_ = kernel;
    arguments_.clear();
  }

  /// As `clSetKernelArg`. Arguments that are not set keep their values.
  void set_argument(cl_uint index, std::size_t value_size, const void* value) {
    const Header header{index, value != nullptr, value_size};
    const auto* const first = reinterpret_cast<const std::byte*>(&header);
    arguments_.insert(arguments_.end(), first, first + sizeof(header));
    const auto* const bytes = static_cast<const std::byte*>(value);
    if (bytes) arguments_.insert(arguments_.end(), bytes, bytes + value_size);
    // Drivers read a handle or a number where it lies.
    arguments_.resize(padded(arguments_.size()));
  }

  /// Brings it into this core's cache.
  void prefetch() const {
    const auto touch = [](const auto& value) {
      (void)*reinterpret_cast<const volatile char*>(&value);
    };
    for (const cl::NDRange* range : {&offset, &size, &group}) touch(*range);
    for (std::size_t at = 0; at < arguments_.size(); at += 2 * sizeof(Header))
      touch(arguments_[at]);
  }

  /// Throws cl::Error or WrongSize. `event` may be null.
  void enqueue_on(cl_command_queue queue, cl::Event* event) const {
    for (std::size_t at = 0; at < arguments_.size();) {
      Header header{};
      std::memcpy(&header, &arguments_[at], sizeof(header));
      at += sizeof(header);
      const cl_int status = clSetKernelArg(kernel_, header.index, header.size,
                                           header.has_value ? &arguments_[at] : nullptr);
      if (status == CL_INVALID_ARG_SIZE && header.has_value)
        throw WrongSize(header.index, header.size);
      platform::check_status(status, "clSetKernelArg");
      if (header.has_value) at += padded(header.size);
    }
    const auto or_null = [](const cl::NDRange& range) {
      return range.dimensions() != 0 ? range.get() : nullptr;
    };
    platform::check_status(
        clEnqueueNDRangeKernel(queue, kernel_, static_cast<cl_uint>(size.dimensions()),
                               or_null(offset), size.get(), or_null(group), 0, nullptr,
                               event ? &(*event)() : nullptr),
        "clEnqueueNDRangeKernel");
  }

  cl::NDRange offset;
  cl::NDRange size;
  cl::NDRange group;

 private:
  struct alignas(16) Header {
    cl_uint index;
    bool has_value;
    std::size_t size;
  };

  static std::size_t padded(std::size_t bytes) {
    return (bytes + sizeof(Header) - 1) / sizeof(Header) * sizeof(Header);
  }

  cl_kernel kernel_ = nullptr;
  std::vector<std::byte> arguments_;  ///< Each is a Header, and then its value.
};

}  // namespace tandem::memory
