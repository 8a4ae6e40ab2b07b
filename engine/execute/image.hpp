#pragma once
#include <string>

#include "memory/link.hpp"
#include "tandem/argument.hpp"

namespace tandem::execute {

/// Throws ArgumentError unless the array can be the image that the parameter asks for.
void check_image(const Parameter& parameter, const Memory& memory);

/// Why the device cannot hold this image, or empty.
[[nodiscard]] std::string image_obstacle(const memory::Link& link, const Parameter& parameter,
                                         const Memory& memory);

/// An image on a device. Its pixels travel in an ordinary buffer, as any array does.
class DeviceImage {
 public:
  DeviceImage(const memory::Link& link, const Parameter& parameter, const Memory& memory);

  [[nodiscard]] const cl::Image& handle() const {
    return flat_() != nullptr ? static_cast<const cl::Image&>(flat_) : solid_;
  }
  [[nodiscard]] cl::Event unpack(const memory::Queue& queue, const cl::Buffer& pixels) const;
  [[nodiscard]] cl::Event pack(const memory::Queue& queue, const cl::Buffer& pixels) const;

 private:
  std::array<std::size_t, 3> region_;
  cl::Image2D flat_;
  cl::Image3D solid_;
};

[[nodiscard]] cl::Sampler make_sampler(const memory::Link& link, const Sampler& sampler);

}  // namespace tandem::execute
