#include "schedule/choice.hpp"

#include <utility>

#include "schedule/residence.hpp"

namespace tandem::schedule {
namespace {

/// A normal distribution as cases `z`, each with its probability.
constexpr std::array<std::pair<double, double>, 6> cases{
    {{-3, 0.006}, {-2, 0.061}, {-1, 0.242}, {0, 0.382}, {1, 0.242}, {2, 0.067}}};

Choice first_choice(const Forecast& forecast, Team usable) {
  const Job& job = forecast.job;
  const std::size_t lead = usable.lowest([&](std::size_t d) {
    const Candidate& device = job.devices[d];
    return std::pair(device.in_shadow_run ? 0 : device.busy_seconds,
                     -forecast.hardware(d).speed_guess);
  });
  if (!job.divisible || job.resident || job.units <= job.devices[lead].fill_units)
    return {Team::of(lead), "Nothing is measured yet, and this device looks the fastest."};
  // An item of a light kernel takes about a nanosecond.
  if (job.deferred &&
      forecast.pace(lead).fixed_shared > std::max(1e-9 * forecast.items(), tuning.wake_up_seconds))
    return {Team::of(lead), "Sharing this job would copy too much for the work it has."};
  return {usable, "Nothing is measured yet, so each device starts with a small piece."};
}

class Chooser {
 public:
  Chooser(const Forecast& forecast, Team usable, Team holding)
      : forecast_(forecast), job_(forecast.job), holding_(holding) {
    list_teams(usable);
    const auto cautious = [&](Team team) { return score(team, 1) + stall_seconds(team); };
    usual_ = !holding.empty() ? holding : std::ranges::min(teams_, {}, [&](Team team) {
      if (is_timed(team)) return std::pair(0, score(team, 1));
      const bool is_being_measured =
          team.any([&](std::size_t d) { return job_.devices[d].in_shadow_run; });
      return std::pair(is_being_measured ? 3 : forecast.record.find(team) ? 2 : 1, cautious(team));
    });
    usual_seconds_ = forecast.seconds(usual_);
  }

  /// Of the trials that should repay themselves and that the budget allows, takes the one that is
  /// expected to gain most.
  [[nodiscard]] Choice choose() const {
    Choice choice{usual_, !usual_.single() ? "These devices are fastest together."
                          : job_.divisible
                              ? "This device is fastest alone: the others would not help."
                              : "The job cannot be split, and this device is the fastest."};
    const Record& record = forecast_.record;
    const double early = tuning.early_regret_rate * std::max(0.0, record.seconds - usual_seconds_);
    const double budget = std::min(tuning.first_regret * usual_seconds_, early) +
                          tuning.slack_seconds + tuning.regret_rate * record.seconds -
                          record.regret;
    const double horizon = std::max(tuning.horizon, record.seconds / usual_seconds_);
    // A team that is new, or still waking up, has not yet shown what there is to beat.
    if ((holding_.empty() && !is_timed(usual_)) ||
        (record.last_team == usual_ &&
         forecast_.waking_seconds(usual_.first()) > 2 * tuning.margin * usual_seconds_))
      return choice;
    double best_value = 0;
    for (const Team team : teams_) {
      if (team == usual_ || (team - usual_).any([&](std::size_t d) { return !may_try(d); }))
        continue;
      const auto [gain, loss] = gain_and_loss(team);
      if (gain * horizon <= best_value) continue;
      const double stall = stall_seconds(team);
      const bool guarded = has_fallback(forecast_, team, usual_);
      const bool risky = forecast_.seconds(team, 2) + stall >
                         tuning.max_slowdown * usual_seconds_ + tuning.slack_seconds;
      const bool prefers_shadow = !holding_.empty() || (risky && (!guarded || stall > 0));
      const std::optional<Shadow> shadow = prefers_shadow ? shadow_for(team) : std::nullopt;
      const bool is_safe = !risky || guarded || job_.shadows == Job::Shadows::none;
      // Resident data moves only to a team that is expected to win, and has a budget of its own.
      const bool allowed = shadow             ? shadow->copy_seconds <= budget
                           : holding_.empty() ? is_safe && loss - gain <= budget
                                              : is_safe && score(team, 0) < score(usual_, 0);
      const double value = gain * horizon - (shadow ? shadow->copy_seconds : loss);
      if (!allowed || value <= best_value) continue;
      best_value = value;
      choice.team = shadow ? usual_ : team;
      choice.shadow = shadow;
    }
    if (choice.team != usual_) choice.reason = "These devices may be faster than the usual choice.";
    return choice;
  }

 private:
  /// Each device alone, the teams that have run, and those that grow from the fastest device down.
  void list_teams(Team usable) {
    const auto add = [&](Team team) {
      const Team lead =
          Team::of(team.lowest([&](std::size_t d) { return forecast_.pace(d).per_unit(); }));
      // A team whose members' speeds say that it cannot win has at most had a lucky launch.
      if (team.within(usable) && std::ranges::count(teams_, team) == 0 &&
          (team == lead || forecast_.may_help(team - lead, lead)))
        teams_.push_back(team);
    };
    for (const std::size_t device : usable) add(Team::of(device));
    if (!job_.divisible) return;
    for (const TeamTime& timed : forecast_.record.teams) add(timed.team);
    for (const double z : {0, -2}) {
      Team team;
      double seconds = never;
      for (Team rest = usable; !rest.empty();) {
        const Team next = Team::of(
            rest.lowest([&](std::size_t d) { return forecast_.modelled(Team::of(d), z); }));
        rest = rest - next;
        const double with_it = forecast_.modelled(team | next, z);
        // A device that holds data also has halos to exchange, and every kernel to compile.
        if (with_it * (1 + tuning.margin / (job_.resident ? 1 : 6)) > seconds && !team.single())
          continue;
        team = team | next;
        seconds = with_it;
      }
      add(team);
    }
  }

  [[nodiscard]] bool may_try(std::size_t device) const {
    const auto runs_all_at_once = [&](std::size_t d) {
      return job_.devices[d].fill_units >= job_.units;
    };
    return !job_.devices[device].in_shadow_run &&
           (!job_.groups_may_wait || runs_all_at_once(device) || !usual_.any(runs_all_at_once));
  }

  [[nodiscard]] bool is_timed(Team team) const {
    const TeamTime* const timed = forecast_.record.find(team);
    return timed != nullptr && timed->finished;
  }

  /// The team's time for all the work on the job's data. Several devices must win by a margin.
  [[nodiscard]] double score(Team team, double z) const {
    return (forecast_.seconds(team, z) + seconds_of_other_kernels(forecast_, team)) *
           (team.single() ? 1 : 1 + tuning.margin);
  }

  [[nodiscard]] std::pair<double, double> gain_and_loss(Team team) const {
    const double to_beat = score(usual_, 0);
    const double most =
        has_fallback(forecast_, team, usual_) ? tuning.fallback_loss * to_beat : never;
    // Things also change all at once, as when another program stops using a device.
    const double median = score(team, 0);
    const double age =
        std::min(1.0, std::pow(std::log(score(team, 1) / median) / tuning.established_spread, 2));
    const double least = median * std::max(1 / tuning.largest_change,
                                           forecast_.overhead(team) / forecast_.seconds(team));
    double gain = age * tuning.change_chance * std::clamp(to_beat - least, 0.0, to_beat / 2);
    double loss = switch_seconds(job_);
    for (const auto& [z, probability] : cases) {
      const double excess = score(team, z) - to_beat;
      gain += probability * std::max(0.0, -excess - tuning.margin * to_beat);
      loss += probability * std::clamp(excess, 0.0, most);
    }
    return {gain, loss};
  }

  /// A device that shares the job may get pieces of any width.
  [[nodiscard]] double compile_seconds(std::size_t device, Team team) const {
    return std::max(forecast_.compile_seconds(device, forecast_.units()),
                    team.single() ? 0 : forecast_.compile_seconds(device, 0));
  }
  [[nodiscard]] double stall_seconds(Team team) const {
    return (team - usual_).sum([&](std::size_t d) { return compile_seconds(d, team); });
  }

  /// A run that would make the team less risky, if its copies would not hold up this launch.
  [[nodiscard]] std::optional<Shadow> shadow_for(Team team) const {
    if (team.within(usual_) || job_.units == 0 || job_.shadows < Job::Shadows::whole) return {};
    const std::size_t device = (team - usual_).lowest([&](std::size_t d) {
      return std::pair(-compile_seconds(d, team), forecast_.established(d));
    });
    const bool is_fresh =
        forecast_.record.cost_map.steep() ||
        forecast_.record.costs[device].kernel.spread() < tuning.established_spread;
    if (is_fresh && compile_seconds(device, team) == 0) return {};
    const Pace& pace = forecast_.pace(device);
    const double bytes = ((tuning.max_slowdown - 1) * usual_seconds_ + tuning.slack_seconds) /
                         tuning.copy_seconds_per_byte;
    // Whoever needs the device has to wait for the run.
    const auto is_short = [&](double part) {
      return forecast_.modelled(Team::of(device), 1) * part / forecast_.units() <=
             std::max(tuning.shadow_seconds, usual_seconds_);
    };
    const auto wide = static_cast<double>(job_.wide_units);
    double units = std::min(std::max(pace.fill, tuning.slack_seconds / pace.per_unit()),
                            (bytes / 2 - job_.whole_bytes) / std::max(job_.bytes_per_unit, 1.0));
    units = std::max(units, pace.fill);
    if (!team.single() &&
        forecast_.compile_seconds(device, 0) > forecast_.compile_seconds(device, wide))
      units = std::min(units, wide - 1);
    else if (forecast_.units() >= wide && is_short(wide))
      units = std::max(units, wide);
    const std::uint64_t size =
        job_.shadows == Job::Shadows::parts ? whole_units(units, job_.units) : job_.units;
    const double copied = job_.whole_bytes + static_cast<double>(size) * job_.bytes_per_unit;
    if (copied > bytes || job_.devices[device].busy_seconds > 0 ||
        size > job_.devices[device].max_units || !is_short(static_cast<double>(size)))
      return {};
    const std::uint64_t begin = (job_.units - size) / 2;  // The middle is the most typical.
    return Shadow{device,
                  {begin, begin + size},
                  copied * tuning.copy_seconds_per_byte + switch_seconds(job_)};
  }

  const Forecast& forecast_;
  const Job& job_;
  Team holding_;
  std::vector<Team> teams_;
  Team usual_;
  double usual_seconds_ = 0;
};

}  // namespace

bool has_fallback(const Forecast& forecast, Team on_trial, Team usual) {
  const Job& job = forecast.job;
  const auto takes_much_at_once = [&](std::size_t d) {
    return forecast.pace(d).fill > tuning.fallback_loss * forecast.units();
  };
  return job.divisible && !job.resident && !(job.deferred && on_trial.single()) &&
         forecast.seconds(usual) > tuning.slack_seconds &&
         !(on_trial.single() && on_trial.any(takes_much_at_once));
}

double switch_seconds(const Job& job) {
  return job.repeats.count > 0 ? tuning.slack_seconds : tuning.piece_seconds;
}

Choice choose_team(const Forecast& forecast, Team usable, Team holding) {
  if (usable.single()) return {usable, "Only this device is ready for the job."};
  if (forecast.pace(usable.first()).known()) return Chooser(forecast, usable, holding).choose();
  return holding.empty() ? first_choice(forecast, usable)
                         : Choice{holding, "The data is on these devices."};
}

}  // namespace tandem::schedule
