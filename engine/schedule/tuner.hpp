#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "schedule/estimate.hpp"

namespace tandem::schedule {

/// Finds the fastest of some ways to launch one kernel on one device, such as shapes of work-group.
/// Ways are known by number, and the first is the one to begin with.
///
/// Now and then a *round* of consecutive launches is timed, in the best way so far and in each that
/// may yet be better. Rounds are paid for from a small part of the kernel's own time.
class Tuner {
 public:
  /// The part of a kernel's time that rounds may lose. A kernel has up to two tuners.
  static constexpr double usual_regret = 0.004;

  struct Terms {
    std::size_t ways = 1;
    double first_seconds = 0;  ///< What the first launch in another way costs.
    /// The source suggests that another way is far faster, so first trials may cost more.
    bool expects_gain = false;
    /// The other ways have to be built before they can be chosen: see `wants_build`.
    bool needs_build = false;
    double regret = usual_regret;
  };

  /// What tells whether two launches do the same work.
  struct Work {
    std::uint64_t items = 0;
    std::uint64_t scalars = 0;  ///< A hash.
  };

  struct Choice {
    std::size_t way = 0;
    bool is_timed = false;
  };

  explicit Tuner(Terms terms);

  /// For the next launch.
  [[nodiscard]] Choice choose(Work work);
  /// Whether all the launches of a round have been chosen, so that it waits for `note_round`.
  [[nodiscard]] bool awaits_timings() const { return !round_.empty() && next_ == round_.size(); }
  /// The times of the round's launches, in order.
  void note_round(std::span<const double> seconds);
  [[nodiscard]] std::size_t best() const { return best_; }

  /// The kernel has run for long enough to pay for a trial of a way that has yet to be built.
  [[nodiscard]] bool wants_build() const { return wants_build_; }
  void note_built();

 private:
  struct Way {
    Estimate ratio;  ///< Of its time to the best way's.
    bool is_tried = false;
  };

  void plan_round();

  Terms terms_;
  std::vector<Way> ways_;
  std::size_t best_ = 0;
  double seconds_per_item_ = 0;
  double items_ = 0;  ///< Of all launches so far.
  double lost_seconds_ = 0;
  std::uint64_t launches_ = 0;
  std::uint64_t next_review_ = 8;  ///< A kernel that runs less often than this is never timed.
  bool wants_build_ = false;

  std::vector<std::size_t> round_;  ///< The way of each of its launches.
  std::size_t next_ = 0;
  Work work_;  ///< Of each of them.
  unsigned passed_over_ = 0;
};

}  // namespace tandem::schedule
