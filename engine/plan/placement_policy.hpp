#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "launch/launch.hpp"

namespace tandem::runtime {

/// Whether a device that changes so many `bytes` of the host's memory in place can do without a
/// copy of their old values, given whether it runs `alone` and whether another device
/// `could_take_over`.
[[nodiscard]] bool needs_no_old_values(const platform::Device& device, std::uint64_t bytes,
                                       bool alone, bool could_take_over);

/// Where a device finds an array.
enum class PlacementKind {
  in_place,  ///< In the host's memory.
  staged,    ///< In a copy that is made for the occasion.
  resident,  ///< In its window on an Array, which it keeps.
};

/// What a buffer covers, counted from the binding's first byte.
struct BufferExtent {
  std::int64_t origin = 0;
  std::uint64_t bytes = 0;
  memory::Packing packing;  ///< `origin` is a position under it.
};

/// What a staged copy of these bytes has to cover.
[[nodiscard]] BufferExtent extent_of_copy(const Binding& binding, const memory::ByteSet& bytes,
                                          bool may_pack);

/// Decides where one device finds each array of one launch. It makes no OpenCL call, so the same
/// decision serves `Demand` to forecast and `Placer` to run.
class PlacementPolicy {
 public:
  struct Terms {
    bool in_place = false;  ///< The device may work on the host's memory.
    /// No other device has a part, so what lasts for the launch needs no private copy.
    bool exclusive = false;
    /// No other device can even join or take over.
    bool only_device = false;
    /// Another device could take over, so updates in place need their old values kept.
    bool recoverable = false;
    /// The device has a form of the kernel that takes packed buffers, and needs it.
    bool packs = false;
    /// For each binding, the part of an Array to keep on the device. May be empty.
    std::vector<memory::ByteSet> windows;
  };

  /// Where the device finds some bytes of a binding.
  struct Choice {
    const Binding* binding = nullptr;
    memory::ByteSet bytes;
    PlacementKind kind = PlacementKind::staged;
    bool is_private = false;  ///< The results go to a copy, to be combined with other devices'.
    BufferExtent extent;      ///< If it is in place.
  };

  /// Units that run as one kernel, and where they find their arrays.
  struct Section {
    schedule::Range units;
    std::vector<Choice> choices;
  };

  /// A device that shares memory only in aligned blocks cannot write in place to a block that is
  /// partly someone else's. The units that do so are the piece's `ends`, and run on copies.
  struct PiecePlan {
    Section body;
    std::vector<Section> ends;  ///< They use the body's choice for an array that they do not list.
  };

  /// `context` is null until the device is open, and how it shares memory is then a guess.
  PlacementPolicy(const Launch& launch, const platform::Device& device,
                  const memory::DeviceContext* context, Terms terms);

  [[nodiscard]] const Terms& terms() const { return terms_; }
  /// Whether a choice can depend on where the piece begins and ends.
  [[nodiscard]] bool depends_on_piece() const { return terms_.in_place && !coherent_; }

  /// All of a binding that lasts from piece to piece. A `probe` touches only copies.
  [[nodiscard]] Choice for_launch(const Binding& binding, bool probe) const;
  /// The other bindings, or with `entire` all of them. May call the user's `touches` function.
  [[nodiscard]] PiecePlan for_piece(schedule::Range units, bool entire, bool probe) const;

  /// Whether a marker should stand in for the old values of an output, which the device lacks.
  /// Values that were `lost` with a device have no other way.
  [[nodiscard]] bool marks(const Binding& binding, const memory::ByteSet& lacking, bool lost) const;
  /// Whether the device should compare an array with its old values, and send only the changes.
  [[nodiscard]] bool compares(const Binding& binding, bool is_private) const;
  [[nodiscard]] bool may_pack(const Binding& binding) const {
    return terms_.packs && binding.gap_bytes != 0;
  }
  /// The part of an Array that the device keeps, if any.
  [[nodiscard]] memory::ByteSet window(const Binding& binding) const;

 private:
  [[nodiscard]] Choice choose(const Binding& binding, memory::ByteSet bytes, memory::Bytes owned,
                              bool probe) const;
  [[nodiscard]] bool is_home_of(const Binding& binding) const;
  [[nodiscard]] bool can_share(const Binding& binding) const;
  [[nodiscard]] memory::Bytes owned_with(const Binding& binding, const memory::ByteSet& bytes,
                                         schedule::Range units) const;
  [[nodiscard]] std::optional<BufferExtent> extent_over(const Binding& binding,
                                                        memory::Bytes needed,
                                                        memory::Bytes owned) const;
  void split_off_ends(PiecePlan& plan) const;

  const Launch& launch_;
  const platform::Device& device_;
  const memory::DeviceContext* const context_;
  const Terms terms_;
  const bool coherent_;  ///< See `Context::coherent`.
  const std::uint64_t block_bytes_;
};

}  // namespace tandem::runtime
