#pragma once
#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "schedule/backlog.hpp"
#include "schedule/job.hpp"
#include "schedule/profile.hpp"
#include "schedule/worker.hpp"

namespace tandem::schedule {

/// What a device with room for a piece should do.
struct Instruction {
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
  /// Resident jobs, brief ones and fixed splits: the device's contiguous share. Otherwise empty.
  [[nodiscard]] Range share(std::size_t device) const;
  /// That share, cut as it is to run: a stencil's interior comes before its edges.
  [[nodiscard]] std::vector<Range> pieces_of_share(std::size_t device, bool queued) const;
  /// Once it is done: the same launch would get the same shares, and need not be measured soon.
  [[nodiscard]] bool is_stable() const;

  /// Tells it the time, which can change `wants`. Returns when to call it again at the latest.
  double review(double now);
  [[nodiscard]] Instruction next(std::size_t device, double now);
  /// Also takes the timing of a probe that was taken back, which then serves only the profile.
  void finished(std::size_t device, Piece piece, const Timing& timing, double now);
  /// The piece did not fit in memory: it returns, and the device's pieces are halved from now on.
  /// False if they cannot get smaller.
  [[nodiscard]] bool shrink(std::size_t device, Piece piece);
  /// The device's build is complete, or it is recalled after it was dropped.
  void joined(std::size_t device, double now);
  /// The device leaves, and its pieces in flight return; if `deferred`, its finished ones too, even
  /// after `done()`. Any other candidate may be called in, whatever its weight in a fixed split.
  void dropped(std::size_t device, double now);

  /// When the device's oldest piece in flight counts as hung; infinite if it has none.
  [[nodiscard]] double deadline(std::size_t device) const;
  [[nodiscard]] std::uint64_t finished_units() const;
  [[nodiscard]] bool done() const;

  /// Adds what this launch measured. `seconds` is its whole time, merging included.
  void update_profile(Profile& profile, double seconds) const;
  /// Adds only the timing of a probe that finished after `update_profile`.
  void add_late_probe(Profile& profile, std::size_t device) const;

 private:
  /// Members that can ask for pieces now.
  [[nodiscard]] Team active() const { return members_ & ready_; }
  /// The plan is for one device and no other can join it.
  [[nodiscard]] bool exclusive() const { return !job_.divisible || (job_.deferred && alone()); }
  [[nodiscard]] bool open_to_newcomers() const;
  /// How long the job must prove to be before the device is woken, or let in.
  [[nodiscard]] double threshold(std::size_t device) const;
  void call_in_replacements();

  [[nodiscard]] double density(Range range) const {
    return strategy_.cost_map.density(range, job_.units);
  }
  /// The next units that anyone may run.
  [[nodiscard]] Range shared_units(double most = never) const {
    return backlog_.peek(Backlog::anyone, whole_units(most, job_.units));
  }
  /// `units`, or fewer down to `least` if the next ones cost more than average.
  [[nodiscard]] double capped(double units, double least) const;
  [[nodiscard]] double finish_time(Team team, double now,
                                   Pace (Worker::*pace_of)() const = &Worker::pace) const;
  /// Active members whose speed is known.
  [[nodiscard]] Team timed() const;
  void update_outlook(double now);

  Instruction hand_out(std::size_t device, std::size_t owner, double units, double now,
                       bool probe = false);
  [[nodiscard]] double roughness() const;
  [[nodiscard]] double help(std::size_t device, Team others) const;
  Instruction next_alone(std::size_t device, double now);
  [[nodiscard]] double shared_piece_units(std::size_t device, double now) const;
  Instruction next_shared(std::size_t device, double now);

  [[nodiscard]] bool steep() const {
    return strategy_.cost_map.steep() || roughness() > steep_ratio;
  }
  [[nodiscard]] double guessed_lead(std::size_t device, std::size_t other) const {
    return workers_[device].speed_guess() / workers_[other].speed_guess();
  }
  [[nodiscard]] Team betters(std::size_t device) const;
  [[nodiscard]] bool exposed(std::size_t device) const;
  [[nodiscard]] bool insured(std::size_t device, double now) const;
  [[nodiscard]] bool failed_to_clear(std::size_t device) const;
  [[nodiscard]] bool negligible(std::size_t device) const;
  [[nodiscard]] Instruction take_back_or_wait(std::size_t device, double now) const;
  [[nodiscard]] double handed_out() const;
  double review_reserve(double now);

  void update_cost_map(Record& record) const;
  void update_device_cost(Profile& profile, Record& record, std::size_t device) const;
  [[nodiscard]] double density_met(const CostMap& cost_map, std::size_t device) const;
  [[nodiscard]] double guessed_cost(const Record& record, std::size_t device) const;
  void notice_changed_scalars(Profile& profile, Record& record) const;
  [[nodiscard]] double items() const {
    return static_cast<double>(job_.units) * job_.items_per_unit;
  }

  Job job_;
  Strategy strategy_;
  std::vector<Worker> workers_;
  Backlog backlog_;
  std::vector<std::pair<std::size_t, Range>> unmerged_;  ///< Deferred jobs: who finished what.
  std::vector<Reading> readings_;                        ///< None where shares are set in advance.
  Team members_;
  Team ready_;
  Team skipped_;  ///< Members that are negligible for now.
  Team reserve_;  ///< Not yet called back.
  Team pending_;  ///< Asleep or building.
  std::uint64_t finished_units_ = 0;
  double outlook_ = 0;    ///< When the job is now expected to end.
  double given_up_ = 0;   ///< If the reserve was called back: what the team alone was heading for.
  bool insured_ = false;  ///< Some pieces were probes for safety's sake.
  bool as_planned_ = true;  ///< The launch's time says how fast the chosen team is.
};

}  // namespace tandem::schedule
