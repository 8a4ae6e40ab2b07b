#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "schedule/job.hpp"
#include "schedule/record.hpp"

namespace tandem::schedule {

/// What is known about one kernel, launched in one form, on one engine's devices. Bounded in size.
class Profile {
 public:
  static constexpr std::size_t max_records = 64;

  /// At most `max_devices` of them.
  explicit Profile(std::vector<Hardware> devices);

  /// Versioned text for the disk cache.
  [[nodiscard]] std::string save() const;
  /// Ignores text that it cannot use, and devices that this engine lacks.
  void load(std::string_view text);

  [[nodiscard]] const Hardware& hardware(std::size_t device) const { return devices_[device]; }
  /// What a piece takes however small it is.
  [[nodiscard]] double latency(std::size_t device) const;
  /// The time that this process has spent in launches.
  [[nodiscard]] double spent_seconds() const { return spent_seconds_; }
  /// The scalars keep changing and the cost does not, as with a time step.
  [[nodiscard]] bool ignores_scalars() const { return harmless_variants_ >= 4; }
  /// The record for `key`, or else the most recent of the nearest size. Null if there is none.
  [[nodiscard]] const Record* nearest(Key key) const;

  /// The record for `key`. A new one starts as a copy of the nearest, and may evict the oldest.
  Record& open(Key key, double items);
  void note_launch(double seconds) { spent_seconds_ += seconds; }
  void note_piece(std::size_t device, double seconds);
  void note_new_variant(bool changed_cost);

 private:
  static constexpr int max_variants = 12;  ///< Of one size, so that they cannot evict the others.

  Record& vacant_record(int size_class);

  std::vector<Hardware> devices_;
  std::vector<double> shortest_piece_;  ///< By device; zero if it has run none.
  std::vector<Record> records_;
  std::uint64_t uses_ = 0;
  double spent_seconds_ = 0;
  unsigned harmless_variants_ = 0;
};

}  // namespace tandem::schedule
