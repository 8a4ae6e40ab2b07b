#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "launch/launch.hpp"
#include "memory/chunk.hpp"
#include "memory/copy_pattern.hpp"
#include "memory/device_image.hpp"
#include "plan/assignment.hpp"
#include "plan/placement_policy.hpp"

namespace tandem::runtime {

/// Up to this much travels on the kernels' queue, in order with them. More is worth a queue and a
/// thread of its own.
inline constexpr std::uint64_t small_transfer_bytes = 2 * memory::MiB;

/// Where a step finds one stretch of memory. It names that memory by an argument's position, so it
/// serves every launch whose arguments have the same sizes.
struct Operand {
  std::size_t argument = 0;
  std::uint64_t base = 0;  ///< How far into the stretch that argument starts.
  std::uint64_t size = 0;  ///< Of the stretch.
  memory::ByteSet bytes;   ///< What the step touches.
  PlacementKind kind = PlacementKind::staged;
  BufferExtent extent;  ///< What its buffer has to cover.
  Binding::Role role = Binding::Role::input;
  bool filled = false;  ///< Every byte is written, so the old values are not needed.
  /// In place, and its buffer covers the whole stretch, which no other device uses meanwhile.
  bool is_whole = false;
  /// It is in place because the host rewrote or read its Array between launches. Only a plan's
  /// first step has this set, and checks at each launch that the host still does.
  bool assumes_streaming = false;
  std::optional<memory::ImageLayout> image;
  /// If it is resident and its window may be packed, what that has to cover in place of `extent`.
  memory::ByteSet packed_window;

  /// No more than this travels in a staged transfer. Pixels of three channels gain a fourth.
  [[nodiscard]] std::uint64_t staged_bytes() const {
    return image && image->host ? bytes.total() / image->host->pixel_bytes * image->pixel_bytes
                                : memory::most_staged_bytes(bytes);
  }
  [[nodiscard]] bool written() const { return role >= Binding::Role::output; }
  [[nodiscard]] bool updated() const { return role > Binding::Role::output; }
  [[nodiscard]] bool is_copied_input() const {
    return kind != PlacementKind::in_place && role != Binding::Role::output;
  }
  /// Whether running a failed step again mends what it has written here. On an input that failed to
  /// arrive, it may have written elements that it should have left alone.
  [[nodiscard]] bool can_be_rewritten(bool has_doubtful_input) const {
    return !updated() && (filled || !has_doubtful_input);
  }
  [[nodiscard]] const Memory& memory(std::span<const Argument> arguments) const {
    return std::get<Memory>(arguments[argument]);
  }
  /// The stretch's first byte.
  [[nodiscard]] std::byte* host(std::span<const Argument> arguments) const {
    return memory::first_byte(memory(arguments)) - base;
  }
  /// Empty for a host range.
  [[nodiscard]] memory::ArrayPart array(std::span<const Argument> arguments) const {
    return {memory(arguments).array.get(), host(arguments)};
  }
};

/// One kernel, routine or copy on one device, with every decision made.
struct Step {
  /// Where the element 0 of an array argument is.
  struct Pointer {
    std::optional<std::size_t> operand;  ///< Empty if the step touches none of the array.
    std::int64_t zero = 0;               ///< From the operand's first byte.
  };

  std::size_t device = 0;
  std::shared_ptr<memory::DeviceContext> context;
  std::vector<Operand> operands;  ///< For a copy, its source and then its target.
  double seconds = 0;             ///< Expected.
  bool stages = false;            ///< Some operand is staged, so the host has a hand in it.
  bool downloads = false;         ///< A staged operand is written.
  /// Its staged operands travel on queues and threads of their own, beside other steps' kernels.
  bool overlaps_transfers = false;
  bool uploads = false;   ///< The device needs the values of a staged operand.
  bool in_place = false;  ///< Some operand is.
  bool is_split = false;  ///< Other devices run other steps of its launch.
  /// For a copy that has one. A fill's only operand is its target.
  const memory::CopyPattern* pattern = nullptr;

  [[nodiscard]] bool is_copy() const { return !build; }

  // The rest is for a launch.
  Build* build = nullptr;
  BuiltKernel* kernel = nullptr;         ///< Null for a routine.
  BuiltKernel* packed_kernel = nullptr;  ///< Its form for packed buffers, if it may be given any.
  Piece box;
  /// It leaves most of a GPU idle, and shares nothing with other kernels but its operands.
  bool is_narrow = false;
  std::vector<Pointer> pointers;  ///< By argument.
};

/// A launch as steps that can be enqueued without waiting for anything to be measured.
struct Plan {
  std::shared_ptr<const Assignment> assignment;
  Shape shape;
  std::vector<Step> steps;
  /// A step changes memory that it has no copy of, and a balanced run could survive its failure.
  bool updates_in_place = false;
};

/// Turns the assignment's shares into steps. Null if the launch needs something that only a
/// balanced run does: private copies, markers, or streaming. It is `queued` unless its caller
/// waits.
[[nodiscard]] std::shared_ptr<const Plan> make_plan(const Launch& launch,
                                                    std::shared_ptr<const Assignment> assignment,
                                                    bool queued);

/// The same for an assignment of one device, with a step for each of these bands. Host ranges of
/// any size can then be staged.
[[nodiscard]] std::shared_ptr<const Plan> make_banded_plan(
    const Launch& launch, std::shared_ptr<const Assignment> assignment,
    std::span<const schedule::Range> pieces);

/// Copies `bytes` of the first of two arguments to the second, on the device that has the source or
/// that will want the target. Empty if the host should do it.
[[nodiscard]] std::optional<Step> plan_copy(const Machine& machine, const Memory& from,
                                            const Memory& to, memory::Bytes bytes);
/// The same for a pattern, which a device carries out only within its own memory.
[[nodiscard]] std::optional<Step> plan_copy(const Machine& machine, const Memory& from,
                                            const Memory& to, const memory::CopyPattern& pattern);

}  // namespace tandem::runtime
