#pragma once
#include <atomic>
#include <span>
#include <vector>

#include "execute/placer.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// The arrays that one device holds whole, from its first piece of a launch to its last.
class LaunchBuffers {
 public:
  LaunchBuffers(const Launch& launch, memory::DeviceContext& context, memory::Gate& gate,
                memory::Traffic& traffic)
      : launch_(launch), context_(context), gate_(gate), traffic_(traffic) {}

  /// Places and uploads them. Returns whether that copied anything.
  [[nodiscard]] bool load(Placer& placer, bool probe);
  [[nodiscard]] bool loaded() const { return loaded_; }
  [[nodiscard]] std::span<Placement> placements() { return placements_; }
  [[nodiscard]] memory::DeviceContext& context() const { return context_; }

  /// A piece has finished, and left its results here.
  void note_piece();
  [[nodiscard]] bool has_uncollected() const { return uncollected_; }
  /// Brings the results to the host. Only while no piece is in flight.
  [[nodiscard]] memory::Gate::Pass collect();
  /// The device's private version of a binding, once collected; or null.
  [[nodiscard]] const std::byte* result(const Binding& binding) const;
  [[nodiscard]] bool has_private_results() const;

  // These two need an empty gate.

  /// The launch ends early: leaves Arrays as the finished pieces have made them.
  void interrupt();
  /// Undoes the device's part. False if the caller's data is half updated.
  [[nodiscard]] bool roll_back();

 private:
  const Launch& launch_;
  memory::DeviceContext& context_;
  memory::Gate& gate_;
  memory::Traffic& traffic_;
  std::vector<Placement> placements_;
  std::atomic<bool> loaded_ = false;
  std::atomic<bool> uncollected_ = false;
};

}  // namespace tandem::runtime
