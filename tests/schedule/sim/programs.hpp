#pragma once
#include "schedule/sim/machine.hpp"

namespace tandem::sim {

/// The balancer's constants were tuned on lower seeds only.
inline constexpr std::uint64_t first_held_out_seed = 1'000'000;

/// Kernels that run one after another, as a time step or a frame, again and again.
struct Program {
  Machine machine;
  std::vector<Work> kernels;
};

/// A workstation, a laptop or two cards, with the delays of real drivers, and one to three kernels
/// that take from 20 us to 0.1 s. Each may be far slower on a device than its specifications say.
[[nodiscard]] Program make_program(std::uint64_t seed);

/// A program's steps against those of the best device, in an engine that has only that device.
struct Steps {
  double warm = 0;   ///< The median of steps 101 to 140, less 10 us for each kernel, over its own.
  double total = 0;  ///< Steps 2 to 100 in all, over its own.
  double worst =
      0;  ///< The longest of them over twice its median plus 1 ms, with no random delays.
};

[[nodiscard]] Steps run_program(const Program& program, std::uint64_t seed);

}  // namespace tandem::sim
