#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "plan/launch_key.hpp"
#include "plan/plan.hpp"
#include "plan/widening.hpp"

namespace tandem::runtime {

struct HashOfWords {
  [[nodiscard]] std::size_t operator()(const LaunchKey::Words& words) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : words) hash = 33 * hash + word;
    return static_cast<std::size_t>(hash);
  }
};

template <class Value>
using ByWords = std::unordered_map<LaunchKey::Words, Value, HashOfWords>;

/// What is known of the launches of one kernel in one form: see `LaunchKey`. The balancer measures
/// a sample of them, and those in between repeat its last assignment. Not thread-safe.
class LaunchHistory {
 public:
  /// The assignment that the next launch may repeat, or null if that launch is to be measured.
  [[nodiscard]] const std::shared_ptr<const Assignment>& assignment_to_repeat() const;
  /// The plan of the standing assignment for these scalars, if it has been made.
  [[nodiscard]] const std::shared_ptr<const Plan>* find(const LaunchKey::Words& scalars);
  /// Makes the plan for these very scalars, unless it has been made. See `make_plan`.
  [[nodiscard]] const std::shared_ptr<const Plan>& plan_for(const LaunchKey::Words& scalars,
                                                            const Launch& launch, bool queued);
  [[nodiscard]] Widening& widening() { return widening_; }

  void note_repeat();
  /// A launch has been queued for measuring. A split can be planned only when its launch is called,
  /// so later calls go on repeating one. Those for one device wait to hear the result.
  void note_queued_to_measure();
  /// Makes the next launch a measured one.
  void expire() { repeats_left_ = 0; }
  /// The launches since the last measured one, and the time that they are thought to have taken. It
  /// pays for the balancer's trials, so it is given out once.
  [[nodiscard]] schedule::Repeats take_repeats();
  /// `assignment` is null if the balancer's choice is not yet stable.
  void note_measured(std::shared_ptr<const Assignment> assignment);
  void forget();

 private:
  [[nodiscard]] bool repeats_a_split() const {
    return interval_ > 0 && assignment_->shares.size() > 1;
  }

  std::shared_ptr<const Assignment> assignment_;
  ByWords<std::shared_ptr<const Plan>> plans_;
  Widening widening_;
  std::uint64_t interval_ = 0;  ///< Repeats between two measured launches.
  std::uint64_t repeats_left_ = 0;
  unsigned unstable_in_a_row_ = 0;  ///< Measured launches that gave no assignment.
  schedule::Repeats repeats_;
  double measured_at_ = 0;
};

/// The histories of one kernel. Not thread-safe.
class PlanCache {
 public:
  /// Forgets everything if a device has finished or lost its build since the last call, and returns
  /// the facts by which to describe a launch; or null, if the devices do not agree on them.
  [[nodiscard]] const analysis::KernelFacts* facts(KernelState& kernel);
  /// The same for a routine; null unless it can run as a step.
  [[nodiscard]] const analysis::KernelFacts* facts(KernelState& state, const Routine& routine,
                                                   std::span<const Argument> arguments);
  [[nodiscard]] const std::shared_ptr<LaunchHistory>& history(const LaunchKey::Words& form);

 private:
  std::uint64_t version_ = 0;
  std::uint64_t replans_ = 0;
  std::shared_ptr<const std::vector<Signature>> signatures_;
  std::optional<Signature> of_routine_;
  ByWords<std::shared_ptr<LaunchHistory>> histories_;
};

}  // namespace tandem::runtime
