#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "schedule/estimate.hpp"
#include "schedule/job.hpp"
#include "schedule/team.hpp"

namespace tandem::schedule {

inline constexpr double never = std::numeric_limits<double>::infinity();
/// What one more piece costs the host, and what it costs to wake a device's thread.
inline constexpr double piece_overhead_seconds = 60e-6;
/// The longest that a CPU driver takes to compile a kernel again for a new shape of piece.
inline constexpr double recompile_seconds = 0.1;
/// The longest that a piece waits for a busy core, or for memory to be pinned.
inline constexpr double stall_seconds = 10e-3;
/// A shorter piece is mostly overhead, and says nothing about its device's speed.
inline constexpr double min_timed_piece_seconds = 8 * piece_overhead_seconds;
/// Devices that speed a job up by less than this part are not worth any risk.
inline constexpr double worthwhile_gain = 0.03;
/// A team's launch that is shorter cannot afford several pieces for each device.
inline constexpr double brief_launch_seconds = 50 * piece_overhead_seconds;
/// Stands in for a link that has not been measured.
inline constexpr double usual_seconds_per_byte = 1 / 12e9;

/// The time in each stage, and the amount of work, summed over some pieces of one device.
struct Tally {
  unsigned pieces = 0;
  double kernel_seconds = 0;  ///< Latency excluded.
  double upload_seconds = 0;
  double download_seconds = 0;
  double fixed_seconds = 0;
  double items = 0;  ///< A piece too small to fill the device counts as one that does.
  double bytes_in = 0;
  double bytes_out = 0;
  double fixed_bytes = 0;

  [[nodiscard]] double seconds_per_item() const { return kernel_seconds / items; }
  Tally& operator+=(const Tally& other);
};

/// What a device needs for one kernel, at one size and with one set of scalars.
struct Cost {
  /// Two warm pieces, four cold ones, or one too long for a recompilation to have mattered.
  static constexpr unsigned enough_evidence = 4;

  Estimate kernel;  ///< Seconds per item.
  Estimate upload;  ///< Seconds per byte, as are the next two.
  Estimate download;
  Estimate fixed;
  unsigned evidence = 0;   ///< With none, the estimates are carried over from another record.
  bool inherited = false;  ///< Last measured with other scalars.

  [[nodiscard]] bool trusted() const { return evidence >= enough_evidence; }
  /// Adds one launch's pieces. The `cold` ones count only if there are no others.
  void learn(const Tally& warm, const Tally& cold);
  /// Adds a launch that allows only a cautious guess, which yields to any real measurement.
  void assume(double kernel_seconds_per_item);
  /// Keeps the estimates only as guesses, with the kernel's multiplied by `factor`.
  void doubt(double factor);
};

/// A device's cost in the terms of one job. Times are seconds, and rates seconds per unit.
struct Pace {
  double latency = 0;
  double kernel = 0;
  double upload = 0;
  double download = 0;
  double fixed_alone = 0;
  double fixed_shared = 0;
  double fill = 1;
  bool pipelined = false;
  bool known = false;  ///< If not, `kernel` is a guess from specifications, or zero.

  Pace() = default;
  Pace(const Cost& cost, double latency_seconds, const Candidate& device, double items_per_unit);

  /// Where the kernel costs `density` times its average.
  [[nodiscard]] Pace at(double density) const {
    Pace here = *this;
    here.kernel *= density;
    return here;
  }
  /// In a steady stream of pieces.
  [[nodiscard]] double per_unit() const {
    return std::max(pipelined ? std::max({upload, kernel, download}) : upload + kernel + download,
                    1e-18);
  }
  /// The part of a unit's time that overlapping the stages can hide.
  [[nodiscard]] double hidden_per_unit() const { return upload + kernel + download - per_unit(); }
  /// One piece through all its stages.
  [[nodiscard]] double piece_seconds(double units) const {
    return latency + std::max(units, fill) * kernel + units * (upload + download);
  }
  /// What one more piece adds to a stream.
  [[nodiscard]] double added_seconds(double units) const {
    return latency + std::max(fill * kernel, units * per_unit());
  }
  /// The same units, cut so that the stages overlap.
  [[nodiscard]] double stream_seconds(double units) const;
  /// What cutting a piece in two costs: the host's work, and a device that runs half empty while a
  /// piece's last work-groups finish.
  [[nodiscard]] double cut_seconds() const { return piece_overhead_seconds + fill * kernel / 2; }
  /// The smallest piece that wastes nothing: below `fill` when the link is the bottleneck.
  [[nodiscard]] double least_units() const { return std::max(1.0, fill * (kernel / per_unit())); }
};

/// A device that can start at some time, and then needs so long for each unit.
struct Supply {
  double start;
  double per_unit;
};

/// When `team` finishes `units`, if all stop together. `supply` maps a device to its `Supply`.
template <class SupplyOf>
double common_finish(Team team, double units, SupplyOf supply) {
  std::array<Supply, max_devices> offers;
  for (const std::size_t device : team) offers[device] = supply(device);
  while (!team.empty()) {
    double rate = 0;
    double work = units;
    for (const std::size_t device : team) {
      rate += 1 / offers[device].per_unit;
      work += offers[device].start / offers[device].per_unit;
    }
    const double finish = work / rate;
    const Team in_time = team.where([&](std::size_t d) { return offers[d].start <= finish; });
    if (in_time == team || in_time.empty()) return finish;
    team = in_time;
  }
  return never;
}

/// Rounds down to a count between 1 and `most`, whatever the size of `units`.
inline std::uint64_t whole_units(double units, std::uint64_t most) {
  if (units >= static_cast<double>(most)) return most;
  return units > 1 ? static_cast<std::uint64_t>(units) : 1;
}

}  // namespace tandem::schedule
