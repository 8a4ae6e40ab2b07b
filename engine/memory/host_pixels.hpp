#pragma once
// Images whose pixels lie differently in the host's memory than on a device.
#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tandem::memory {

/// Changes pixels between the host's format and the four channels, red first, of a device's image.
struct PixelConversion {
  std::uint8_t channel_bytes = 0;  ///< 1, 2 or 4. Zero means that the formats are the same.
  bool has_alpha = true;           ///< On the host.
  bool blue_first = false;         ///< On the host.
  bool to_device = false;
  std::uint32_t alpha = 0;  ///< The bits that a device gets where the host has no alpha.

  explicit operator bool() const { return channel_bytes != 0; }
  /// Converts the pixels that take `host_bytes` on the host.
  void run(std::byte* to, const std::byte* from, std::size_t host_bytes) const;
  friend bool operator==(const PixelConversion&, const PixelConversion&) = default;
};

/// Where an image's pixels lie in an array. Pixels are numbered row by row, from 0.
struct HostPixels {
  std::uint64_t width = 1;
  std::uint64_t count = 0;
  std::uint64_t pixel_bytes = 1;
  std::uint64_t row_pitch = 1;
  PixelConversion conversion;

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t pixel) const {
    return pixel / width * row_pitch + pixel % width * pixel_bytes;
  }
  /// How many pixels lie wholly before this byte.
  [[nodiscard]] std::uint64_t pixels_before(std::uint64_t byte) const {
    return std::min(count,
                    byte / row_pitch * width + std::min(width, byte % row_pitch / pixel_bytes));
  }
  friend bool operator==(const HostPixels&, const HostPixels&) = default;
};

}  // namespace tandem::memory
