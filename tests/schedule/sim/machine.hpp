#pragma once
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "schedule/job.hpp"
#include "schedule/pace.hpp"

namespace tandem::sim {

using schedule::never;
using schedule::Range;

/// The same numbers with every standard library, which <random>'s distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(static_cast<std::uint32_t>(seed * 2654435761U + 1)) {}

  double uniform(double low = 0, double high = 1);
  double log_uniform(double low, double high);
  std::uint64_t below(std::uint64_t count);
  bool chance(double probability) { return uniform() < probability; }

 private:
  std::mt19937 bits_;
};

/// The pieces that the engine keeps in flight on a device with a link.
inline constexpr unsigned pipeline_depth = 4;

struct Device {
  double speed = 1e9;  ///< Items of cost 1 per second.
  double guess = 0;    ///< What its specifications suggest; zero for the truth.
  double latency = 20e-6;
  std::uint64_t fill_units = 1;
  double link = 0;  ///< Bytes per second each way; zero if it works in place.
  bool cpu = false;
  double slows_at = never;  ///< From then on, in every launch, its kernels take twice as long.
  double lost_at = never;
  /// From `asleep`, it is ready so long after it is first wanted.
  double wake_seconds = 0;
  bool asleep = false;
  double stall_chance = 0;  ///< That a piece takes 60 ms more, as if compiled again unannounced.
  /// Its first piece in a session takes so much longer, as does its first of over 65,535 items.
  double compile_seconds = 0;
  /// A piece ends with the device mostly idle, for this part of a full load of its costliest items.
  double tail = 0;
  /// After a launch that it sat out, its first piece takes so much longer, and then half as much
  /// in each launch that follows.
  double rest_seconds = 0;
  /// Added to its pieces' kernels in turn. See traces/README.md.
  std::span<const double> delays;
  /// Another program has it for half of the time, in turns this long, and leaves it a third.
  double rival_seconds = 0;
  bool always_cold = false;  ///< The engine suspects one-off work in each of its pieces.
};

/// The delays of a file in traces/, in seconds. `held_out` picks the half that is not for tuning.
[[nodiscard]] std::span<const double> trace(const std::string& name, bool held_out);

struct Machine {
  std::vector<Device> devices;
  /// Bytes per second that in-place kernels and transfers can move between them.
  double bus = never;
  /// How often a transferred byte crosses the bus: three times if it is staged, once if pinned.
  double crossings = 1;
  /// While others' transfers occupy the cores, a CPU's piece waits up to this long for one.
  /// If it is set, those transfers also go at half speed while the CPU computes.
  double crowding_seconds = 0;
  /// While several devices that work in place compute at once, each has this part of its speed.
  double shared_power = 1;
  double noise = 0;  ///< Each stage of each piece varies by up to this part of its time.

  [[nodiscard]] std::vector<schedule::Hardware> hardware() const;
};

struct Work {
  std::uint64_t units = 1 << 16;
  double items_per_unit = 256;
  double cost = 1;       ///< Of the average item.
  double bytes_in = 0;   ///< Per item.
  double bytes_out = 0;  ///< Per item.
  std::uint64_t variant = 0;
  bool divisible = true;
  bool resident = false;  ///< Its data stays on the devices, and crosses a link only to move.
  std::uint64_t kernel = 0;
  /// By device, if it is not empty: how many times as long as `cost` says this kernel takes there.
  std::vector<double> handicaps;
  /// The part of all cost that lies before each of some evenly spaced points, ends included.
  std::vector<double> cumulative{0, 1};

  [[nodiscard]] double items() const { return static_cast<double>(units) * items_per_unit; }
  /// Sets the relative cost of equal stretches of the grid.
  void shape(const std::vector<double>& density);
  /// How many average units the range is worth.
  [[nodiscard]] double weight(Range range) const;
  /// The same for its costliest unit.
  [[nodiscard]] double peak(Range range) const;
  [[nodiscard]] schedule::Job job(const Machine& machine) const;
};

/// One piece's stages on an undisturbed device.
[[nodiscard]] schedule::Timing stage_times(const Device& device, const Work& work, Range range);

/// The time that no schedule can beat: no latency, stages fully overlapped, and every device busy
/// until the end or its loss. For even work on steady devices it is 1 / Σ(1 / Ti).
[[nodiscard]] double ideal_seconds(const Machine& machine, const Work& work);

}  // namespace tandem::sim
