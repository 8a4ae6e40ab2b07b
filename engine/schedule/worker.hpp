#pragma once
#include <optional>

#include "schedule/strategy.hpp"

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

  Worker(const Forecast& forecast, const Strategy& strategy, std::size_t device);

  [[nodiscard]] Pace pace() const { return pace_; }
  [[nodiscard]] bool discrete() const { return discrete_; }
  [[nodiscard]] bool cpu() const { return cpu_; }
  [[nodiscard]] double speed_guess() const { return speed_guess_; }
  [[nodiscard]] bool started() const { return handed_ > 0; }
  [[nodiscard]] std::size_t in_flight() const { return flights_.size(); }
  [[nodiscard]] bool idle() const { return flights_.empty(); }
  [[nodiscard]] const std::vector<Flight>& flights() const { return flights_; }
  /// It has pieces in flight, and all of them can be taken back.
  [[nodiscard]] bool on_probe() const;
  /// Until a first timing arrives, a device of unknown speed has room for only one piece.
  [[nodiscard]] bool has_room() const;
  /// Earlier launches have not established its speed.
  [[nodiscard]] bool doubted() const { return doubted_; }
  [[nodiscard]] bool predictable() const { return predictable_; }
  /// A CPU on trial, which has so far been timed only beside other devices.
  [[nodiscard]] bool first_time_alone() const { return first_time_alone_; }
  /// Its speed is in doubt, and this launch has not yet given a warm timing.
  [[nodiscard]] bool unproven() const { return doubted_ && warm_.pieces == 0; }
  [[nodiscard]] unsigned finished_pieces() const {
    return warm_.pieces + brief_.pieces + cold_.pieces;
  }
  [[nodiscard]] double finished_units() const { return finished_; }
  /// Over the whole grid, where `pace` follows the latest pieces.
  [[nodiscard]] Pace usual_pace() const;
  /// What the units that took its time in this launch cost, over its cheapest; zero until known.
  [[nodiscard]] double roughness() const;
  /// Its transfers took longer than its kernels, whose timings are then mostly noise.
  [[nodiscard]] bool transfer_bound() const;
  /// When its pieces in flight should end, which may be in the past. It must have some.
  [[nodiscard]] double due() const;
  /// When it should be able to start on another piece.
  [[nodiscard]] double free_at(double now) const;
  [[nodiscard]] double deadline() const;

  /// The largest piece that is safe for the watchdog and for a caller who is waiting.
  [[nodiscard]] double safe_units() const;
  /// The largest piece to venture when only the timings of this launch can be relied on.
  [[nodiscard]] double ventured_units() const;
  /// The largest piece for a device that would take very long over work that turned out expensive.
  [[nodiscard]] double cautious_units() const;
  /// The piece that best overlaps the stages, if `left` units remain for this device.
  [[nodiscard]] double streaming_units(double left) const;
  [[nodiscard]] std::uint64_t max_units() const { return max_units_; }

  void start(Piece piece, double density, double now);
  /// Takes the piece out of flight. False if it was not in flight.
  bool finish(Piece piece, double now);
  /// Learns from a piece, and returns what it says about the work there, if anything.
  std::optional<Reading> observe(Piece piece, const Timing& timing, double density);
  /// Takes the piece out of flight and halves later ones. False if it was a single unit.
  bool shrink(Piece piece);
  /// Takes every piece out of flight.
  std::vector<Range> abandon(double now);

  [[nodiscard]] const Tally& warm() const { return warm_; }
  /// Pieces that give only an upper bound on its cost.
  [[nodiscard]] const Tally& bounding() const { return brief_.pieces > 0 ? brief_ : cold_; }
  /// Some piece was flagged cold.
  [[nodiscard]] bool ran_cold() const { return ran_cold_; }
  /// The time that it spent copying data for probes, which it would otherwise use in place.
  [[nodiscard]] double copying_seconds() const { return copying_seconds_; }
  [[nodiscard]] double shortest_piece() const { return shortest_piece_; }
  /// A probe that was abandoned and has not reported, as if it had finished at that moment.
  [[nodiscard]] const Tally& overdue() const { return overdue_; }

 private:
  [[nodiscard]] Tally measure(Piece piece, const Timing& timing, double density) const;
  [[nodiscard]] bool looks_recompiled(const Tally& sample, double units) const;
  void follow(const Tally& sample, double units, bool cold);

  std::size_t index_;
  Candidate device_;
  double job_units_;
  double items_per_unit_;
  Pace pace_;                ///< Follows this launch's timings.
  Pace streaming_pace_;      ///< Under a fixed split, one that no timing affects.
  double peak_kernel_;       ///< The most that a unit has cost lately.
  double usual_kernel_ = 0;  ///< From the profile; zero if that is in doubt.
  double cheapest_ = never;
  double compared_seconds_ = 0;
  double weighted_cost_ = 0;  ///< The sum of those pieces' seconds times their cost per unit.
  double fixed_bytes_;
  double fixed_seconds_;
  double longest_piece_seconds_ = never;
  double blind_seconds_ = 0;  ///< The expected time that is safe to hand out before any timing.
  double speed_guess_;
  bool discrete_;
  bool cpu_;
  bool fixed_split_;
  bool has_share_;
  bool divisible_;
  bool doubted_;
  bool predictable_;
  bool first_time_alone_;
  bool ran_cold_ = false;
  bool stalled_ = false;  ///< Its last piece looked like a recompilation.
  std::uint64_t max_units_;
  double handed_ = 0;
  double finished_ = 0;
  double copying_seconds_ = 0;
  double shortest_piece_ = never;
  std::vector<Flight> flights_;
  Tally warm_;
  Tally brief_;  ///< Mostly overhead.
  Tally cold_;
  Tally overdue_;
};

}  // namespace tandem::schedule
