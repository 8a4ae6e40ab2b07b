// Faults at every call in turn, and in seeded schedules. TANDEM_FAULT_SCHEDULES=10000 runs that
// many schedules, and tries every effect at every call where the quick run takes them in rotation.
// TANDEM_FAULT_SEED sets the first seed, to repeat one schedule or to share them among processes.
#include <array>
#include <cstdlib>
#include <random>

#include "machines/rig.hpp"

namespace machines {
namespace {

constexpr std::array effects{Effect::refuse,    Effect::fail_halfway, Effect::lose_context,
                             Effect::garble,    Effect::fail_unrun,   Effect::lose_device,
                             Effect::fail_after};
/// CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, and a code of
/// NVIDIA's that no header names.
constexpr std::array statuses{-4, -5, -6, -9999};

const char* thorough_run() { return std::getenv("TANDEM_FAULT_SCHEDULES"); }

std::string describe(const emulated::Fault& fault) {
  return fmt::format("{} call {} of {}, {} times, effect {}, status {}; ", fault.call, fault.nth,
                     fault.device, fault.times, static_cast<int>(fault.effect), fault.status);
}

/// A device that is never faulty leaves no excuse, except that a faulty one held an Array's data.
void run_despite_faults(const Job& job, Rig& rig, Options options) {
  try {
    job.run(rig, options, default_items);
  } catch (const tandem::DeviceError& error) {
    const bool names_lost_data =
        std::string_view(error.what()).find("were lost") != std::string_view::npos;
    EXPECT_TRUE(job.run == run_arrays && names_lost_data) << error.what();
  }
}

/// Runs `trial` with a fault at the first call to `victim` after it calls `arm`, then the second,
/// and so on until the calls run out.
void sweep(const std::string& victim,
           const std::function<void(const std::function<void()>& arm)>& trial) {
  const std::size_t effects_per_call = thorough_run() != nullptr ? effects.size() : 1;
  std::uint64_t nth = 1;
  for (bool fired = true; fired && !testing::Test::HasFailure(); ++nth) {
    fired = false;
    for (std::size_t i = 0; i < effects_per_call; ++i) {
      const emulated::Fault fault{.device = victim,
                                  .nth = nth,
                                  .effect = effects[(nth + i) % effects.size()],
                                  .status = statuses[nth % statuses.size()]};
      SCOPED_TRACE(describe(fault));
      emulated::use_machine(machine_of({discrete("discrete"), in_place("in_place")}));
      EXPECT_NO_THROW(trial([&] { emulated::arm(fault); }));
      fired = fired || emulated::counters().faults_fired > 0;
      expect_no_leaks();
    }
  }
  EXPECT_TRUE(nth > 5 || testing::Test::HasFailure()) << victim << " took no part";
}

class FaultAtEachCall : public testing::TestWithParam<const char*> {};

TEST_P(FaultAtEachCall, OfOpeningAndBuildingLeavesTheResultExact) {
  sweep(GetParam(), [](const auto& arm) {
    arm();
    Rig rig({.disk_cache = true});
    rig.wake();
    emulated::disarm();
    run_inout(rig, rig.evenly());
  });
}

TEST_P(FaultAtEachCall, OfARunLeavesTheResultExact) {
  for (const Job& job : all_jobs) {
    SCOPED_TRACE(job.name);
    sweep(GetParam(), [&](const auto& arm) {
      Rig rig;
      rig.wake();
      arm();
      run_despite_faults(job, rig, rig.evenly());
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Victim, FaultAtEachCall, testing::Values("discrete", "in_place"),
                         [](const auto& victim) { return victim.param; });

/// Draws by remainder, since the standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(unsigned seed) : bits_(seed) {}
  std::size_t below(std::size_t bound) { return bits_() % bound; }
  template <class Choices>
  auto one_of(const Choices& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::mt19937 bits_;
};

emulated::Fault draw_fault(Dice& dice, std::string device) {
  constexpr std::array calls{"clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clCreateBuffer",
                             "clEnqueueWriteBuffer",   "clEnqueueMapBuffer",  "clGetEventInfo"};
  const bool by_name = dice.below(2) == 0;
  return {.device = std::move(device),
          .call = by_name ? dice.one_of(calls) : "",
          .nth = 1 + dice.below(by_name ? 4 : 80),
          .times = dice.one_of(std::array<std::uint64_t, 4>{1, 1, 3, emulated::forever}),
          .effect = dice.one_of(effects),
          .status = dice.one_of(statuses)};
}

/// Two jobs on two to four devices, all but one of which may fail. Returns how many faults fired.
std::uint64_t run_schedule(unsigned seed) {
  Dice dice(seed);
  std::vector<std::string> devices(2 + dice.below(3));
  for (std::size_t d = 0; d < devices.size(); ++d) {
    const auto make = dice.below(2) == 0 ? discrete : in_place;
    devices[d] =
        make(fmt::format("d{}", d), fmt::format(R"("items_per_second": {}e9)", 1 + dice.below(4)));
  }
  emulated::use_machine(machine_of(devices, 500));
  const std::size_t sound = dice.below(devices.size());
  Rig rig({.device_memory_budget = dice.below(4) == 0 ? 512U << 10 : 0, .disk_cache = false});
  if (dice.below(4) != 0) rig.wake();

  std::string story = fmt::format("seed {}: ", seed);
  for (std::size_t faults = 1 + dice.below(4); faults > 0; --faults) {
    const std::size_t victim = (sound + 1 + dice.below(devices.size() - 1)) % devices.size();
    const emulated::Fault fault = draw_fault(dice, fmt::format("d{}", victim));
    story += describe(fault);
    emulated::arm(fault);
  }
  for (int launch = 0; launch < 2; ++launch) {
    const Job job = dice.one_of(all_jobs);
    tandem::RunOptions options = dice.below(2) == 0 ? rig.evenly() : tandem::RunOptions{};
    options.isolate = dice.below(4) == 0;
    story += fmt::format("{} {}; ", options.split.empty() ? "measured" : "even", job.name);
    SCOPED_TRACE(story);
    EXPECT_NO_THROW(run_despite_faults(job, rig, options));
  }
  return emulated::counters().faults_fired;
}

TEST(FaultSchedules, LeaveTheResultExactWhileOneDeviceIsSound) {
  const unsigned schedules = thorough_run() != nullptr ? std::stoul(thorough_run()) : 100;
  const char* const stated_seed = std::getenv("TANDEM_FAULT_SEED");
  const unsigned first = stated_seed != nullptr ? std::stoul(stated_seed) : 0;
  unsigned struck = 0;

  for (unsigned seed = first; seed < first + schedules && !HasFailure(); ++seed) {
    struck += run_schedule(seed) > 0;
    SCOPED_TRACE(seed);
    expect_no_leaks();
  }

  EXPECT_TRUE(struck >= schedules / 3 || HasFailure()) << "only " << struck << " met a fault";
}

}  // namespace
}  // namespace machines
