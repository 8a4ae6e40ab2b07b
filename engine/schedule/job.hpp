#pragma once
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tandem::schedule {

/// Half-open, in units: the slices of the grid between two possible cuts.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] double count() const { return static_cast<double>(size()); }
  friend bool operator==(Range, Range) = default;
};

/// What stays the same about a device from job to job. Profiles index devices by their position.
struct Hardware {
  std::string key;                 ///< Device id and driver version: names it in stored profiles.
  double speed_guess = 1;          ///< Relative and positive, from specifications.
  bool has_own_memory = false;     ///< Its kernels stay off the host's memory bus.
  bool shares_host_cores = false;  ///< It competes with the threads that copy for other devices.
  bool has_watchdog = false;       ///< A long piece may get it reset.
  bool may_recompile = false;      ///< Its driver may compile within a piece.
};

/// One device as one job finds it.
struct Candidate {
  enum class State {
    absent,    ///< Cannot run this job.
    asleep,    ///< Could be woken, which takes up to seconds, and then `joined`.
    building,  ///< Will be `joined` or `dropped`.
    ready,
  };

  State state = State::absent;
  double busy_seconds = 0;       ///< Until other launches are expected to release it.
  bool in_shadow_run = false;    ///< Until that ends, it gets no trial and no other shadow run.
  std::uint64_t fill_units = 1;  ///< A smaller piece takes about as long as this one.
  std::uint64_t max_units = std::numeric_limits<std::uint64_t>::max();  ///< Its memory's limit.
  /// Pieces it can have in flight. They pass in order through upload, kernel and download, one
  /// piece in each stage at a time. 1 for a device that works in place.
  unsigned depth = 1;
  /// What it takes the host to pass a piece through those stages.
  double handover_seconds = 200e-6;
  /// What a piece adds to that in a stream which ends before its copying threads are up to speed.
  double warm_up_seconds = 400e-6;
  double bytes_in_per_unit = 0;
  double bytes_out_per_unit = 0;
  double fixed_bytes_alone = 0;   ///< Moved once, whatever its share, if it is the only device.
  double fixed_bytes_shared = 0;  ///< The same beside others: private copies and their merge.
  Range held;                     ///< Resident jobs: the part whose data it holds.
};

/// Launches with the same key are expected to cost the same per item.
struct Key {
  int size_class = 0;         ///< The number of items, to a power of two: caches make it matter.
  std::uint64_t variant = 0;  ///< The scalars, and roughly the bytes moved.

  friend bool operator==(Key, Key) = default;
};

/// The launches since the last one that was measured, which repeated its shares.
struct Repeats {
  double count = 0;
  double seconds = 0;
};

struct Residence;

struct Job {
  std::uint64_t kernel = 0;  ///< Tells it from others that run on the same resident data.
  std::uint64_t units = 0;
  double items_per_unit = 1;
  std::uint64_t variant = 0;  ///< Hash of the scalar arguments, which may change an item's cost.
  double bytes_per_unit = 0;  ///< What a unit touches of the arrays that are sliced.
  double whole_bytes = 0;     ///< The size of the other arrays.
  /// From this size on a piece is wide. A driver that recompiles does so once for each width.
  std::uint64_t wide_units = std::numeric_limits<std::uint64_t>::max();
  bool divisible = true;   ///< If not, one device runs it as one piece, whatever `split` says.
  bool repeatable = true;  ///< A piece may run twice, so a probe can be taken back.
  /// Its work-groups may wait for each other, which ends only on a device that runs all at once.
  bool groups_may_wait = false;
  /// What of it can run in the background, on copies of its data.
  enum class Shadows { none, too_large, whole, parts };
  Shadows shadows = Shadows::none;
  /// A device's results reach the caller only at the end, so one that is dropped loses them all,
  /// and none can join a plan made for one device unless that one is dropped.
  bool deferred = false;
  /// The data stays on the devices between launches. Each device gets one contiguous share, in
  /// device order, and shares follow `Candidate::held` until moving repays the copy.
  bool resident = false;
  double move_bytes_per_unit = 0;  ///< Resident jobs: the cost of giving a unit to another device.
  std::shared_ptr<const Residence> residence;  ///< Resident jobs: what else runs on the data.
  /// No smaller team is tried, as when it might not hold the data.
  bool keeps_every_device = false;
  /// Resident jobs: units at each end of a share that wait for a neighbour's halo.
  std::uint64_t halo_units = 0;
  /// Someone is waiting to cancel or to see progress: keep pieces to about a tenth of a second.
  bool watched = false;
  /// Fixed weights, or empty. Shares are then contiguous, in device order, and cut into the same
  /// pieces whatever the timings, unless a piece would outlast the watchdog or a device is dropped.
  std::vector<double> split;
  std::vector<Candidate> devices;
  Repeats repeats;
  std::optional<Key> shadow_of;  ///< The job is a shadow run, and measures a device for that key.

  [[nodiscard]] Key key() const;
  [[nodiscard]] bool is_wide(double piece) const {
    return piece >= static_cast<double>(wide_units);
  }
};

struct Piece {
  Range units;
  /// Run it on private copies, even on a device that works in place, so that it can be taken back.
  bool probe = false;
};

/// What one piece took in each stage, on the host's clock, waits for a stage excluded. A small job
/// is enqueued in one go, and has all its time under `kernel_seconds`.
struct Timing {
  double fixed_seconds = 0;  ///< Moving the fixed bytes in: a device's first piece only.
  double upload_seconds = 0;
  double kernel_seconds = 0;
  double download_seconds = 0;
  /// May include one-off work (a driver compiling again, pinning, moving resident data): an upper
  /// bound on the real cost, not a measurement of it.
  bool cold = false;
};

}  // namespace tandem::schedule
