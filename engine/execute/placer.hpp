#pragma once
#include <memory>
#include <vector>

#include "execute/launch.hpp"
#include "execute/placement.hpp"

namespace tandem::execute {

/// Chooses where one device finds each array of one launch. Not thread-safe, and each call needs a
/// pass from the device's gate. Throws OutOfMemory or cl::Error.
class Placer {
 public:
  struct Terms {
    bool in_place = false;  ///< The device may work on the host's memory.
    /// No other device has a part, so what lasts for the launch needs no private copy.
    bool exclusive = false;
    /// Another device could take over, so updates in place need their old values kept.
    bool recoverable = false;
    /// For each binding, the part of an Array to keep on the device. May be empty.
    std::vector<memory::Bytes> windows;
  };

  Placer(const Launch& launch, std::shared_ptr<memory::Link> link, Terms terms);

  /// All of a binding that lasts from piece to piece. A `probe` touches only copies.
  [[nodiscard]] Placement for_launch(const Binding& binding, bool probe);
  /// With `may_mark`, an output is expected to be written in full.
  [[nodiscard]] Placement for_piece(const Binding& binding, memory::ByteSet bytes, bool probe,
                                    bool may_mark);

 private:
  [[nodiscard]] Placement privately(const Binding& binding, bool probe);
  /// `lost` is what `rewrites_lost` says of the bytes.
  [[nodiscard]] Placement shared(const Binding& binding, memory::ByteSet bytes, bool probe,
                                 bool lost);
  [[nodiscard]] Placement staged(const Binding& binding, memory::ByteSet bytes);
  [[nodiscard]] const memory::Window* window_over(const Binding& binding, memory::Bytes needed);

  const Launch& launch_;
  const std::shared_ptr<memory::Link> link_;
  const Terms terms_;
  std::vector<memory::Window> windows_;
};

}  // namespace tandem::execute
