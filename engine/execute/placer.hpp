#pragma once
#include <memory>
#include <vector>

#include "execute/placement.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// Carries out the placement policy for one device and one launch. Not thread-safe, and each call
/// needs a pass from the device's gate. Throws OutOfMemory or cl::Error.
class Placer {
 public:
  using Terms = PlacementPolicy::Terms;

  Placer(const Launch& launch, std::shared_ptr<memory::DeviceContext> context, Terms terms);

  [[nodiscard]] const PlacementPolicy& policy() const { return policy_; }

  /// All of a binding that lasts from piece to piece. A `probe` touches only copies.
  [[nodiscard]] Placement for_launch(const Binding& binding, bool probe);
  /// With `may_mark`, an output is expected to be written in full.
  [[nodiscard]] Placement for_piece(PlacementPolicy::Choice choice, bool may_mark);

 private:
  /// `lost` is what `rewrites_lost` says of the bytes.
  [[nodiscard]] Placement place(PlacementPolicy::Choice choice, bool lost);
  [[nodiscard]] const memory::Window* window_over(const Binding& binding,
                                                  const memory::ByteSet& needed);

  const Launch& launch_;
  const std::shared_ptr<memory::DeviceContext> context_;
  const PlacementPolicy policy_;
  std::vector<memory::Window> windows_;
};

}  // namespace tandem::runtime
