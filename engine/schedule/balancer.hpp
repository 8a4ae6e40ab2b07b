#pragma once
#include <cstddef>
#include <limits>
#include <string_view>

#include "schedule/job.hpp"
#include "schedule/profile.hpp"

namespace tandem::schedule {

struct Piece {
  Range units;
  /// Run it on private copies, so that it can be taken back. A probe is its device's only piece in
  /// flight, and its device has finished none that would be lost.
  bool probe = false;
};

/// What a device with room for a piece should do.
struct Step {
  enum class Action {
    run,        ///< Run `piece`.
    wait,       ///< Ask again after any other call has changed the balancer, or at `until`.
    take_back,  ///< Device `other` holds up the finish with a probe: drop it, then ask again.
  };

  Action action = Action::wait;
  Piece piece;
  double until = std::numeric_limits<double>::infinity();
  std::size_t other = 0;
};

/// Decides who runs what in one launch. Times are seconds since the launch began. Not thread-safe.
class Balancer {
 public:
  /// Chooses the team. At least one device must be ready. Keeps no reference to `profile`.
  Balancer(Job job, const Profile& profile);

  /// Whether the device should ask for pieces, or be woken so that it can. Can become true later,
  /// as when another device is dropped or the job proves long.
  [[nodiscard]] bool wants(std::size_t device) const;
  /// The team is one device.
  [[nodiscard]] bool alone() const;
  /// One sentence: why these devices. Static text.
  [[nodiscard]] std::string_view reason() const;
  /// The whole job's expected time; zero if there is nothing to go on.
  [[nodiscard]] double expected_seconds() const;
  /// Resident jobs and fixed splits: the device's contiguous share. Otherwise empty.
  [[nodiscard]] Range share(std::size_t device) const;

  [[nodiscard]] Step next(std::size_t device, double now);
  /// Also takes the timing of a probe that was taken back, which then only teaches.
  void finished(std::size_t device, Piece piece, const Timing& timing, double now);
  /// The piece did not fit in memory: it returns, and the device's pieces are halved from now on.
  /// False if they cannot get smaller.
  [[nodiscard]] bool shrink(std::size_t device, Piece piece);
  /// The device's build is complete.
  void joined(std::size_t device, double now);
  /// The device leaves, and its pieces in flight return; if `deferred`, its finished ones too, even
  /// after `done()`. Any other candidate may be called in, whatever its weight in a fixed split.
  void dropped(std::size_t device, double now);

  /// When the device's oldest piece in flight counts as hung; infinite if it has none.
  [[nodiscard]] double deadline(std::size_t device) const;
  [[nodiscard]] std::uint64_t finished_units() const;
  [[nodiscard]] bool done() const;

  /// Adds what this launch measured. `seconds` is its whole time, merging included.
  void teach(Profile& profile, double seconds) const;
  /// Adds only the timing of a probe that finished after `teach`.
  void teach_late(Profile& profile, std::size_t device) const;
};

}  // namespace tandem::schedule
