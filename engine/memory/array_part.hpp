#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "memory/array_state.hpp"
#include "tandem/argument.hpp"

namespace tandem::memory {

/// An argument's first byte on the host. For an Array, that byte may be stale.
[[nodiscard]] inline std::byte* first_byte(const Memory& memory) {
  return memory.data || !memory.array ? memory.data : memory.array->data();
}

[[nodiscard]] inline Bytes addresses_of(const Memory& memory) {
  return addresses_of(first_byte(memory), {0, memory.bytes});
}

/// An Array as seen from one of its bytes. The methods are those of `ArrayState`, with bytes
/// counted from there. It is false for a host range, and then none of them may be called.
class ArrayPart {
 public:
  ArrayPart() = default;
  ArrayPart(ArrayState* array, const std::byte* first)
      : array_(array), offset_(array ? first - array->data() : 0) {}

  explicit operator bool() const { return array_ != nullptr; }
  [[nodiscard]] ArrayState& whole() const { return *array_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }

  void fetch(const ByteSet& bytes, Traffic* traffic) const { array_->fetch(in(bytes), traffic); }
  void reclaim(const ByteSet& bytes, bool replaced, Traffic* traffic) const {
    array_->reclaim(in(bytes), replaced, traffic);
  }
  void discard(const ByteSet& bytes) const { array_->discard(in(bytes)); }
  void written_on_host(const ByteSet& bytes) const { array_->written_on_host(in(bytes)); }
  [[nodiscard]] bool is_on_host(const ByteSet& bytes) const {
    return array_->is_on_host(in(bytes));
  }
  [[nodiscard]] bool any_lost(const ByteSet& bytes) const { return array_->any_lost(in(bytes)); }

  /// A window that covers `bytes`, of a part that is `part_bytes` long. Throws OutOfMemory.
  [[nodiscard]] Window reside(const std::shared_ptr<DeviceContext>& context, const ByteSet& bytes,
                              std::uint64_t part_bytes, bool takes_packed) const {
    const ByteSet needed = in(bytes);
    const Bytes hull = needed.hull();
    // A little room to spare lets the boundary between devices move without a new window.
    const std::uint64_t spare = needed.total() / 32;
    const Packing packing = takes_packed ? Packing::tightest_for(needed, 2 * spare) : Packing();
    const auto margin =
        static_cast<std::int64_t>(packing ? spare / divide_up(hull.size(), packing.period) : spare);
    Window wanted{.origin = packing.position(hull.begin) - margin,
                  .end = packing.position(hull.end - 1) + 1 + margin,
                  .packing = packing};
    const auto size = static_cast<std::int64_t>(array_->size());
    if (!packing)
      wanted = {{}, std::max<std::int64_t>(wanted.origin, 0), std::min(wanted.end, size)};
    // The next launch is likely to use another part, which should not replace this one.
    if (part_bytes < array_->size() && context->memory.has_room_for(array_->size()))
      wanted = {.end = size};
    return out(array_->reside(context, needed, takes_packed, std::move(wanted)));
  }
  [[nodiscard]] std::optional<Window> home_on(const DeviceContext& context) const {
    const Window* const home = array_->home_on(context);
    return home ? std::optional(out(*home)) : std::nullopt;
  }
  [[nodiscard]] ByteSet lacking(const DeviceContext& context, const ByteSet& bytes, bool as_image,
                                std::vector<cl::Event>& copies) const {
    return array_->lacking(context, in(bytes), as_image, copies).shifted(-offset_);
  }
  void uploaded(const DeviceContext& context, const ByteSet& bytes, bool as_image) const {
    array_->uploaded(context, in(bytes), as_image);
  }
  [[nodiscard]] Replica::ImageUse use_as_image(const DeviceContext& context,
                                               const ImageLayout& layout, const ByteSet& needed,
                                               const ByteSet& uploaded) const {
    return array_->use_as_image(context, Bytes{0, layout.bytes()}.shifted(offset_), layout,
                                in(needed), in(uploaded));
  }
  [[nodiscard]] bool begin_write(const DeviceContext& context, const ByteSet& bytes) const {
    return array_->begin_write(context, in(bytes));
  }
  void written_on(const DeviceContext& context, const ByteSet& bytes, bool through_image) const {
    array_->written_on(context, in(bytes), through_image);
  }
  [[nodiscard]] Presence look_up(const DeviceContext& context, const ByteSet& bytes,
                                 QueuedUse use) const {
    if (offset_ == 0) return array_->look_up(context, bytes, use);
    Presence presence = array_->look_up(context, in(bytes), use);
    presence.window = out(std::move(presence.window));
    presence.lacking = presence.lacking.shifted(-offset_);
    presence.image_origin -= offset_;
    return presence;
  }
  [[nodiscard]] std::shared_ptr<DeviceContext> holder(const ByteSet& bytes) const {
    return array_->holder(in(bytes));
  }

  /// The same bytes, counted from the start of the whole Array.
  [[nodiscard]] ByteSet in(const ByteSet& bytes) const { return bytes.shifted(offset_); }

 private:
  [[nodiscard]] Window out(Window window) const {
    window.origin -= offset_;
    window.end -= offset_;
    window.packing = window.packing.seen_from(offset_);
    return window;
  }

  ArrayState* array_ = nullptr;
  std::int64_t offset_ = 0;
};

}  // namespace tandem::memory
