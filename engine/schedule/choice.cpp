#include "schedule/choice.hpp"

#include <optional>

namespace tandem::schedule {
namespace {

/// The part of all time that may go to trying again teams that lost.
constexpr double trial_budget = 0.005;
/// Shorter jobs cannot hide a probe behind the other devices' work.
constexpr double probing_job_seconds = 4 * piece_overhead_seconds;
/// Shorter jobs are over before a team that was left out could come back.
constexpr double reserve_job_seconds = 4 * probing_job_seconds;

Choice trial_alone(std::size_t device) {
  return {.team = Team::of(device), .reason = "This device is being measured.", .trial = true};
}

class Chooser {
 public:
  Chooser(const Forecast& forecast, Team usable)
      : forecast_(forecast),
        job_(forecast.job()),
        record_(forecast.record()),
        usable_(usable),
        known_(usable.where([&](std::size_t d) { return forecast.pace(d).known; })) {}

  Choice choose() {
    Choice choice = propose();
    if (!choice.trial && record_.has_timed(choice.team)) return choice;
    const TeamTiming* incumbent = nullptr;
    for (const TeamTiming& timing : record_.team_timings) {
      if (!timing.team.within(usable_)) continue;
      if (incumbent == nullptr || timing.seconds.value() < incumbent->seconds.value())
        incumbent = &timing;
    }
    if (incumbent == nullptr) return choice;
    choice.reserve_seconds = forecast_.scaled(incumbent->seconds.value());
    if (choice.reserve_seconds > reserve_job_seconds)
      choice.reserve = incumbent->team - choice.team;
    return choice;
  }

 private:
  Choice propose() {
    if (known_.empty()) return first_launch();
    find_best();
    if (!usable_.where([&](std::size_t d) { return job_.devices[d].busy_seconds > 0; }).empty())
      return {best_, "Other launches are using some devices, and these should finish first."};
    if (const auto choice = let_warm_up()) return *choice;
    if (const auto choice = probe_doubtful()) return *choice;
    if (const auto choice = try_doubtful_alone()) return *choice;
    if (const auto choice = try_rival()) return *choice;
    if (const auto choice = try_stalled_alone()) return *choice;
    if (!best_.single()) return {best_, "These devices are fastest together."};
    return {best_, job_.divisible ? "This device is fastest alone: the others would not help."
                                  : "The job cannot be split, and this device is the fastest."};
  }

  [[nodiscard]] Choice first_launch() const {
    const std::size_t lead = usable_.lowest([&](std::size_t d) {
      return std::pair(job_.devices[d].busy_seconds, -forecast_.profile().hardware(d).speed_guess);
    });
    const Candidate& device = job_.devices[lead];
    if (!job_.divisible || job_.resident || job_.units <= device.fill_units)
      return {Team::of(lead), "Nothing is measured yet, and this device looks the fastest."};

    const double items = forecast_.units() * job_.items_per_unit;
    if (job_.deferred && device.fixed_bytes_shared > std::max(12 * items, 4e6))
      return {Team::of(lead), "Sharing this job would copy too much for the work it has."};
    return {usable_, "Nothing is measured yet, so each device starts with a small piece.", usable_};
  }

  /// A larger team must win by a margin: it uses more power, and its times vary more.
  void consider(Team team) {
    const double seconds = forecast_.expected(team);
    const double score =
        team.single() ? seconds : seconds * (1 + worthwhile_gain + 0.001 * (team.size() - 2));
    if (!best_.empty() && score >= best_score_) return;
    best_ = team;
    best_seconds_ = seconds;
    best_score_ = score;
  }

  void find_best() {
    for (const std::size_t device : known_) consider(Team::of(device));
    if (!job_.divisible || best_seconds_ < 2 * piece_overhead_seconds) return;

    // A team that its members' speeds say cannot win has at most had a lucky launch.
    const double to_beat = forecast_.modelled(best_) / (1 + worthwhile_gain / 2);
    const auto consider_team = [&](Team team) {
      if (forecast_.modelled(team) < to_beat) consider(team);
    };
    for (const TeamTiming& timing : record_.team_timings)
      if (timing.team.within(known_)) consider_team(timing.team);
    // Grows a team from the fastest device down, passing over those that would hold it up.
    Team team;
    for (Team rest = known_; !rest.empty();) {
      const std::size_t next =
          rest.lowest([&](std::size_t d) { return forecast_.modelled(Team::of(d)); });
      rest.remove(next);
      if (!team.empty() && forecast_.modelled(team | Team::of(next)) >= forecast_.modelled(team))
        continue;
      team.add(next);
      consider_team(team);
    }
  }

  /// After a rest, a CPU's first launches find its caches cold and its threads asleep. They take up
  /// to this many times as long as later ones.
  static constexpr double warm_up_ratio = 3;
  /// Another device's take up to this much longer, while it and the thread that feeds it wake.
  static constexpr double waking_seconds = 400e-6;

  [[nodiscard]] bool may_win_when_warm(Team team, double seconds) const {
    if (!team.single() || best_seconds_ >= brief_launch_seconds) return false;
    const bool cpu = forecast_.profile().hardware(team.first()).cpu;
    return seconds < (cpu ? warm_up_ratio * best_seconds_ : best_seconds_ + waking_seconds);
  }

  /// So a trial lasts for as long as it keeps gaining.
  [[nodiscard]] std::optional<Choice> let_warm_up() const {
    const Team team = record_.last_team;
    const double seconds = record_.gaining_trial_seconds;
    if (seconds == 0 || team == best_ || !team.within(known_) || !may_win_when_warm(team, seconds))
      return {};
    return trial_alone(team.first());
  }

  /// On steep work even a probe has a price, since it may have to be redone. So a device that
  /// has had one, and seems to add next to nothing, waits for a trial that is `due`.
  [[nodiscard]] bool hopeless(std::size_t device) const {
    return record_.cost_map.steep() && record_.costs[device].evidence > 0 && !best_.has(device) &&
           forecast_.modelled(best_ | Team::of(device)) * (1 + worthwhile_gain / 2) >
               forecast_.modelled(best_);
  }

  /// Adds the devices that need measuring to the best team. Scalars that come a second time are no
  /// time step, so they are worth measuring everywhere.
  [[nodiscard]] std::optional<Choice> probe_doubtful() const {
    if (!job_.divisible || best_seconds_ < probing_job_seconds) return {};
    const auto affordable = [&](std::size_t d) {
      return forecast_.pace(d).fixed_shared < best_seconds_ / 3;
    };
    if (best_.single() && !affordable(best_.first())) return {};
    const Team doubtful = usable_.where([&](std::size_t d) {
      const bool stale = forecast_.familiar() && record_.costs[d].inherited;
      return (stale || !forecast_.trusted(d)) && affordable(d) && !hopeless(d);
    });
    if (doubtful.empty() || (best_ | doubtful).single()) return {};
    // A short job can be over each time before a slow thread has asked for its probe.
    const TeamTiming* earlier = record_.find(best_ | doubtful);
    if (earlier != nullptr && earlier->tries >= 6 &&
        doubtful.where([&](std::size_t d) { return forecast_.trusted(d); }).empty())
      return {};
    return Choice{best_ | doubtful, "Some of these devices are still being measured.", doubtful};
  }

  /// Where probes are no use, a device is measured by a whole launch, once the loss is bearable.
  [[nodiscard]] std::optional<Choice> try_doubtful_alone() const {
    if (record_.clock == 0) return {};
    for (const std::size_t device : usable_ - best_) {
      if (forecast_.trusted(device) || hopeless(device)) continue;
      // A first timing may be nearly all recompilation.
      const double one_off = record_.costs[device].evidence > 0 ? recompile_seconds : 0;
      const double loss = forecast_.modelled(Team::of(device)) - one_off - best_seconds_;
      if (4 * loss <= record_.clock) return trial_alone(device);
    }
    return {};
  }

  [[nodiscard]] std::optional<Choice> try_rival() const {
    unsigned launches = 0;
    for (const TeamTiming& timing : record_.team_timings) launches += timing.tries;
    if (launches < 2) return {};

    const int rivals = (job_.divisible ? 2 : 1) * known_.size() - 1;
    const auto worth_trying = [&](Team team) {
      return !team.empty() && team != best_ && (promising(team) || due(team, rivals));
    };
    Team rival;
    for (const std::size_t device : known_) {
      const Team one = Team::of(device);
      const Team neighbour = best_.has(device) ? best_ - one : best_ | one;
      for (const Team team : {one, job_.divisible ? neighbour : Team{}})
        if (worth_trying(team) &&
            (rival.empty() || undisturbed_seconds(team) < undisturbed_seconds(rival)))
          rival = team;
    }
    if (rival.empty()) return {};
    return Choice{rival, "Trying whether these devices are faster than the usual choice.",
                  rival.single() ? Team{} : rival - best_, true};
  }

  /// A short piece that waited for a core, or for a driver's one-off work, makes its device seem a
  /// hundred times as slow as it is. Only a warm launch of its own can clear it.
  [[nodiscard]] std::optional<Choice> try_stalled_alone() const {
    if (job_.resident) return {};
    for (const std::size_t device : known_) {
      const Team alone = Team::of(device);
      const TeamTiming* timing = record_.find(alone);
      if (alone == best_ || record_.has_timed(alone) || (timing && timing->tries >= 3)) continue;
      if (cost_of_clearing(device) > record_.clock * record_.clearing_budget) continue;
      Choice choice = trial_alone(device);
      choice.clearing = true;
      return choice;
    }
    return {};
  }

  /// What that launch may lose; infinite where no stall could explain the device's timings.
  [[nodiscard]] double cost_of_clearing(std::size_t device) const {
    // The threads that copy for the others take a CPU's cores.
    const Hardware& hardware = forecast_.profile().hardware(device);
    const bool crowded = hardware.cpu && !hardware.discrete && !waiting_for_data(best_).empty() &&
                         forecast_.pace(device).piece_seconds(1) < stall_seconds;
    const bool has_reserve =
        job_.divisible && !job_.deferred && best_seconds_ > reserve_job_seconds;
    if (crowded && has_reserve) return best_seconds_ / 2;
    const double seconds = forecast_.expected(Team::of(device));
    const double most = crowded ? 4 * stall_seconds : best_.single() ? stall_seconds : 0;
    return seconds < most ? seconds - best_seconds_ : never;
  }

  [[nodiscard]] Team waiting_for_data(Team team) const {
    return team.where([&](std::size_t d) {
      const Pace& pace = forecast_.pace(d);
      return pace.upload + pace.download > pace.kernel;
    });
  }

  /// Too little is known to rule the team out.
  [[nodiscard]] bool promising(Team team) const {
    if (!team.where([&](std::size_t d) { return hopeless(d); }).empty()) return false;
    const double to_beat = 0.98 * best_seconds_;
    const TeamTiming* timing = record_.find(team);
    if (timing == nullptr) return undisturbed_seconds(team) < to_beat;

    const double seconds = forecast_.scaled(timing->seconds.value());
    const double idle = record_.clock - timing->last_at;
    if (timing->seconds.samples() < 2 && timing->tries < 4) {
      const bool suspect = seconds > 1.15 * forecast_.modelled(team);
      return std::min(0.9 * seconds, suspect ? undisturbed_seconds(team) : never) < to_beat;
    }
    // Its first launches may all have been slow for one-off reasons, so it soon gets a few more.
    if (may_have_been_cold(*timing) && 0.1 * idle > seconds) return true;
    // It lost the lead to a few slow launches, which may have been bad luck.
    return forecast_.scaled(timing->lowest) < 0.95 * to_beat && idle > 4 * best_seconds_;
  }

  [[nodiscard]] bool may_have_been_cold(const TeamTiming& timing) const {
    const Team never_warm = (timing.team - best_).where([&](std::size_t d) {
      return record_.costs[d].kernel.samples() == 0;
    });
    if (!never_warm.empty()) return timing.tries < 8;
    if (!timing.team.single() || timing.tries >= 4) return false;
    return best_seconds_ < 1e-3 || (forecast_.profile().hardware(timing.team.first()).cpu &&
                                    timing.seconds.value() < best_seconds_ + recompile_seconds);
  }

  /// The least that a team could take, if its members were measured while others slowed them.
  [[nodiscard]] double undisturbed_seconds(Team team) const {
    if (!team.single()) return forecast_.expected(team);
    const std::size_t device = team.first();
    const double seconds = forecast_.modelled(team);
    if (forecast_.profile().hardware(device).discrete)
      return std::max(seconds / 2, forecast_.pace(device).kernel * forecast_.units());
    // Only devices that copy the data reveal whether the memory bus is crowded.
    if (bytes_moved(job_) == 0) return seconds / 2.2;
    return seconds / (1.5 + 4 * waiting_for_data(known_).size());
  }

  /// The time since the team last ran has paid for what another try would lose.
  [[nodiscard]] bool due(Team team, int rivals) const {
    const TeamTiming* timing = record_.find(team);
    const double idle = record_.clock - (timing == nullptr ? 0 : timing->last_at);
    const double earned = idle * trial_budget / rivals;
    if (earned < 0.05 * best_seconds_) return false;
    const double there_and_back =
        job_.resident ? 2 * forecast_.units() * job_.move_bytes_per_unit : 0;
    double loss = forecast_.expected(team) - best_seconds_;
    if (may_win_when_warm(team, forecast_.expected(team))) loss *= 2;
    // However slow a newcomer is thought to be, its probe can be taken back.
    if (timing == nullptr && best_.within(team) && job_.repeatable && !job_.resident &&
        !job_.deferred && best_seconds_ > probing_job_seconds)
      loss = std::min(loss, best_seconds_ / 4);
    return earned >= loss + there_and_back * usual_seconds_per_byte;
  }

  const Forecast& forecast_;
  const Job& job_;
  const Record& record_;
  Team usable_;
  Team known_;
  Team best_;
  double best_seconds_ = never;
  double best_score_ = never;
};

}  // namespace

Choice choose_team(const Forecast& forecast, Team usable) {
  if (usable.single()) return {usable, "Only this device is ready for the job."};
  return Chooser(forecast, usable).choose();
}

}  // namespace tandem::schedule
