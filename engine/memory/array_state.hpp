#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/access_history.hpp"
#include "memory/array_users.hpp"
#include "memory/byte_set.hpp"
#include "memory/replica.hpp"
#include "memory/traffic.hpp"
#include "schedule/job.hpp"

namespace tandem::memory {

/// Pinning takes a millisecond or more, which a smaller array would never earn back.
inline constexpr std::uint64_t min_pinned_bytes = 256 * KiB;

/// How the last launch shared its grid out, and so where the Array's parts lie.
struct Layout {
  std::vector<schedule::Range> shares;  ///< One per device; none if the data is on the host.
  std::uint64_t units = 0;
  double time = 0;
  std::shared_ptr<const schedule::Residence> residence;
};

/// What a device has of some bytes of an Array.
struct Presence {
  Window window;  ///< No allocation unless it has a window that covers them.
  ByteSet lacking;
  bool has_other_window = false;
  bool is_behind_image = false;  ///< Where the command is going to use the window. See `Replica`.
  /// Set if the command only downloads the bytes, and is to take them from this image instead.
  std::shared_ptr<const DeviceImage> image;
  std::int64_t image_origin = 0;
};

/// A command that has been put in a device's queue, and that uses an Array through its window.
struct QueuedUse {
  std::uint64_t ticket = 0;
  bool reads = false;
  bool writes = false;
  bool as_image = false;
  bool takes_packed = false;  ///< See `Window::covers`.
  bool only_downloads = false;
};

/// Knows which bytes of an Array are current on the host and on each device. A queued command
/// counts as soon as it is in its device's queue, which runs in order; if it fails, it is undone.
/// Bytes that are current nowhere were lost with a device, and reading them is a DeviceError.
/// Thread-safe.
class ArrayState : public Evictable, public std::enable_shared_from_this<ArrayState> {
 public:
  /// Zeroed. Pinned in the context of `pin_with`, if that is given and there is room.
  ArrayState(std::shared_ptr<Host> host, const DeviceContext* pin_with, std::uint64_t bytes,
             std::size_t element_bytes);
  /// Its contents are those of the caller's buffer, which it never gives up.
  ArrayState(const std::shared_ptr<DeviceContext>& context, const cl::Buffer& home,
             std::uint64_t bytes, std::size_t element_bytes);
  /// Its copy on the host is the caller's `memory`, with what that holds. If that is null it is
  /// zeroed, and takes memory only where the host uses it. Until a launch has placed it, copies
  /// and fills put its data on `first_device`, if there is one.
  ArrayState(std::shared_ptr<Host> host, std::byte* memory, std::uint64_t bytes,
             std::weak_ptr<DeviceContext> first_device);
  ArrayState(const ArrayState&) = delete;
  ArrayState& operator=(const ArrayState&) = delete;
  ~ArrayState() override;

  [[nodiscard]] std::byte* data() const {
    return pinned_ ? pinned_->data() : pages_ ? pages_.get() : borrowed_;
  }
  /// Whether its memory begins a page, and nothing else lies in its last one.
  [[nodiscard]] bool has_whole_pages() const { return borrowed_ == nullptr; }
  [[nodiscard]] std::uint64_t size() const { return bytes_; }
  /// The host's copy, if this device can reach it without staging.
  [[nodiscard]] std::shared_ptr<const Pinned> pinned_for(const DeviceContext& context) const;
  /// Whether nothing has ever been written to the host's copy, which then holds only zeros.
  [[nodiscard]] bool host_is_blank() const { return host_is_blank_; }
  [[nodiscard]] ArrayUsers& users() { return users_; }

  // The host's copy, on which devices that share its memory work too.

  /// Makes `bytes` current on the host. Without `traffic`, that is for a view, and a device may
  /// write straight into pinned memory; it can then not be abandoned. With `traffic` it is for a
  /// launch, whose read each replica's `HaloHistory` records.
  void fetch(const ByteSet& bytes, Traffic* traffic);
  /// The same, ahead of a write on the host: the devices' copies are dropped. Lost bytes are
  /// tolerated if they are about to be `replaced`.
  void reclaim(const ByteSet& bytes, bool replaced, Traffic* traffic);
  /// Ahead of a write on the host that is sure to replace `bytes`: drops the devices' copies.
  void discard(const ByteSet& bytes);
  /// Only the host's copy of `bytes` is current from now on.
  void written_on_host(const ByteSet& bytes);
  /// A command that was changing the host's copy of `bytes` has failed.
  void lose(const ByteSet& bytes);
  [[nodiscard]] bool is_on_host(const ByteSet& bytes);
  [[nodiscard]] bool any_lost(const ByteSet& bytes);

  // The devices' copies.

  /// A window on the device that covers `needed`; like `wanted` if it is new. Throws OutOfMemory.
  [[nodiscard]] Window reside(const std::shared_ptr<DeviceContext>& context, const ByteSet& needed,
                              bool takes_packed, Window wanted);
  /// Those of `bytes` that are not current on the device, provided that `copies` succeed. They
  /// bring the window up to date with the image, wherever this device or another is about to use
  /// it.
  [[nodiscard]] ByteSet lacking(const DeviceContext& context, const ByteSet& bytes, bool as_image,
                                std::vector<cl::Event>& copies);
  /// The device's copy of `bytes` is current too. With `as_image`, `use_as_image` knows of it.
  void uploaded(const DeviceContext& context, const ByteSet& bytes, bool as_image);
  /// See `Replica::use_as_image`.
  [[nodiscard]] Replica::ImageUse use_as_image(const DeviceContext& context, Bytes all,
                                               const ImageLayout& layout, const ByteSet& needed,
                                               const ByteSet& uploaded);
  /// A kernel is changing the device's copy of `bytes`, which is worthless until `written_on`.
  /// Returns whether that leaves some of them current nowhere.
  bool begin_write(const DeviceContext& context, const ByteSet& bytes);
  /// Only the device's copy of `bytes` is current from now on.
  void written_on(const DeviceContext& context, const ByteSet& bytes, bool through_image);
  void evict(const DeviceMemory& memory) override;
  /// The caller's own buffer, if it is on this device.
  [[nodiscard]] const Window* home_on(const DeviceContext& context) const {
    return home_context_.get() == &context ? &home_ : nullptr;
  }
  [[nodiscard]] bool adopted() const { return home_context_ != nullptr; }
  /// Makes the caller's buffer, if there is one, the only current copy.
  void settle();

  // Commands that are queued without waiting.

  /// Looks at the device's copy, for a command that is about to be queued.
  [[nodiscard]] Presence look_up(const DeviceContext& context, const ByteSet& bytes, QueuedUse use);
  /// See `Replica::update_window`.
  void update_window(const DeviceContext& context, const ByteSet& bytes,
                     std::vector<cl::Event>& commands);
  struct Queued {
    ByteSet was_on_host;           ///< Bytes that it overwrites, and whose old values the host has.
    bool host_reads_next = false;  ///< Going by what the host did the last time.
    ByteSet halos;                 ///< Those that other devices are expected to read.
  };
  /// The command has been queued.
  [[nodiscard]] Queued note_queued(const DeviceContext& context, const ByteSet& bytes,
                                   QueuedUse use);
  /// It has failed, so the bytes that it `changed` on the device are worthless.
  void undo_queued(const DeviceContext& context, const ByteSet& changed,
                   const ByteSet& was_on_host);
  /// The command with this ticket also downloads `bytes`.
  void note_download(const DeviceContext& context, std::uint64_t ticket, const ByteSet& bytes);
  /// Stores what it has downloaded, unless a later command has replaced that.
  void deliver(const DeviceContext& context, std::uint64_t ticket, const ByteSet& bytes,
               std::span<const Copy> copies);

  // What guides the next launch.

  /// A view is being taken.
  void note_view(Bytes range, bool reads, bool writes);
  /// A balanced launch that writes to the array keeps the result while it runs. Another launch may
  /// be reading other elements meanwhile, which must then be fetched behind the kernels.
  [[nodiscard]] std::shared_ptr<const void> register_writer();
  /// A launch is starting. Returns whether to stream the array rather than keep it on devices.
  [[nodiscard]] bool note_launch(bool reads, bool writes);
  /// The host has copied from it or to it, for a command.
  void note_copy(bool reads);
  [[nodiscard]] Layout layout();
  void set_layout(const Layout& layout);
  /// The device that kept it for the latest launch, if that was one device.
  [[nodiscard]] std::shared_ptr<DeviceContext> latest_device();
  /// A working device on which all of `bytes` are current, in a plain window; or null.
  [[nodiscard]] std::shared_ptr<DeviceContext> holder(const ByteSet& bytes);

 private:
  [[nodiscard]] Replica* replica_on(const DeviceContext& context);
  void make_only_copy(Replica& replica, const ByteSet& bytes, bool through_image);
  void write_back(Replica& replica, const ByteSet& bytes, Traffic* traffic, bool direct);
  void require_on_host(const ByteSet& bytes) const;
  [[nodiscard]] bool current_nowhere(const ByteSet& bytes) const;

  const std::shared_ptr<Host> host_;
  const std::uint64_t bytes_;
  const std::size_t element_bytes_;
  std::shared_ptr<const Pinned> pinned_;
  Pages pages_;
  std::byte* borrowed_ = nullptr;
  ArrayUsers users_;
  std::shared_ptr<DeviceContext> home_context_;
  Window home_;

  std::mutex mutex_;
  ByteSet on_host_;
  std::list<Replica> replicas_;
  const std::shared_ptr<const void> writers_ = std::make_shared<char>();  ///< Shared with each.
  const DeviceContext* latest_context_ = nullptr;
  std::weak_ptr<DeviceContext> first_device_;
  std::atomic<bool> host_is_blank_ = false;
  bool on_several_ = false;  ///< The latest launch used windows on more than one device.
  AccessHistory history_;
  Layout layout_;
};

/// Lends the host `range` of an Array until the result dies, once no command is in the way.
[[nodiscard]] std::shared_ptr<std::byte> begin_view(const std::shared_ptr<ArrayState>& array,
                                                    Bytes range, bool reads, bool writes);

}  // namespace tandem::memory
