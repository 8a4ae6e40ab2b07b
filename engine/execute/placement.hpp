#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "execute/binding.hpp"
#include "execute/image.hpp"
#include "memory/courier.hpp"

namespace tandem::execute {

/// Where a device finds part of a binding. All but the accessors need a pass from its gate.
class Placement {
 public:
  /// The device works on the host's memory. Empty if the address does not allow that.
  [[nodiscard]] static std::optional<Placement> in_place(memory::Link& link, const Binding& binding,
                                                         const memory::ByteSet& bytes);
  /// The device works on a private copy in the host's memory, which is then its `result()`.
  [[nodiscard]] static Placement in_private_place(memory::Link& link, const Binding& binding);
  /// The device gets a copy. Throws OutOfMemory.
  [[nodiscard]] static Placement staged(memory::Link& link, const Binding& binding,
                                        memory::ByteSet bytes);
  /// The device uses, and keeps, its window on an Array.
  [[nodiscard]] static Placement resident(memory::Link& link, const Binding& binding,
                                          memory::ByteSet bytes, const memory::Window& window);

  [[nodiscard]] const Binding& binding() const { return *binding_; }
  [[nodiscard]] bool is_in_place() const { return kind_ == Kind::in_place; }
  [[nodiscard]] bool is_resident() const { return kind_ == Kind::resident; }
  /// An Array is coming to stay, which is paid once. Only a halo's worth of it would recur.
  [[nodiscard]] bool is_moving_in() const {
    return is_resident() && lacking_.total() > bytes_.total() / 4;
  }
  [[nodiscard]] const memory::ByteSet& bytes() const { return bytes_; }
  [[nodiscard]] const cl::Buffer& buffer() const {
    return allocation_ ? allocation_->buffer : wrapper_;
  }
  /// The byte of the binding that the buffer's first byte stands for.
  [[nodiscard]] std::int64_t origin() const { return origin_; }
  [[nodiscard]] const DeviceImage* image() const { return image_.get(); }
  void add_image(const Parameter& parameter);

  // Choices, made before `prepare`.

  /// Results go to `result()`, to be combined with other devices'.
  void make_private();
  /// Plants a marker rather than upload an output, if it lacks at least `min_bytes`.
  void try_marker(std::uint64_t min_bytes);
  /// The old values of an output are not needed at all.
  void assume_filled() { filled_ = true; }
  /// Keeps the old values of an update in place, for `roll_back`.
  void keep_old_values() { keeps_old_values_ = true; }

  /// The parts of the buffer that hold a marker.
  [[nodiscard]] std::vector<memory::Bytes> marked_ranges() const;
  [[nodiscard]] bool marked() const { return marked_; }
  [[nodiscard]] const std::byte* result() const { return private_copy_.get(); }

  // A piece's life, in order.

  /// Makes the old values current on the host, and lists those that the device lacks.
  void prepare(std::vector<memory::Transfer>& uploads, memory::Traffic& traffic);
  /// A kernel has been enqueued on it. Returns whether the device now has the only copy of data
  /// that the kernel is changing.
  bool started();
  /// Brings a shared-memory device's caches up to date, after its kernel.
  void synchronise() const;
  void add_downloads(std::vector<memory::Transfer>& downloads) const;
  /// Records that the data is where the piece has put it.
  void commit();

  /// The marker survived, so the piece will run again: records what is final nonetheless.
  void commit_unmarked();
  /// After a failure, makes the caller's data fit for another device. False if it cannot.
  [[nodiscard]] bool roll_back();

 private:
  enum class Kind { in_place, staged, resident };

  Placement(Kind kind, memory::Link& link, const Binding& binding, memory::ByteSet bytes);
  [[nodiscard]] std::vector<memory::Copy> copies_to_snapshot() const;

  Kind kind_;
  memory::Link* link_;
  const Binding* binding_;
  memory::ByteSet bytes_;
  memory::ByteSet lacking_;  ///< On the device, before the piece.
  std::int64_t origin_ = 0;
  std::shared_ptr<const memory::Allocation> allocation_;
  cl::Buffer wrapper_;
  std::unique_ptr<DeviceImage> image_;
  memory::Host::Scratch private_copy_;
  memory::Host::Scratch snapshot_;
  bool keeps_old_values_ = false;
  bool marked_ = false;
  bool filled_ = false;
  bool started_ = false;
};

}  // namespace tandem::execute
