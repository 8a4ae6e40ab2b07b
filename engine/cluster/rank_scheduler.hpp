#pragma once
// The balancer one level up, with ranks as its devices. Plain values: no MPI and no clock.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "schedule/balancer.hpp"

namespace tandem::cluster {

using schedule::Range;

/// A launch, as the root sees it. The root's own pieces move nothing.
struct Workload {
  double items_per_unit = 1;
  std::uint64_t variant = 0;  ///< Hash of the scalar arguments.
  double bytes_in_per_unit = 0;
  double bytes_out_per_unit = 0;
  double fixed_bytes = 0;     ///< Moved once for each rank that takes part.
  bool watched = false;       ///< The root's caller waits to cancel or to see progress.
  std::vector<double> split;  ///< Fixed weights by rank, or empty.
  /// With distributed arrays: the units, if any, whose data each rank holds. Otherwise empty.
  std::vector<Range> held;
  double move_seconds_per_unit = 0;  ///< To give a unit's data to another rank.
};

/// What is known about one kernel, in one form of launch, on a run of ranks. A balancer takes at
/// most 64 devices, so more ranks form groups, each of which is one device to the level above.
struct RankProfile {
  /// `rank_widths` has, for each rank, the work-items that keep all its devices busy.
  explicit RankProfile(std::span<const double> rank_widths, std::size_t first_rank = 0);

  /// The ranks of one of the balancer's devices.
  [[nodiscard]] Range ranks_of(std::size_t member) const;

  Range ranks;
  bool is_group = false;
  std::vector<RankProfile> groups;  ///< Empty if the balancer's devices are the ranks themselves.
  std::vector<double> widths;       ///< By the balancer's device.
  schedule::Profile profile;
  std::shared_ptr<const schedule::Residence> residence;
};

/// Hands out some units of one launch. Times are seconds from the first call of `hand_out`.
class RankScheduler {
 public:
  struct RankPiece {
    std::size_t rank;
    Range units;
  };

  /// Keeps references to `rank_profile` and `workload`.
  RankScheduler(RankProfile& rank_profile, const Workload& workload, Range units);

  /// With distributed arrays or a fixed split: all that the rank will be given.
  [[nodiscard]] Range share(std::size_t rank) const;
  [[nodiscard]] std::string_view reason() const { return balancer_.reason(); }
  [[nodiscard]] double expected_seconds() const { return balancer_.expected_seconds(); }

  /// Adds the pieces that ranks should start now. Returns when to call again, if none finishes.
  double hand_out(double now, std::vector<RankPiece>& pieces);
  void finished(RankPiece piece, schedule::Timing timing, double now);
  [[nodiscard]] bool done() const { return balancer_.done(); }
  /// Adds what was measured to the ranks' profile.
  void update_profile(double now) const {
    rank_profile_.residence = balancer_.update_profile(rank_profile_.profile, now);
  }

 private:
  [[nodiscard]] schedule::Job job() const;
  [[nodiscard]] std::size_t member_of(std::size_t rank) const;
  [[nodiscard]] Range in_launch(Range own) const;

  RankProfile& rank_profile_;
  const Workload& workload_;
  const Range units_;
  schedule::Balancer balancer_;
  /// By group: the scheduler of its share, until that is finished.
  std::vector<std::unique_ptr<RankScheduler>> groups_;
  /// The ranks to find a piece for. Asking the balancer is expensive, so a rank that has work and
  /// was refused more is left out until it finishes a piece.
  schedule::Team wants_work_;
  double next_look_ = 0;  ///< Until then the balancer has nothing new to say.
};

}  // namespace tandem::cluster
