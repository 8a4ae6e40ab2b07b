// Projects 64 and 1,024 ranks, by running the real planning code in virtual time, and prints a
// Markdown table. The first bottleneck is the cost whose removal would gain most.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "cluster/simulation.hpp"

namespace {

using tandem::sim::Campaign, tandem::sim::Site, tandem::sim::Work;

struct Job {
  std::string name;
  Work work;
  bool distributed = false;
  double halo_bytes = 0;
  int warming_launches = 5;
};

struct Outcome {
  double first = 0;
  double warm = 0;
  double ideal = 0;
};

Outcome project(const Site& site, const Job& job) {
  Campaign campaign(site, job.work, job.distributed, job.halo_bytes);
  const double first = campaign.run();
  for (int launch = 1; launch < job.warming_launches; ++launch) campaign.run();
  std::vector<double> times(5);
  std::ranges::generate(times, [&] { return campaign.run(); });
  std::ranges::sort(times);
  return {first, times[2], campaign.ideal_seconds()};
}

std::string first_bottleneck(const Site& site, const Job& job, const Outcome& outcome) {
  const std::pair<const char*, void (*)(Site&)> cures[] = {
      {job.distributed ? "Bandwidth" : "Rank 0's link", [](Site& s) { s.bytes_per_second *= 1e6; }},
      {"Rank 0's thread",
       [](Site& s) { s.message_seconds = s.decision_seconds = s.share_seconds = 0; }},
      {"Latency", [](Site& s) { s.latency = 0; }},
      {"Each piece's launch", [](Site& s) { s.launch_seconds = 0; }},
      {"Waiting for the slowest", [](Site& s) { s.noise = 0; }}};
  const char* name = nullptr;
  double best = outcome.warm;
  for (const auto& [cost, remove] : cures) {
    Site cured = site;
    remove(cured);
    if (const double seconds = project(cured, job).warm; seconds < best) {
      name = cost;
      best = seconds;
    }
  }
  if (best > 0.99 * outcome.warm) return "None costs 1%";
  return fmt::format("{}: {:.2f} without", name, outcome.ideal / best);
}

}  // namespace

int main() try {
  fmt::print(
      "Simulated.\n\n| Job | Ranks | Ideal, ms | First launch | Warm | First bottleneck |\n"
      "|---|---|---|---|---|---|\n");
  const Work heavy{.units = 1 << 22, .cost = 500, .bytes_in = 4, .bytes_out = 4};
  const auto stencil = [](std::size_t ranks) {
    return Work{
        .units = 2048 * ranks, .items_per_unit = 16384, .cost = 0.2, .bytes_in = 4, .bytes_out = 4};
  };
  for (std::size_t kind = 0; kind < 3; ++kind) {
    for (const std::size_t ranks : {64, 1024}) {
      const Job jobs[] = {{"Heavy, from rank 0", heavy},
                          {"Heavy, distributed", heavy, true, 0, 30},
                          {"Stencil step, distributed", stencil(ranks), true, 4 * 16384, 200}};
      const Job& job = jobs[kind];
      const Site site = tandem::sim::mixed_site(ranks, 1e9);
      const Outcome outcome = project(site, job);
      fmt::print("| {} | {} | {:.1f} | {:.2f} | {:.2f} | {} |\n", job.name, ranks,
                 1e3 * outcome.ideal, outcome.ideal / outcome.first, outcome.ideal / outcome.warm,
                 first_bottleneck(site, job, outcome));
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
