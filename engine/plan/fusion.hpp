#pragma once
#include <atomic>
#include <memory>
#include <vector>

#include "plan/plan_cache.hpp"
#include "plan/sequence.hpp"
#include "schedule/estimate.hpp"

namespace tandem::runtime {

/// How long the launches of one form take, going by those that the balancer has measured.
class LaunchCost {
 public:
  void update(const LaunchHistory* history);
  [[nodiscard]] const schedule::Estimate& seconds() const { return seconds_; }
  /// A guess at what its device spends on starting so many launches and on moving so many bytes.
  [[nodiscard]] double overhead_seconds(std::size_t launches, std::uint64_t bytes) const;

 private:
  schedule::Estimate seconds_;
  double measured_at_ = 0;
  DeviceKind kind_ = DeviceKind::cpu;
  unsigned compute_units_ = 1;
};

/// A sequence as one kernel.
struct Fusion {
  enum class State { building, ready, failed };

  explicit Fusion(Sequence of_sequence) : sequence(std::move(of_sequence)) {}

  /// Writes the kernel, and builds it on each device that has the members. It takes about a second
  /// unless the disk cache has it, and ends by setting `state`.
  void build() noexcept;

  const Sequence sequence;
  std::atomic<State> state = State::building;

  // These are set once it is ready.
  std::shared_ptr<KernelState> kernel;
  std::vector<Argument> numbers;  ///< Its last arguments.
  /// For each member, its name and the sentence that its report gains.
  std::vector<std::shared_ptr<const Report>> outlines;

  // The command queue's lock guards these.
  LaunchCost cost;
  bool follows_plan = false;  ///< Its latest launch did, and so was not a balanced run.
};

}  // namespace tandem::runtime
