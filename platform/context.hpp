#pragma once
#include <cstddef>
#include <memory>
#include <string>

#include "platform/discovery.hpp"

namespace tandem::platform {

/// An opened device.
struct Context {
  cl::Context handle;
  /// A `CL_MEM_USE_HOST_PTR` buffer whose address and size are multiples of this is the host's
  /// memory itself, not a copy. Zero if the device does not share the host's memory. Measured,
  /// since the driver's flag is unreliable.
  std::size_t in_place_alignment = 0;
  /// The device is a CPU that shares memory at any address. Such a buffer is only a pointer, so it
  /// needs no map, and may span bytes that others are changing.
  bool coherent = false;
  /// What makes a buffer lie in host memory that the driver has pinned.
  cl_mem_flags pinned_flags = CL_MEM_ALLOC_HOST_PTR;
  /// If set, commands that copy images have to go to a queue of this device. PoCL 3 puts a
  /// sub-device's parent in the context in its place, and aborts when it cannot find the
  /// sub-device.
  cl::Device copies_images;
  /// What `build` adds to every program's options, or null.
  std::shared_ptr<const std::string> build_options;
};

/// Wakes the device, which can take seconds. Throws cl::Error.
[[nodiscard]] Context open(const Device& device);

}  // namespace tandem::platform
