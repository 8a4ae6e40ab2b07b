#pragma once
#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/cost_map.hpp"
#include "schedule/job.hpp"
#include "schedule/team.hpp"

namespace tandem::schedule {

/// What a device needs for one kernel.
struct Cost {
  Estimate kernel;  ///< Seconds per item.
  Estimate upload;  ///< Seconds per byte, as are the next two.
  Estimate download;
  Estimate fixed;
  /// Other devices were at work when it was timed. Alone, it may need only this part of that time.
  double relief = 1;
  int streak = 0;         ///< The latest launches in a row that it took part in.
  int cold_launches = 0;  ///< The latest launches in a row that had only cold pieces.

  static constexpr std::array stages{&Cost::kernel, &Cost::upload, &Cost::download, &Cost::fixed};
};

/// How long a whole launch takes on one set of devices, which shows how they disturb each other.
struct TeamTime {
  Team team;
  Estimate seconds;      ///< Scaled to `Record::items`.
  bool finished = true;  ///< If not, it fell behind or left a member idle, and may be slower still.
  bool only_once = false;  ///< This process has timed it once, and no earlier one has.
};

/// All that is known about launches with one key.
struct Record {
  static constexpr std::size_t max_teams = 32;

  Key key;
  double items = 0;    ///< Of the first launch.
  double seconds = 0;  ///< What all launches have taken,
  double regret = 0;   ///< and how much of that trials have lost.
  Team last_team;
  CostMap cost_map;
  std::vector<Cost> costs;      ///< By device.
  std::vector<TeamTime> teams;  ///< The one that ran longest ago comes first.

  [[nodiscard]] const TeamTime* find(Team team) const {
    const auto found = std::ranges::find(teams, team, &TeamTime::team);
    return found == teams.end() ? nullptr : &*found;
  }
  /// The kernel's cost has changed by about `factor`, and by another on each device.
  void doubt(double spread, double factor);
};

/// What is known about one kernel, launched in one form, on one engine's devices. Bounded in size.
struct Profile {
  static constexpr std::size_t max_records = 64;
  static constexpr int max_variants = 12;  ///< Of one size, so that they cannot evict the others.

  /// What holds for a device at any size.
  struct Device {
    double shortest_piece = 0;       ///< Zero if it has run none.
    std::array<bool, 2> compiled{};  ///< This process has run a narrow piece on it; a wide one.
  };

  /// At most `max_devices` of them.
  explicit Profile(std::vector<Hardware> of_devices);

  /// Versioned text for the disk cache.
  [[nodiscard]] std::string save() const;
  /// Ignores text that it cannot use, and devices that this engine lacks.
  void load(std::string_view text);

  /// The record for `key`, or else what follows from the latest one of the nearest size.
  [[nodiscard]] Record recall(Key key, double items) const;
  /// Replaces the record with the same key, or else may evict the oldest.
  void keep(Record record);
  [[nodiscard]] bool has(Key key) const;

  std::shared_ptr<const std::vector<Hardware>> hardware;
  std::vector<Device> devices;
  std::vector<Record> records;  ///< Oldest first.
  double spent_seconds = 0;     ///< In this process's launches.
  int harmless_variants = 0;    ///< New scalars in a row that left the cost as it was.
};

}  // namespace tandem::schedule
