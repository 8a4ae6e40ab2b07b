#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "schedule/estimate.hpp"

namespace tandem::schedule {

/// Finds the fastest of some work-group shapes for one kernel, grid and device. Shapes are known by
/// number, and the first is the one to begin with.
///
/// Now and then a *round* of consecutive launches is timed, in the best shape so far and in each
/// that may yet be better. Rounds are paid for from a small part of the kernel's own time.
class GroupTuner {
 public:
  struct Terms {
    std::size_t shapes = 1;
    double compile_seconds = 0;  ///< What the first launch in a shape costs.
    /// The source suggests that another shape is far faster, so first trials may cost more.
    bool expects_gain = false;
  };

  /// What tells whether two launches do the same work.
  struct Work {
    std::uint64_t items = 0;
    std::uint64_t scalars = 0;  ///< A hash.
  };

  struct Choice {
    std::size_t shape = 0;
    bool is_timed = false;
  };

  explicit GroupTuner(Terms terms);

  /// For the next launch.
  [[nodiscard]] Choice choose(Work work);
  /// Whether all the launches of a round have been chosen, so that it waits for `note_round`.
  [[nodiscard]] bool awaits_timings() const { return !round_.empty() && next_ == round_.size(); }
  /// The times of the round's launches, in order.
  void note_round(std::span<const double> seconds);
  [[nodiscard]] std::size_t best() const { return best_; }

 private:
  struct Shape {
    Estimate ratio;  ///< Of its time to the best shape's.
    bool is_tried = false;
  };

  void plan_round();

  const Terms terms_;
  std::vector<Shape> shapes_;
  std::size_t best_ = 0;
  double seconds_per_item_ = 0;
  double items_ = 0;  ///< Of all launches so far.
  double lost_seconds_ = 0;
  std::uint64_t launches_ = 0;
  std::uint64_t next_review_;

  std::vector<std::size_t> round_;  ///< The shape of each of its launches.
  std::size_t next_ = 0;
  Work work_;  ///< Of each of them.
  unsigned passed_over_ = 0;
};

}  // namespace tandem::schedule
