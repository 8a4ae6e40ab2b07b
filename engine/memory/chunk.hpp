#pragma once
// What is to be moved between the host and a device, and the commands that this is cut into.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/copy_team.hpp"
#include "memory/device_image.hpp"
#include "memory/packing.hpp"
#include "memory/pinned.hpp"

namespace tandem::memory {

/// Part of an array, to be moved between the host and a device's buffer or image.
struct Transfer {
  const cl::Buffer* buffer = nullptr;
  std::int64_t origin = 0;    ///< The position in the array of the buffer's first byte.
  std::byte* host = nullptr;  ///< The array's first byte.
  ByteSet bytes;
  /// Set if the array is pinned in the device's context, which then reaches it without staging.
  /// A direct download that fails leaves anything there.
  std::shared_ptr<const Pinned> direct;
  /// The buffer holds other data, which other commands may be using.
  bool resident = false;
  Packing packing;
  const DeviceImage* image = nullptr;  ///< If set, it takes the buffer's place.
  bool is_blank = false;               ///< The host has only zeros.

  /// Whether the device can clear the bytes, in place of an upload.
  [[nodiscard]] bool is_fill() const {
    return is_blank && bytes.is_one_range() && !packing && !image;
  }
};

[[nodiscard]] std::uint64_t total_bytes(std::span<const Transfer> transfers,
                                        bool staged_only = false);

/// What one command carries: a range of a buffer, or a rectangle whose rows travel end to end.
struct Chunk {
  /// Some of the array, and where it is among the bytes that travel.
  struct Part {
    Runs bytes;
    std::uint64_t offset = 0;
    std::uint64_t pitch = 0;
  };

  const Transfer* transfer = nullptr;
  Runs on_device;
  std::vector<Part> parts;  ///< A direct transfer's chunk has one.
  PixelConversion conversion;

  /// The copy that takes a part out of the slot through which the chunk travels.
  [[nodiscard]] Copy unloading(const Part& part, const std::byte* slot) const {
    return {transfer->host + part.bytes.first.begin,
            slot + part.offset,
            part.bytes.first.size(),
            part.bytes.count,
            part.bytes.stride,
            part.pitch,
            conversion};
  }
};

/// No more than this travels for a staged transfer of these bytes, with the gaps that it carries.
[[nodiscard]] std::uint64_t most_staged_bytes(const ByteSet& bytes);

/// Cuts the transfers that are direct, or else the others, into chunks of at most `max_bytes`.
[[nodiscard]] std::vector<Chunk> cut_into_chunks(std::span<const Transfer> transfers, bool direct,
                                                 std::uint64_t max_bytes);

}  // namespace tandem::memory
