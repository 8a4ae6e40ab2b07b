#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "launch/binding.hpp"
#include "launch/image.hpp"
#include "memory/old_values.hpp"
#include "plan/placement_policy.hpp"

namespace tandem::runtime {

/// A buffer that is the host's memory, or a null one if the driver refuses.
[[nodiscard]] cl::Buffer wrap_host_memory(const memory::DeviceContext& context, std::byte* first,
                                          std::uint64_t bytes, bool writable);

/// Where a device finds part of a binding. All but the accessors need a pass from its gate.
class Placement {
 public:
  using Kind = PlacementKind;

  /// The device works on the host's memory. If its driver refuses, `prepare` stages it instead.
  [[nodiscard]] static Placement in_place(memory::DeviceContext& context, const Binding& binding,
                                          memory::ByteSet bytes, BufferExtent extent,
                                          bool may_pack);
  /// The device gets a copy. Throws OutOfMemory.
  [[nodiscard]] static Placement staged(memory::DeviceContext& context, const Binding& binding,
                                        memory::ByteSet bytes, bool may_pack);
  /// The device uses, and keeps, its window on an Array.
  [[nodiscard]] static Placement resident(memory::DeviceContext& context, const Binding& binding,
                                          memory::ByteSet bytes, const memory::Window& window);

  [[nodiscard]] const Binding& binding() const { return *binding_; }
  [[nodiscard]] bool is_in_place() const { return kind_ == Kind::in_place; }
  [[nodiscard]] bool is_resident() const { return kind_ == Kind::resident; }
  /// An Array is being uploaded to stay on the device. Later launches would move only its halo.
  [[nodiscard]] bool is_moving_in() const {
    return is_resident() && lacking_.total() > bytes_.total() / 4;
  }
  /// Its device may have pixels that only an image holds, which cannot leave past a hung command.
  [[nodiscard]] bool holds_pixels() const {
    return is_resident() && (binding_->is_image() || !window_copies_.empty());
  }
  [[nodiscard]] const memory::ByteSet& bytes() const { return bytes_; }
  /// Those of them that the device does not have before the piece.
  [[nodiscard]] const memory::ByteSet& lacking() const { return lacking_; }
  /// Only after `prepare`, if it is in place.
  [[nodiscard]] const cl::Buffer& buffer() const {
    return allocation_ ? allocation_->buffer : wrapper_;
  }
  /// The position in the binding of the buffer's first byte.
  [[nodiscard]] std::int64_t origin() const { return origin_; }
  [[nodiscard]] const memory::Packing& packing() const { return packing_; }
  /// Only after `enqueue_setup`.
  [[nodiscard]] const memory::DeviceImage* image() const { return image_.get(); }

  // Choices, made before `prepare`.

  /// Results go to `result()`, to be combined with other devices'.
  void make_private();
  /// Plants a marker rather than upload an output, if the device can build its kernels.
  void try_marker() { marked_ = context_->marker.prepare(); }
  /// The old values of an output are not needed at all.
  void assume_filled() { filled_ = true; }
  /// No download goes straight into a pinned Array, so that the device can be abandoned.
  void isolate() { isolated_ = true; }
  /// Keeps the old values of an update in place, for `roll_back`.
  void keep_old_values() { keeps_old_values_ = true; }
  /// Downloads only what changes, if it is staged with its old values and the device has room.
  void try_comparing();

  /// The parts of the buffer that hold a marker.
  [[nodiscard]] memory::ByteSet marked_bytes() const {
    return marked_ ? packing_.offsets(lacking_, origin_) : memory::ByteSet();
  }
  [[nodiscard]] bool marked() const { return marked_; }
  [[nodiscard]] const std::byte* result() const { return private_copy_.get(); }

  // A piece's life, in order.

  /// Makes the old values current on the host, and lists those that the device lacks.
  void prepare(std::vector<memory::Transfer>& uploads, memory::Traffic& traffic);
  /// Enqueues what comes between the uploads and the kernel: the copies that fill an Array's image,
  /// or that keep old values to compare with.
  void enqueue_setup(memory::TransferBatch& batch);
  /// A kernel has been enqueued on it. Returns whether the device now has the only copy of data
  /// that the kernel is changing.
  bool started();
  /// Brings the results of a kernel in place to the host's memory.
  void synchronise() const;
  /// Releases a buffer over the host's memory, which the host may not change until then.
  void unwrap() { wrapper_ = {}; }
  /// If it compares, waits for the kernels and finds what they have changed.
  void find_changes(memory::TransferBatch& batch);
  void add_downloads(std::vector<memory::Transfer>& downloads) const;
  /// Records that the data is where the piece has put it.
  void commit();

  /// The marker survived, so the piece will run again: records what is final nonetheless.
  void commit_unmarked();
  /// After a failure, makes the caller's data fit for another device. False if it cannot.
  [[nodiscard]] bool roll_back();

 private:
  Placement(Kind kind, memory::DeviceContext& context, const Binding& binding,
            memory::ByteSet bytes);
  void allocate_copy();
  void make_host_current(memory::Traffic& traffic);
  void wrap();
  [[nodiscard]] bool starts_from_identity() const;
  [[nodiscard]] std::vector<memory::Copy> copies_to_snapshot() const;
  [[nodiscard]] memory::Transfer transfer(std::byte* host, memory::ByteSet bytes) const;

  Kind kind_;
  memory::DeviceContext* context_;
  const Binding* binding_;
  memory::ByteSet bytes_;
  memory::ByteSet lacking_;
  memory::ByteSet unchanged_;  ///< Found so by comparing.
  std::int64_t origin_ = 0;
  memory::Packing packing_;
  std::optional<memory::OldValues> old_values_;
  std::shared_ptr<const memory::Allocation> allocation_;
  std::shared_ptr<const memory::DeviceImage> image_;
  std::vector<cl::Event>
      window_copies_;  ///< Out of an image. No kernel starts unless they succeed.
  memory::Host::Scratch private_copy_;
  memory::Host::Scratch snapshot_;
  std::uint64_t wrapper_bytes_ = 0;
  cl::Buffer wrapper_;  ///< After `private_copy_`, which must outlive it.
  bool may_pack_ = false;
  bool keeps_old_values_ = false;
  bool isolated_ = false;
  bool marked_ = false;
  bool filled_ = false;
  bool started_ = false;
};

}  // namespace tandem::runtime
