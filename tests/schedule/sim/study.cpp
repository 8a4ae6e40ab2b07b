#include "schedule/sim/study.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "schedule/sim/programs.hpp"
#include "schedule/sim/rivals.hpp"
#include "schedule/sim/session.hpp"

namespace tandem::sim {
namespace {

constexpr int warm_up_calls = 5;
constexpr int timed_calls = 3;

/// For each kind of rival, a score for each of its settings.
using Contest = std::map<std::string, std::map<std::string, Score>>;

double time_with_a_loss(Case made) {
  Machine& machine = made.machine;
  machine.devices = {machine.devices[0], machine.devices[0]};
  made.work.cost *= Random(made.work.units).log_uniform(0.1, 5) / ideal_seconds(machine, made.work);
  Session session(machine);
  session.repeat(made.work, warm_up_calls);
  session.machine.devices[made.work.units % 2].lost_at = ideal_seconds(machine, made.work) / 2;
  return session.run(made.work).seconds / ideal_seconds(session.machine, made.work);
}

void run_case(std::uint64_t seed, Study& study, Contest& contest) {
  const Case made = make_case(seed);
  const Machine& machine = made.machine;
  const Work& work = made.work;
  const double ideal = ideal_seconds(machine, work);
  const auto add = [&](Score& score, double seconds) {
    score.efficiency[static_cast<std::size_t>(made.family)].values.push_back(ideal / seconds);
    return seconds;
  };
  const auto rival = [&](const std::string& kind, const std::string& setting, double seconds) {
    Score& score = contest[kind][setting];
    score.policy = kind + setting;
    return add(score, seconds);
  };

  Random random(seed);
  const std::vector<double> probed = probe_throughputs(machine, work, random);
  const double single = rival("Best single device", "", best_single_device(machine, work, random));
  const double split = rival("Best fixed split", "", best_fixed_split(machine, work, random));
  rival("Equal split", "", equal_split(machine, work, random));
  rival("Static weights", "", static_weights(machine, work, probed, random));
  for (const std::uint64_t chunks : {256, 1024, 4096})
    rival("Fixed chunks", fmt::format(", {}", chunks), fixed_chunks(machine, work, chunks, random));
  for (const double k : {1, 2, 4})
    rival("HGuided", fmt::format(", k = {}", k), hguided(machine, work, probed, k, random));

  const std::vector<double> steep = against_gpu_alone(make_steep_case(seed), 12, seed);
  study.steep_first.values.push_back(steep.front());
  study.steep_later.values.push_back(*std::max_element(steep.begin() + 1, steep.end()));

  Session session(machine, seed);
  const std::vector<double> early = session.repeat(work, warm_up_calls);
  const double warm = Sample{session.repeat(work, timed_calls)}.quantile(0.5);
  add(study.first, early[0]);
  add(study.warm, warm);
  study.second_over_best_split.values.push_back(early[1] / split);
  study.warm_over_best_split.values.push_back(warm / split);
  study.warm_over_best_device.values.push_back(warm / single);
  if (single >= 0.1) study.first_over_best_device.values.push_back(early[0] / single);
  if (made.family == Family::even) study.loss_over_ideal.values.push_back(time_with_a_loss(made));
}

}  // namespace

double Sample::mean() const {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double Sample::quantile(double part) const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return sorted[static_cast<std::size_t>(part * static_cast<double>(sorted.size() - 1))];
}

double Sample::within(double limit) const {
  return static_cast<double>(std::ranges::count_if(values, [&](double v) { return v <= limit; })) /
         static_cast<double>(values.size());
}

Sample Score::compute_bound() const {
  Sample all;
  for (const Family family : {Family::even, Family::ramped, Family::spiky})
    for (const double value : efficiency[static_cast<std::size_t>(family)].values)
      all.values.push_back(value);
  return all;
}

double Score::time_lost() const {
  Sample lost;
  for (const Sample& family : efficiency)
    for (const double value : family.values) lost.values.push_back(1 / value - 1);
  return lost.mean();
}

std::vector<double> against_gpu_alone(const Case& made, int calls, std::uint64_t seed) {
  Machine gpu_only = made.machine;
  gpu_only.devices.resize(1);
  gpu_only.noise = 0;
  const std::vector<double> alone = Session(gpu_only).repeat(made.work, 5);
  std::vector<double> ratios = Session(made.machine, seed).repeat(made.work, calls);
  for (std::size_t call = 0; call < ratios.size(); ++call)
    ratios[call] /= call == 0 ? alone.front() : alone.back();
  return ratios;
}

Study run_study(std::uint64_t cases, std::uint64_t first_seed) {
  Study study;
  Contest contest;
  for (std::uint64_t seed = first_seed; seed < first_seed + cases; ++seed) {
    run_case(seed, study, contest);
    const Steps steps = run_program(make_program(seed), seed);
    study.program_warm.values.push_back(steps.warm);
    study.program_loss.values.push_back(steps.total);
    study.program_worst.values.push_back(steps.worst);
  }
  for (const auto& kind : contest)
    study.rivals.push_back(std::ranges::min_element(kind.second, {}, [](const auto& setting) {
                             return setting.second.time_lost();
                           })->second);
  std::ranges::sort(study.rivals, {}, &Score::time_lost);
  return study;
}

}  // namespace tandem::sim
