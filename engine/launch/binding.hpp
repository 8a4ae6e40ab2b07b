#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "launch/shape.hpp"
#include "memory/array_part.hpp"
#include "program/signature.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// One stretch of the caller's memory that a launch uses. Arguments that overlap share one, and so
/// behave as one buffer.
struct Binding {
  /// What becomes of what the kernel writes.
  enum class Role {
    input,    ///< It writes nothing.
    scratch,  ///< An `in` that it may write: always a copy, and then discarded.
    output,   ///< Its old values are not read, so writing it twice does no harm.
    update,
    reduced,
    appended,
  };

  /// One argument's view of it.
  struct Use {
    std::size_t index = 0;
    const Memory* memory = nullptr;
    std::uint64_t base = 0;  ///< Where the argument starts, in bytes.
    std::size_t element_bytes = 1;

    /// Where the kernel's element 0 would be: before `base` if the argument is a slice.
    [[nodiscard]] std::int64_t zero() const {
      return static_cast<std::int64_t>(base - memory->bytes_before);
    }
    /// The part of the kernel's array that the argument holds: all, unless it is a slice.
    [[nodiscard]] memory::Bytes held() const {
      return {memory->bytes_before, memory->bytes_before + memory->bytes};
    }
  };

  std::byte* host = nullptr;
  std::uint64_t bytes = 0;
  memory::ArrayPart array;
  std::vector<Use> uses;    ///< The most strictly aligned first.
  memory::ByteSet touched;  ///< By the whole launch.
  std::size_t alignment = 1;
  std::size_t store_unit = 1;  ///< See `analysis::Usage`.
  Role role = Role::input;
  Scalar scalar = Scalar::none;  ///< In which a reduced array is combined.
  /// Each piece needs only its footprint, and pieces write disjoint parts.
  bool sliced = false;
  std::uint64_t plane_end = memory::unbounded;  ///< See `end_of_plane`.
  /// The most that one unit spans of it, and how much of that a packed buffer leaves out. They are
  /// zero unless the launch's arrays take much of some device: see `measure_spans`.
  std::uint64_t unit_span = 0;
  std::uint64_t gap_bytes = 0;
  bool constant = false;
  /// A device never uses the host's memory or an Array's window for it.
  bool always_copied = false;
  /// An output that is only stored to, in whole words: a marker can stand in for its old values.
  bool markable = false;
  /// An output that is not read, and of which each piece is sure to write its whole footprint; or,
  /// if it is not sliced, all pieces together.
  bool filled = false;
  /// An Array that a kernel can use where it lies in a window.
  bool can_stay = false;
  /// An Array that should stay on the devices. Set just before the launch runs.
  bool stays = false;
  /// An Array that should not stay, because the host is expected to rewrite or to read it next.
  bool streams = false;

  [[nodiscard]] const Memory& memory() const { return *uses.front().memory; }
  [[nodiscard]] bool is_image() const { return memory().shape.has_value(); }
  /// The caller gets something back.
  [[nodiscard]] bool written() const { return role >= Role::output; }
  /// Running a piece twice on the same memory would give another result.
  [[nodiscard]] bool updated() const { return role > Role::output; }
  [[nodiscard]] bool combined() const { return role >= Role::reduced; }
  [[nodiscard]] memory::Bytes whole() const { return {0, bytes}; }
  /// An Array whose parts end up on the devices that work on them.
  [[nodiscard]] bool follows_shares() const {
    return stays && (sliced || (written() && !combined()));
  }
  /// Null unless it is an Array that the device can copy without staging.
  [[nodiscard]] std::shared_ptr<const memory::Pinned> pinned_for(
      const memory::DeviceContext& context) const;
  /// Of an appended list.
  [[nodiscard]] std::uint64_t slot_bytes() const {
    return memory::times(memory().reach.step, uses.front().element_bytes);
  }
  /// Up to the list's capacity.
  [[nodiscard]] std::uint64_t bytes_of_slots(std::uint64_t slots) const {
    return std::min(bytes, memory::times(slots, slot_bytes()));
  }
  /// What a piece touches of the array that the kernel sees through one argument, counted from that
  /// array's start and without an image's padding. May call the user's `touches` function.
  [[nodiscard]] memory::ByteSet reached(const Use& use, const Shape& shape,
                                        const Piece& piece) const;
  /// What a piece touches. May call the user's `touches` function.
  [[nodiscard]] memory::ByteSet footprint(const Shape& shape, const Piece& piece) const;
};

/// Groups the array arguments, which have been checked. Empty ones become null buffers, and get
/// none. The result points into `arguments`. Throws ArgumentError.
[[nodiscard]] std::vector<Binding> bind_arrays(const Signature& signature,
                                               std::span<const Argument> arguments,
                                               bool lenient = false);

}  // namespace tandem::runtime
