#pragma once
#include <cstdint>
#include <vector>

#include "schedule/cost.hpp"
#include "schedule/cost_map.hpp"

namespace tandem::schedule {

/// The most that any one device would move to run the whole job.
double bytes_moved(const Job& job);

/// Launches with the same key are expected to cost the same per item.
struct Key {
  int size_class = 0;         ///< The number of items, to a power of two: caches make it matter.
  std::uint64_t variant = 0;  ///< The scalars, and roughly the bytes moved.

  static Key of(const Job& job);
  friend bool operator==(Key, Key) = default;
};

/// How long whole launches took on one set of devices, which shows how they disturb each other.
struct TeamTiming {
  Team team;
  Estimate seconds;    ///< Scaled to `Record::items`.
  double lowest = 0;   ///< The best that `seconds` has been since the team was last on trial.
  double last_at = 0;  ///< `Record::clock` after its last launch.
  unsigned tries = 0;  ///< Launches, cold ones included.
};

/// All that is known about launches with one key.
struct Record {
  static constexpr std::size_t max_team_timings = 32;
  static constexpr double first_clearing_budget = 0.25;

  Key key;
  double items = 0;  ///< Of the first launch.
  double clock = 0;  ///< The seconds that all launches have taken, which pay for trials.
  /// The part of them that a stalled device's trial may lose. Each such trial halves it, so they
  /// die out even if they fail or are forgotten.
  double clearing_budget = first_clearing_budget;
  Team last_team;
  /// The last launch's time, if it was a trial: its team's first in a row, or a faster one.
  double gaining_trial_seconds = 0;
  CostMap cost_map;
  /// Resident jobs: the time lost since the data last moved. The data moves again once that exceeds
  /// `move_threshold` times the cost of moving it.
  double regret = 0;
  double move_threshold = 0.25;
  std::vector<Cost> costs;  ///< By device.
  std::vector<TeamTiming> team_timings;
  std::uint64_t used = 0;  ///< Orders the records of a profile by their last launch.

  [[nodiscard]] const TeamTiming* find(Team team) const;
  /// The team has had a warm launch.
  [[nodiscard]] bool has_timed(Team team) const;
  /// Adds a launch's whole time. On `trial`, the team was run although another seemed better.
  void add_team_timing(Team team, double seconds, bool cold, bool trial);
  /// The kernel's cost has changed by about `factor`: all measurements become guesses.
  void doubt(double factor);
};

/// A launch's time with `ratio` times the items: the start-up does not grow with them.
double scale_launch(double seconds, double ratio);

}  // namespace tandem::schedule
