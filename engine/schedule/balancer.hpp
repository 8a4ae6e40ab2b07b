#pragma once
#include <utility>

#include "schedule/backlog.hpp"
#include "schedule/choice.hpp"
#include "schedule/residence.hpp"
#include "schedule/worker.hpp"

namespace tandem::schedule {

/// What a device with room for a piece should do.
struct Instruction {
  enum class Action {
    run,        ///< Run `piece`.
    wait,       ///< Ask again after any other call has changed the balancer, or at `until`.
    take_back,  ///< Device `other` holds up the finish: drop it, then ask again.
  };

  Action action = Action::wait;
  Piece piece;
  double until = never;
  std::size_t other = 0;
};

/// Decides who runs what in one launch. Times are seconds since the launch began. Not thread-safe.
class Balancer {
 public:
  /// Chooses the team. At least one device must be ready. Keeps no reference to `profile`.
  Balancer(Job job, const Profile& profile);
  Balancer(const Balancer&) = delete;
  Balancer& operator=(const Balancer&) = delete;

  /// Whether the device should ask for pieces, or be woken so that it can. Can become true later,
  /// as when another device is dropped or the job proves long.
  [[nodiscard]] bool wants(std::size_t device) const;
  [[nodiscard]] bool alone() const { return choice_.team.single(); }
  /// One sentence: why these devices. Static text.
  [[nodiscard]] std::string_view reason() const;
  /// The whole job's expected time; zero if there is nothing to go on.
  [[nodiscard]] double expected_seconds() const { return expected_seconds_; }
  /// A run to start before the launch does, as a job that is a `shadow_of` this one's `key`.
  [[nodiscard]] const std::optional<Shadow>& shadow() const { return choice_.shadow; }
  [[nodiscard]] Key key() const { return forecast_.record.key; }
  /// Resident jobs, brief ones and fixed splits: the device's contiguous share. Otherwise empty.
  [[nodiscard]] Range share(std::size_t device) const;
  /// That share, cut as it is to run: a stencil's interior comes before its edges.
  [[nodiscard]] std::vector<Range> pieces_of_share(std::size_t device, bool queued) const;
  [[nodiscard]] bool moves_data() const { return partition_.moves; }
  /// Once it is done: the same launch would get the same shares, and need not be measured soon.
  [[nodiscard]] bool is_stable() const;

  /// Tells it the time, which can change `wants`. Returns when to call it again at the latest.
  double review(double now);
  [[nodiscard]] Instruction next(std::size_t device, double now);
  /// Also takes the timing of a piece that was taken back, which then serves only the profile.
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
  [[nodiscard]] double deadline(std::size_t device) const { return workers_[device].deadline(); }
  [[nodiscard]] std::uint64_t finished_units() const { return finished_units_; }
  [[nodiscard]] bool done() const { return finished_units_ == job_.units; }

  /// Adds what this launch measured. `seconds` is its whole time, merging included. For a resident
  /// job, returns the `Job::residence` for the next launch on its data.
  std::shared_ptr<const Residence> update_profile(Profile& profile, double seconds) const;
  /// Adds only the timing of a piece that was taken back, and finished after `update_profile`.
  void add_late_piece(Profile& profile, std::size_t device) const;

 private:
  void plan(Team usable);
  /// Members that can ask for pieces now.
  [[nodiscard]] Team active() const { return members_ & ready_; }
  /// Those of them that get any.
  [[nodiscard]] Team working() const {
    return active().within(resting_) ? active() : active() - resting_;
  }
  [[nodiscard]] bool has_shares() const { return !partition_.shares.empty(); }
  /// The plan is for one device and no other can join it.
  [[nodiscard]] bool exclusive() const { return !job_.divisible || (job_.deferred && alone()); }
  [[nodiscard]] bool open_to_newcomers() const { return !has_shares() && !exclusive(); }
  /// How long the job must prove to be before the device is woken, or let in.
  [[nodiscard]] double threshold(std::size_t device) const;
  void call_in_replacements();
  double review_trial(double now);

  [[nodiscard]] double density(Range range) const { return map_.density(range, job_.units); }
  /// The next units that anyone may run.
  [[nodiscard]] Range shared_units(double most = never) const {
    return backlog_.peek(Backlog::anyone, whole_units(most, job_.units));
  }
  /// `units`, or fewer down to `least` if the next ones cost more than average.
  [[nodiscard]] double capped(double units, double least) const;
  /// Active members that still get pieces, and whose speed is known.
  [[nodiscard]] Team timed() const;
  [[nodiscard]] double finish_time(Team team, double now, bool at_usual_pace = false) const;
  [[nodiscard]] double roughness() const;
  [[nodiscard]] bool steep() const { return map_.steep() || roughness() > tuning.steep_ratio; }
  [[nodiscard]] double help(std::size_t device, Team others) const;
  [[nodiscard]] bool predictable(std::size_t device) const;
  [[nodiscard]] bool exposed(std::size_t device) const;
  /// Members whose transfers take longer than their kernels.
  [[nodiscard]] Team waiting_for_copies() const;
  [[nodiscard]] bool crowds_others(std::size_t device) const;
  [[nodiscard]] bool has_backup(std::size_t device) const;
  [[nodiscard]] bool can_take_back(std::size_t device) const;
  [[nodiscard]] double lone_piece_units(std::size_t device) const;
  [[nodiscard]] double shared_piece_units(std::size_t device, double now) const;
  Instruction next_shared(std::size_t device, double now);
  Instruction hand_out(std::size_t device, std::size_t owner, double units, double now);
  [[nodiscard]] bool needs_probe(std::size_t device, double units, double now) const;
  [[nodiscard]] Instruction take_back_or_wait(std::size_t device, double now) const;

  [[nodiscard]] bool learn_scalars(Profile& profile, Record& record) const;
  void learn_cost_map(Record& record) const;
  void learn_cost(Profile& profile, Record& record, std::size_t device) const;
  void learn_team(Record& record, const Estimate& prior, double seconds) const;
  [[nodiscard]] double relief(std::size_t device) const;

  const Forecast forecast_;
  const Job& job_ = forecast_.job;
  bool fixed_ = false;  ///< The caller's split decides.
  Choice choice_;
  Partition partition_;  ///< No shares unless the job is resident, fixed or brief.
  CostMap map_;          ///< Flat where shares are set in advance.
  double expected_seconds_ = 0;
  double fallback_seconds_ = never;  ///< The usual team's time, while it stands ready to take over.
  /// If it did: when, and the part of the work that the team on trial had begun by then.
  std::optional<std::pair<double, double>> given_up_;
  std::vector<Worker> workers_;
  Backlog backlog_;
  std::vector<std::pair<std::size_t, Range>> unmerged_;  ///< Deferred jobs: who finished what.
  std::vector<Reading> readings_;
  Team members_;
  Team ready_;
  Team pending_;  ///< Asleep or building,
  Team welcome_;  ///< and of those, the ones that might help.
  Team resting_;  ///< Members that get no more pieces while others work.
  Team taken_back_;
  std::uint64_t finished_units_ = 0;
  double outlook_ = 0;      ///< When the job is now expected to end.
  bool as_planned_ = true;  ///< The launch's time says how fast the chosen team is.
};

}  // namespace tandem::schedule
