#pragma once
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/habits.hpp"
#include "memory/link.hpp"
#include "memory/loans.hpp"
#include "memory/traffic.hpp"
#include "schedule/job.hpp"

namespace tandem::memory {

/// A device's buffer for part of an Array. It is not evicted while a copy of this exists.
struct Window {
  std::shared_ptr<const Allocation> allocation;
  Bytes extent;
};

/// How the last launch shared its grid out, and so where the Array's parts lie.
struct Layout {
  std::vector<schedule::Range> shares;  ///< One per device; none if the data is on the host.
  std::uint64_t units = 0;
  double time = 0;
};

/// Knows which bytes of an Array are current on the host and on each device. Bytes that are current
/// nowhere were lost with a device, and reading them is a DeviceError. Thread-safe.
class ArrayState : public Tenant, public std::enable_shared_from_this<ArrayState> {
 public:
  /// Zeroed. Pinned in the context of `pin_with`, if that is given and there is room.
  ArrayState(std::shared_ptr<Host> host, const Link* pin_with, std::uint64_t bytes,
             std::size_t element_bytes);
  /// Its contents are those of the caller's buffer, which it never gives up.
  ArrayState(const std::shared_ptr<Link>& link, const cl::Buffer& home, std::uint64_t bytes,
             std::size_t element_bytes);
  ArrayState(const ArrayState&) = delete;
  ArrayState& operator=(const ArrayState&) = delete;
  ~ArrayState() override;

  [[nodiscard]] std::byte* data() const { return pinned_ ? pinned_->data() : pages_.get(); }
  /// The host's copy, if this device can reach it without staging.
  [[nodiscard]] std::shared_ptr<const Pinned> pinned_for(const Link& link) const;
  [[nodiscard]] Loans& loans() { return loans_; }

  // The host's copy, on which devices that share its memory work too.

  /// Makes `bytes` current on the host.
  void fetch(const ByteSet& bytes, Traffic* traffic);
  /// The same, ahead of a write on the host: the devices' copies are dropped. Lost bytes are
  /// tolerated if they are about to be `replaced`.
  void reclaim(const ByteSet& bytes, bool replaced, Traffic* traffic);
  /// Ahead of a write on the host that is sure to replace `bytes`: drops the devices' copies.
  void discard(const ByteSet& bytes);
  /// Only the host's copy of `bytes` is current from now on.
  void written_on_host(const ByteSet& bytes);
  [[nodiscard]] bool any_lost(const ByteSet& bytes);

  // The devices' copies.

  /// A window on the device that covers `needed`; `extent` if it is new. Throws OutOfMemory.
  [[nodiscard]] Window reside(const std::shared_ptr<Link>& link, Bytes needed, Bytes extent);
  /// Those of `bytes` that are not current on the device.
  [[nodiscard]] ByteSet lacking(const Link& link, const ByteSet& bytes);
  /// The device's copy of `bytes` is current too.
  void uploaded(const Link& link, const ByteSet& bytes);
  /// A kernel is changing the device's copy of `bytes`, which is worthless until `written_on`.
  /// Returns whether that leaves some of them current nowhere.
  bool unsettle(const Link& link, const ByteSet& bytes);
  /// Only the device's copy of `bytes` is current from now on.
  void written_on(const Link& link, const ByteSet& bytes);
  void evict(const DeviceMemory& memory) override;
  /// The caller's own buffer, if it is on this device.
  [[nodiscard]] const Window* home_on(const Link& link) const {
    return home_link_.get() == &link ? &home_ : nullptr;
  }
  [[nodiscard]] bool adopted() const { return home_link_ != nullptr; }
  /// Makes the caller's buffer, if there is one, the only current copy.
  void settle();

  // What guides the next launch.

  /// A view is being taken.
  void note_view(Bytes range, bool reads, bool writes);
  /// A launch is starting. Returns whether to stream the array rather than keep it on devices.
  [[nodiscard]] bool note_launch(bool reads, bool writes);
  [[nodiscard]] Layout layout();
  void set_layout(const Layout& layout);

 private:
  struct Replica {
    std::shared_ptr<Link> link;
    Window window;
    ByteSet current;
  };

  [[nodiscard]] Replica* replica_on(const Link& link);
  void write_back(Replica& replica, const ByteSet& bytes, Traffic* traffic = nullptr);
  void require_on_host(const ByteSet& bytes) const;
  [[nodiscard]] bool current_nowhere(const ByteSet& bytes) const;

  const std::shared_ptr<Host> host_;
  const std::uint64_t bytes_;
  const std::size_t element_bytes_;
  std::shared_ptr<const Pinned> pinned_;
  Pages pages_;
  Loans loans_;
  std::shared_ptr<Link> home_link_;
  Window home_;

  std::mutex mutex_;
  ByteSet on_host_;
  std::list<Replica> replicas_;
  bool being_written_ = false;  ///< By the latest launch.
  Habits habits_;
  Layout layout_;
};

}  // namespace tandem::memory
