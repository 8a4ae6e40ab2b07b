#pragma once
#include <string>

#include "memory/device_context.hpp"
#include "memory/device_image.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Throws ArgumentError unless the array can be the image that the parameter asks for.
void check_image(const Parameter& parameter, const Memory& memory);

/// Why the device cannot hold this image, or empty.
[[nodiscard]] std::string image_obstacle(const memory::DeviceContext& context,
                                         const Parameter& parameter, const Memory& memory);

/// For an argument that `check_image` has passed.
[[nodiscard]] memory::ImageLayout image_layout(const Memory& memory, bool read_only);

/// Needs `DeviceContext::launching` held.
[[nodiscard]] const cl::Sampler& sampler_on(memory::DeviceContext& context, const Sampler& sampler);

}  // namespace tandem::runtime
