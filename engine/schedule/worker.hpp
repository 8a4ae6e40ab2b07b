#pragma once
#include <optional>

#include "schedule/forecast.hpp"

namespace tandem::schedule {

/// One device during one launch: its pieces in flight, how fast it is going, and what size of
/// piece suits it. Times are seconds since the launch began, and sizes are in units.
class Worker {
 public:
  struct Flight {
    Piece piece;
    double since = 0;    ///< When it was handed out, or became the oldest.
    double density = 1;  ///< According to the cost map.
  };

  /// What its pieces have shown, for the profile.
  struct Findings {
    std::array<Average, Cost::stages.size()> stages;
    double units = 0;
    unsigned pieces = 0;
    unsigned warm_pieces = 0;
    double one_off_seconds = 0;  ///< The most that one-off work can have added to them.
    double copying_seconds = 0;  ///< Spent copying for probes what it would have used in place.
    Profile::Device device;
  };

  Worker(const Forecast& forecast, std::size_t device, bool alone);

  /// Follows the latest pieces.
  [[nodiscard]] const Pace& pace() const { return pace_; }
  /// Over the whole grid.
  [[nodiscard]] Pace usual_pace() const;
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] const std::vector<Flight>& flights() const { return flights_; }
  [[nodiscard]] bool idle() const { return flights_.empty(); }
  [[nodiscard]] bool started() const { return handed_ > 0; }
  /// Its speed is not established, and this launch has not yet given a warm timing.
  [[nodiscard]] bool unproven() const { return !established_ && findings_.warm_pieces == 0; }
  [[nodiscard]] bool may_compile(double units) const;
  /// What the units that took its time in this launch cost, over its cheapest.
  [[nodiscard]] double roughness() const;
  /// When its pieces in flight should end, which may be in the past. It must have some.
  [[nodiscard]] double due() const;
  /// When it should be able to start on another piece.
  [[nodiscard]] double free_at(double now) const;
  [[nodiscard]] double deadline() const;

  /// The largest piece that is safe for the watchdog and for a caller who may stop the launch.
  [[nodiscard]] double safe_units() const;
  /// The largest piece to venture when only the timings of this launch can be relied on.
  [[nodiscard]] double ventured_units() const;
  /// The piece that best overlaps the stages, if `left` units remain for this device.
  [[nodiscard]] double streaming_units(double left, bool fixed_split) const;

  void start(Piece piece, double density, double now);
  /// Takes the piece out of flight. False if it was not in flight.
  bool finish(Piece piece, double now);
  /// Learns from a piece, and returns what it says about the work there.
  Reading observe(Piece piece, const Timing& timing, double density);
  /// Takes every piece out of flight. Returns what the oldest has taken so far, for each unit.
  Reading abandon(double now);

  std::uint64_t max_units;  ///< Falls if a piece does not fit in memory.

 private:
  [[nodiscard]] double first_copy_seconds() const;
  /// How many times as long as expected its first pieces may take.
  [[nodiscard]] double overrun() const;

  const Forecast& forecast_;
  std::size_t index_;
  const Candidate& device_;
  bool alone_;
  bool established_;
  bool was_suspect_ = false;  ///< Its last piece looked as if it had been compiled again.
  Cost cost_;                 ///< As this launch's pieces show it.
  Pace pace_;
  Findings findings_;
  std::vector<Flight> flights_;
  double handed_ = 0;
  double peak_kernel_ = 0;  ///< The most that a unit has cost lately.
  double cheapest_ = never;
  double exact_seconds_ = 0;
  double weighted_cost_ = 0;  ///< The sum of those pieces' seconds times their cost per unit.
};

}  // namespace tandem::schedule
