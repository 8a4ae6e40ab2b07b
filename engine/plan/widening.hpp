#pragma once
#include <memory>
#include <vector>

#include "analysis/evaluator.hpp"
#include "plan/launch_key.hpp"
#include "plan/plan.hpp"

namespace tandem::runtime {

/// The plans of one form of launch that each serve a range of scalars.
///
/// A frame's number or a loop's counter is new in every launch, so a plan for its very value is
/// never used again. The launch is therefore planned once more, with each scalar that has changed
/// *widened*: first to any value, and then to those that the next launches would have. That plan is
/// kept if it is as safe as the exact one, and moves no more. Not thread-safe.
class Widening {
 public:
  /// Ranges that include a launch's own scalars.
  struct Proposal {
    std::vector<analysis::ScalarRange> ranges;  ///< Empty if nothing is worth a try.
    LaunchKey::Words low;                       ///< The same, as bounds on `LaunchKey::scalars`.
    LaunchKey::Words high;
  };

  /// A plan that serves these scalars, or null. The next proposal starts from them.
  [[nodiscard]] const std::shared_ptr<const Plan>* find(const LaunchKey::Words& scalars);
  /// For the launch that `find` last failed for.
  [[nodiscard]] Proposal propose(const LaunchKey& key, std::span<const Parameter> parameters,
                                 std::span<const Argument> arguments);
  /// Keeps `wide`, which was planned for the proposal, if it can stand in for `exact`. Either is
  /// null if it could not be made.
  void judge(Proposal proposal, const Plan* exact, std::shared_ptr<const Plan> wide);
  void drop_plans() { kept_.clear(); }

 private:
  struct Kept {
    Proposal scalars;
    std::shared_ptr<const Plan> plan;
  };

  std::vector<Kept> kept_;  ///< The latest comes first.
  LaunchKey::Words latest_;
  LaunchKey::Words before_;
  std::int64_t launches_ = 0;  ///< That the next proposal is to cover. Zero stands for all.
  unsigned pause_ = 0;         ///< The launches to let pass after even the least has failed,
  unsigned last_pause_ = 0;    ///< which are more each time.
};

}  // namespace tandem::runtime
