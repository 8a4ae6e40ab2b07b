// How well the work is shared: against each device alone, the best fixed split, and declarations.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "studies/machine.hpp"
#include "studies/study.hpp"

namespace bench {
namespace {

using MakeJob = std::function<Job(std::size_t)>;

double warm_seconds(const Job& job, Engine& engine) {
  const Contender one = on_engine("", job, engine);
  one.call();
  return std::min(one.call().seconds, one.call().seconds);
}

/// Raises `make`'s argument until the job takes the engine at least `seconds`.
Job lasting(double seconds, const MakeJob& make, Engine& engine) {
  for (double effort = 1;;) {
    Job job = make(static_cast<std::size_t>(effort));
    const double taken = warm_seconds(job, engine);
    if (taken >= seconds) return job;
    effort *= std::clamp(1.15 * seconds / taken, 1.15, 32.0);
  }
}

/// Adds "first" and "second": the job's first two runs on an engine that has never seen it, with
/// its builds done and its memory pinned.
void time_first_runs(const Job& job, Team& team, Machine& machine, Outcome& outcome) {
  std::vector<double> first;
  std::vector<double> second;
  for (int trial = 0; trial < (machine.small ? 1 : 3); ++trial) {
    Engine engine = team.new_engine();
    Jobs apart;
    const Job pinning = apart.vector_add(machine.items(1 << 24));
    for (std::size_t d = 0; d < team.devices.size(); ++d) {
      on_engine("", pinning, engine, {.device = d}).call();
    }
    const Contender one = on_engine("", job, engine);
    tandem::Report report;
    job.spoil_output();
    first.push_back(seconds_of([&] { report = one.call(); }));
    job.check_output();
    second.push_back(seconds_of(one.call));
    if (trial == 0) outcome.note("first " + shares(report));
  }
  outcome.figures["first"] = median(first);
  outcome.figures["second"] = median(second);
}

/// The weights under which two devices finish together, by bisection.
std::vector<double> best_fixed_split(const Job& job, Engine& engine) {
  double share = 0.5;
  for (int halvings = 2; halvings < 10; ++halvings) {
    const auto report = on_engine("", job, engine, {.split = {share, 1 - share}}).call();
    const bool first_is_late = report.devices[0].busy_seconds > report.devices[1].busy_seconds;
    share += (first_is_late ? -1.0 : 1.0) / (1 << halvings);
  }
  return {share, 1 - share};
}

Outcome efficiency_on_pair(const MakeJob& make, Machine& machine) {
  Team& team = machine.unequal_pair();
  const Job job = lasting(machine.seconds(0.1), make, team.together);
  Engine fixed = team.new_engine();
  warm_seconds(job, fixed);
  auto contenders = team.contenders(job);
  contenders.push_back(on_engine("fixed", job, fixed, {.split = best_fixed_split(job, fixed)}));
  Outcome outcome = contest(contenders, machine.seconds(0.6));
  time_first_runs(job, team, machine, outcome);
  return outcome;
}

Outcome first_run_against_gpu(const Job& job, Machine& machine) {
  Team& team = machine.whole();
  Outcome outcome =
      contest({on_engine("cpp", job, team.together), on_engine(name_alone(0), job, team.alone[0])},
              machine.seconds(0.5));
  time_first_runs(job, team, machine, outcome);
  return outcome;
}

/// With a kernel that computes for 20 times as long as its result takes to come back.
Outcome heavy_undeclared(Team& team, Machine& machine) {
  const auto make = [&](std::size_t steps) {
    return machine.jobs.fixed_point(machine.items(1 << 24), static_cast<std::uint32_t>(steps));
  };
  const Job job = lasting(21 * warm_seconds(make(0), team.together), make, team.together);
  // As for a kernel whose indices Tandem cannot follow.
  Engine merging = team.new_engine({.infer_reaches = false});
  return contest({on_engine("declared", job, team.together),
                  on_engine("inferred", job.undeclared(), team.together),
                  on_engine("merged", job.undeclared(), merging)},
                 machine.seconds(0.5));
}

/// All devices against each alone. A device that would take long only to lose is not entered.
Outcome against_each_alone(const MakeJob& make, std::size_t n, std::size_t trial_items,
                           Machine& machine) {
  Team& team = machine.whole();
  std::vector<double> trial(team.alone.size());
  if (n > 2 * trial_items) {
    for (std::size_t d = 0; d < trial.size(); ++d) {
      trial[d] = warm_seconds(make(trial_items), team.alone[d]);
    }
  }
  const double best = *std::min_element(trial.begin(), trial.end());

  auto contenders = team.contenders(make(n));
  for (std::size_t d = trial.size(); d-- > 0;) {
    if (trial[d] > 4 * best && trial[d] * n / trial_items > 0.1) {
      contenders.erase(contenders.begin() + 1 + d);
    }
  }
  return contest(contenders, machine.seconds(n > 2 * trial_items ? 0.35 : 0.1));
}

void add_sweep(Studies& studies, const std::string& name, const MakeJob& make,
               std::vector<std::size_t> sizes, std::size_t trial_items, Machine& machine) {
  if (machine.small) sizes.resize(2);
  for (const std::size_t n : sizes) {
    studies.emplace_back(fmt::format("sweep/{}/{}", name, n), [=, &machine] {
      return against_each_alone(make, n, trial_items, machine);
    });
  }
}

}  // namespace

void add_balance_studies(Studies& studies, Machine& machine) {
  Jobs& jobs = machine.jobs;
  const auto with_effort = [&](Job (Jobs::*make)(std::size_t, std::uint32_t), std::size_t n) {
    return [&jobs, make, n = machine.items(n)](std::size_t effort) {
      return (jobs.*make)(n, static_cast<std::uint32_t>(effort));
    };
  };
  for (const auto& [name, make] :
       {std::pair{"fixed_point", &Jobs::fixed_point}, std::pair{"mandelbrot", &Jobs::mandelbrot}}) {
    studies.emplace_back(fmt::format("pair/{}", name),
                         [&machine, make = with_effort(make, 1 << 21)] {
                           return efficiency_on_pair(make, machine);
                         });
    studies.emplace_back(
        fmt::format("heavy/{}", name), [&machine, make = with_effort(make, 1 << 24)] {
          Team& team = machine.whole();
          return first_run_against_gpu(lasting(machine.seconds(0.1), make, team.alone[0]), machine);
        });
  }

  studies.emplace_back("undeclared/heavy",
                       [&] { return heavy_undeclared(machine.whole(), machine); });
  studies.emplace_back("undeclared/heavy_pair",
                       [&] { return heavy_undeclared(machine.unequal_pair(), machine); });

  // All but the powers of two and 1000 are prime.
  const std::vector<std::size_t> sizes{1000,      10'007,     100'003, 1 << 20,
                                       4'000'037, 30'000'001, 1 << 28};
  const auto sweep = [&](const std::string& name, const MakeJob& make) {
    add_sweep(studies, name, make, sizes, 1 << 22, machine);
  };
  sweep("mandelbrot", [&](std::size_t n) { return jobs.mandelbrot(n, 200); });
  sweep("fixed_point", [&](std::size_t n) { return jobs.fixed_point(n, 64); });
  add_sweep(
      studies, "nbody", [&](std::size_t n) { return jobs.nbody(n); }, {251, 1000, 10'007, 100'003},
      4096, machine);
}

}  // namespace bench
