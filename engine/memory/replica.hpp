#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/device_context.hpp"
#include "memory/device_image.hpp"

namespace tandem::memory {

/// A device's buffer for part of an Array. It is not evicted while a copy of this exists.
struct Window {
  std::shared_ptr<const Allocation> allocation;
  std::int64_t origin = 0;  ///< The byte of the array that the buffer's first byte stands for.
  std::int64_t end = 0;

  [[nodiscard]] bool covers(Bytes bytes) const {
    return origin <= static_cast<std::int64_t>(bytes.begin) &&
           static_cast<std::int64_t>(bytes.end) <= end;
  }
};

/// One device's copy of an Array: a window, and an image over it if kernels use it as one. Pixels
/// are copied between the two only when the other one is needed. Not thread-safe.
class Replica {
 public:
  /// An image, and the commands that were enqueued to bring it up to date.
  struct ImageUse {
    std::shared_ptr<const DeviceImage> image;
    std::vector<cl::Event> commands;
  };

  Replica(std::shared_ptr<DeviceContext> on, Window in, ByteSet valid = {});

  /// Whether the window lacks pixels that only the image has.
  [[nodiscard]] bool is_behind_image() const { return newest_ == Newest::image; }
  /// Enqueues a copy of the image to the window, on the kernels' queue.
  [[nodiscard]] cl::Event pack();
  /// Takes account of those copies that have failed, and returns those that have yet to end. The
  /// window holds what `current` says only if they succeed.
  std::vector<cl::Event> review_packs();

  /// Makes `bytes` an image on the kernels' queue. With `refresh`, the window has just changed.
  [[nodiscard]] ImageUse use_as_image(Bytes bytes, const ImageLayout& layout, bool refresh);
  /// `bytes` have been written through the image, or else in the window.
  void note_written(const ByteSet& bytes, bool through_image);

  const std::shared_ptr<DeviceContext> context;
  const Window window;
  ByteSet current;
  /// The last queued command that changes it: see `DeviceContext::confirmed_ticket`.
  std::uint64_t last_write = 0;

 private:
  enum class Newest { window, image, both };

  struct Pack {  // NOLINT(bugprone-exception-escape): releasing an event does not fail.
    cl::Event command;
    Bytes bytes;
    bool can_repeat = true;  ///< Nothing has been copied to the image since.
  };

  [[nodiscard]] std::size_t image_offset() const;

  std::shared_ptr<const DeviceImage> image_;
  Bytes image_bytes_;
  Newest newest_ = Newest::window;
  std::vector<Pack> packs_;  ///< Not known to have ended, oldest first.
};

}  // namespace tandem::memory
