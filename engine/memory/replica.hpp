#pragma once
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/device_context.hpp"
#include "memory/device_image.hpp"
#include "memory/halo_history.hpp"
#include "memory/packing.hpp"

namespace tandem::memory {

/// A device's buffer for part of an Array. It is not evicted while a copy of this exists.
struct Window {
  std::shared_ptr<const Allocation> allocation;
  std::int64_t origin = 0;  ///< The position in the array of the buffer's first byte.
  std::int64_t end = 0;
  Packing packing;

  /// A packed window serves only a command that `takes_packed`.
  [[nodiscard]] bool covers(const ByteSet& bytes, bool takes_packed) const {
    return (!packing || (takes_packed && packing.holds(bytes))) &&
           origin <= packing.position(bytes.hull().begin) &&
           packing.position(bytes.hull().end - 1) < end;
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

  /// Whether the window may lack pixels there that only the image has.
  [[nodiscard]] bool is_behind_image(const ByteSet& bytes) const {
    return !only_in_image_.empty() && only_in_image_.overlaps(whole_pixels(bytes));
  }
  /// Enqueues copies of those pixels to the window, on the kernels' queue, and adds them to
  /// `commands`. This comes before anything reads or writes `bytes` in the window.
  void update_window(const ByteSet& bytes, std::vector<cl::Event>& commands);
  /// Takes account of those copies that have failed, and returns those that have yet to end. The
  /// window holds what `current` says only if they succeed.
  std::vector<cl::Event> review_copies();

  /// The image, if `bytes` are whole pixels of it that a download can take as they are; or null.
  [[nodiscard]] std::shared_ptr<const DeviceImage> image_with(const ByteSet& bytes) const;
  /// The position in the array of the image's first byte.
  [[nodiscard]] std::int64_t image_origin() const {
    return static_cast<std::int64_t>(image_bytes_.begin);
  }
  /// Makes `all` an image on the kernels' queue, in which the pixels `needed` are up to date.
  /// `uploaded` are on their way to the window.
  [[nodiscard]] ImageUse use_as_image(Bytes all, const ImageLayout& layout, const ByteSet& needed,
                                      const ByteSet& uploaded);
  /// `bytes` have been written through the image, or else in the window.
  void note_written(const ByteSet& bytes, bool through_image);

  const std::shared_ptr<DeviceContext> context;
  const Window window;
  ByteSet current;
  /// The last queued command that changes it, other than by an upload: see
  /// `DeviceContext::confirmed_ticket`.
  std::uint64_t last_write = 0;
  HaloHistory halos;
  /// Queued downloads, by ticket, of bytes that no later command has changed.
  std::vector<std::pair<std::uint64_t, ByteSet>> downloads;

 private:
  struct CopyToWindow {  // NOLINT(bugprone-exception-escape): releasing an event does not fail.
    cl::Event command;
    Bytes bytes;
    ByteSet repeatable;  ///< Those that the image still has.
  };

  /// The pixels that have any of these bytes. A buffer's elements may be smaller.
  [[nodiscard]] ByteSet whole_pixels(const ByteSet& bytes) const;
  /// The image's pixels there are out of date.
  void drop_from_image(const ByteSet& bytes);

  std::shared_ptr<const DeviceImage> image_;
  Bytes image_bytes_;
  // Both are whole pixels, and matter only where they are `current`.
  ByteSet in_image_;
  ByteSet only_in_image_;
  std::vector<CopyToWindow> copies_;  ///< Not known to have ended, oldest first.
};

}  // namespace tandem::memory
