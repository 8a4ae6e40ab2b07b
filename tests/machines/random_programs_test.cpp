// Random queued programs under the test driver's rules, which are stricter than any real driver's.
// TANDEM_TEST_PROGRAMS sets how many each test runs.
#include <cstdlib>
#include <future>
#include <map>

#include "machines/script.hpp"

namespace machines {
namespace {

const std::map<std::string, std::string> program_machines{
    {"two_cards", machine_of({discrete("first"), discrete("second")})},
    {"caching_igpu", machine_of({in_place("igpu", R"("caches_writes": true)"), discrete("dgpu")})},
    {"copying_igpu",
     machine_of({in_place("igpu", R"("max_shared_bytes": 8192)"), discrete("dgpu")})},
    {"hybrid_laptop", "hybrid_laptop"},
    {"amd_apu", "amd_apu"},
    {"ivy_bridge", "ivy_bridge"}};

/// Returns how many of its launches followed a plan.
std::size_t run_program(tandem::Engine& engine, unsigned seed) {
  SCOPED_TRACE(seed);
  Dice dice(seed);
  Script script(engine);
  const std::vector<double> evenly(engine.devices().size(), 1);
  const std::array<tandem::RunOptions, 4> options{
      {{.device = 0}, {.split = evenly}, {.device = 1}, {}}};
  for (int step = 0; step < 250; ++step) {
    // Mostly the same options, so that launches come often enough to be repeated.
    script.options = dice.below(8) == 0 ? dice.one_of(options) : options[seed % options.size()];
    script.blocking = dice.below(16) == 0;
    script.callbacks = dice.below(16) == 0;
    script.draw_command(dice);
  }
  EXPECT_THAT(script.check(), testing::IsEmpty());
  return script.repeated();
}

class RandomPrograms : public Emulated, public testing::WithParamInterface<const char*> {
 protected:
  static void run_programs(std::uint64_t budget, unsigned threads) {
    const char* const stated = std::getenv("TANDEM_TEST_PROGRAMS");
    const unsigned programs = stated != nullptr ? std::stoul(stated) : std::max(2U, threads);
    emulated::use_machine(program_machines.at(GetParam()));
    tandem::Engine engine({.device_memory_budget = budget, .disk_cache = false});
    const auto run_share = [&](unsigned first) {
      std::size_t repeated = 0;
      for (unsigned seed = first; seed < programs && !HasFailure(); seed += threads)
        repeated += run_program(engine, seed);
      return repeated;
    };

    std::vector<std::future<std::size_t>> shares(threads);
    for (unsigned t = 0; t < threads; ++t) shares[t] = std::async(std::launch::async, run_share, t);
    std::size_t repeated = 0;
    for (auto& share : shares) repeated += share.get();

    if (threads == 1) {
      EXPECT_GT(repeated, 0U);
    }
  }
};

TEST_P(RandomPrograms, AreExact) { run_programs(0, 1); }

using CrowdedPrograms = RandomPrograms;

TEST_P(CrowdedPrograms, AreExactWithRoomForFewOfTheirArrays) {
  run_programs(5 * Script::default_length * sizeof(std::uint32_t) / 2, 1);
}

TEST_P(CrowdedPrograms, AreExactFromSeveralThreads) { run_programs(0, 3); }

INSTANTIATE_TEST_SUITE_P(On, CrowdedPrograms, testing::Values("two_cards", "caching_igpu"),
                         [](const auto& machine) { return machine.param; });
INSTANTIATE_TEST_SUITE_P(On, RandomPrograms,
                         testing::Values("two_cards", "caching_igpu", "copying_igpu",
                                         "hybrid_laptop", "amd_apu", "ivy_bridge"),
                         [](const auto& machine) { return machine.param; });

}  // namespace
}  // namespace machines
