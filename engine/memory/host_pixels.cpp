#include "memory/host_pixels.hpp"

#include <cstring>
#include <utility>

namespace tandem::memory {
namespace {

template <class Channel, std::size_t to_channels, std::size_t from_channels>
void convert_pixels(const PixelConversion conversion, std::byte* to, const std::byte* from,
                    std::size_t pixels) {
  for (std::size_t p = 0; p < pixels; ++p) {
    Channel pixel[4] = {0, 0, 0, static_cast<Channel>(conversion.alpha)};
    std::memcpy(pixel, from + p * from_channels * sizeof(Channel), from_channels * sizeof(Channel));
    if (conversion.blue_first) std::swap(pixel[0], pixel[2]);
    std::memcpy(to + p * to_channels * sizeof(Channel), pixel, to_channels * sizeof(Channel));
  }
}

template <class Channel>
void convert_channels(const PixelConversion& conversion, std::byte* to, const std::byte* from,
                      std::size_t host_bytes) {
  const auto convert = conversion.has_alpha   ? convert_pixels<Channel, 4, 4>
                       : conversion.to_device ? convert_pixels<Channel, 4, 3>
                                              : convert_pixels<Channel, 3, 4>;
  convert(conversion, to, from, host_bytes / sizeof(Channel) / (conversion.has_alpha ? 4 : 3));
}

}  // namespace

void PixelConversion::run(std::byte* to, const std::byte* from, std::size_t host_bytes) const {
  const auto convert = channel_bytes == 1   ? convert_channels<std::uint8_t>
                       : channel_bytes == 2 ? convert_channels<std::uint16_t>
                                            : convert_channels<std::uint32_t>;
  convert(*this, to, from, host_bytes);
}

}  // namespace tandem::memory
