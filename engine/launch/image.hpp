#pragma once
#include <optional>
#include <string>

#include "memory/device_context.hpp"
#include "memory/device_image.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Throws ArgumentError unless the array can be the image that the parameter asks for. Integers
/// that the kernel takes as floats become normalized.
void check_image(const Parameter& parameter, Memory& memory);

/// The size of one of an image's pixels in its array.
[[nodiscard]] std::size_t host_pixel_bytes(const Memory& image);

/// Where the pixels lie in the array; nothing if it is no image, or if a device can take its bytes
/// as they are.
[[nodiscard]] std::optional<memory::HostPixels> host_pixels(const Memory& memory);

/// The length in bytes that reaches and the analysis count within: that of the array which the
/// kernel sees, or of an image's pixels without the padding between their rows.
[[nodiscard]] std::uint64_t indexed_bytes(const Memory& memory);

/// Why the device cannot hold this image, or empty.
[[nodiscard]] std::string image_obstacle(const memory::DeviceContext& context,
                                         const Parameter& parameter, const Memory& memory);

/// For an argument that `check_image` has passed.
[[nodiscard]] memory::ImageLayout image_layout(const Memory& memory, bool read_only);

/// Needs `DeviceContext::launching` held.
[[nodiscard]] const cl::Sampler& sampler_on(memory::DeviceContext& context, const Sampler& sampler);

}  // namespace tandem::runtime
