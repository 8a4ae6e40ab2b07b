// Faults at every call in turn, and in seeded schedules. TANDEM_FAULT_SCHEDULES=10000 runs that
// many schedules, and tries every effect at every call where the quick run takes them in rotation.
// TANDEM_FAULT_SEED sets the first seed, to repeat one schedule or to share them among processes.
#include <array>
#include <cstdlib>

#include "machines/script.hpp"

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
/// and so on until the calls run out. A quick run may take only every `stride`th call.
void sweep(const std::string& victim,
           const std::function<void(const std::function<Effect()>& arm)>& trial,
           const std::string& machine = machine_of({discrete("discrete"), in_place("in_place")}),
           std::uint64_t stride = 1) {
  const std::size_t effects_per_call = thorough_run() != nullptr ? effects.size() : 1;
  if (thorough_run() != nullptr) stride = 1;
  std::uint64_t nth = 1;
  for (bool fired = true; fired && !testing::Test::HasFailure(); nth += stride) {
    fired = false;
    for (std::size_t i = 0; i < effects_per_call; ++i) {
      const emulated::Fault fault{.device = victim,
                                  .nth = nth,
                                  .effect = effects[(nth + i) % effects.size()],
                                  .status = statuses[nth % statuses.size()]};
      SCOPED_TRACE(describe(fault));
      emulated::use_machine(machine);
      EXPECT_NO_THROW(trial([&] {
        emulated::arm(fault);
        return fault.effect;
      }));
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

/// A round of commands, which is repeated until its launches follow plans.
struct QueuedJob {
  /// What a passing fault can cost, if the launches wait for each other.
  enum class Risk { none, only_copy, update };

  const char* name;
  Risk risk;
  void (*round)(Script&);
  std::size_t length = Script::default_length;
};

constexpr QueuedJob queued_jobs[] = {
    {"stencil", QueuedJob::Risk::only_copy,
     [](Script& script) {
       script.blend(Part::a, Part::b);
       script.blend(Part::b, Part::a);
     }},
    {"updates", QueuedJob::Risk::update,
     [](Script& script) {
       script.advance(Part::a);
       script.select(Part::a, Part::b);
       script.advance(Part::a);
     }},
    {"ranges", QueuedJob::Risk::none,
     [](Script& script) {
       script.advance(Part::range);
       script.select(Part::range, Part::other_range);
       script.blend(Part::other_range, Part::range);
     }},
    {"copies", QueuedJob::Risk::update,
     [](Script& script) {
       script.callbacks = true;
       script.copy(Part::range, Part::a);
       script.advance(Part::a);
       script.copy(Part::a, Part::b);
       script.blend(Part::b, Part::c);
       script.copy(Part::c, Part::range);
     }},
    {"images", QueuedJob::Risk::update,
     [](Script& script) {
       script.brighten(Part::a, Part::b);
       script.blend(Part::b, Part::a);
       script.brighten({Part::b, Part::low}, {Part::c, Part::high});
       script.brighten({Part::b, Part::high}, {Part::c, Part::low});
     }},
    {"parts", QueuedJob::Risk::update, [](Script& script) {
       script.blend({Part::a, Part::low}, {Part::a, Part::high});
       script.advance({Part::a, Part::low});
       script.look({Part::a, Part::high});
       script.blend({Part::a, Part::high}, {Part::range, Part::low});
     }}};

/// Once `Script::check` has found no wrong value, each error must say what was lost.
void expect_only_losses(const std::vector<std::string>& errors) {
  using testing::HasSubstr;
  EXPECT_THAT(errors, testing::Each(testing::AnyOf(HasSubstr("were lost"), HasSubstr("incomplete"),
                                                   HasSubstr("No output was changed"),
                                                   HasSubstr("earlier launch"))));
}

std::string device_of_kind(std::string_view kind, std::string_view name) {
  return kind == "discrete" ? discrete(name)
         : kind == "igpu"   ? in_place(name, R"("caches_writes": true)")
                            : discrete(name, R"("type": "cpu", "in_place_alignment": 1)");
}

/// Returns whether the job's launches followed plans when the fault was armed.
bool run_warm(const QueuedJob& job, bool split, bool blocking, const std::function<Effect()>& arm) {
  tandem::Engine engine({.disk_cache = false});
  Script script(engine, job.length);
  script.options.split = {1, split ? 1.0 : 0.0};
  script.blocking = blocking;
  const bool is_warm = script.warm_up(job.round);

  const Effect effect = arm();
  job.round(script);
  const std::vector<std::string> errors = script.check();

  expect_only_losses(errors);
  if (!blocking) return is_warm;
  const bool passes = effect != Effect::lose_context && effect != Effect::lose_device;
  if (job.risk == QueuedJob::Risk::none || (job.risk == QueuedJob::Risk::only_copy && passes)) {
    EXPECT_THAT(errors, testing::IsEmpty());
  }
  return is_warm;
}

class FaultAtEachQueuedCall : public testing::TestWithParam<const char*> {
 protected:
  static void sweep_jobs(bool split, bool blocking, std::uint64_t stride) {
    const std::string machine =
        machine_of({device_of_kind(GetParam(), "victim"), discrete("sound")});
    bool any_warm = false;
    for (const QueuedJob& job : queued_jobs) {
      SCOPED_TRACE(job.name);
      // Some launches never follow a plan on some devices, and the other sweeps cover those.
      emulated::use_machine(machine);
      if (!run_warm(job, split, blocking, [] { return Effect::refuse; }) && !thorough_run())
        continue;
      any_warm = true;
      const auto trial = [&](const auto& arm) { run_warm(job, split, blocking, arm); };
      sweep("victim", trial, machine, stride);
    }
    EXPECT_TRUE(any_warm || (split && GetParam() == std::string_view("igpu")));
  }
};

TEST_P(FaultAtEachQueuedCall, OnOneDeviceGivesNoWrongValue) { sweep_jobs(false, false, 5); }
TEST_P(FaultAtEachQueuedCall, OfASplitGivesNoWrongValue) { sweep_jobs(true, false, 9); }
TEST_P(FaultAtEachQueuedCall, OfABlockingRunKeepsEveryPromise) {
  sweep_jobs(false, true, 11);
  if (thorough_run()) sweep_jobs(true, true, 1);
}

INSTANTIATE_TEST_SUITE_P(Victim, FaultAtEachQueuedCall, testing::Values("discrete", "igpu", "cpu"),
                         [](const auto& victim) { return victim.param; });

TEST(FaultInBands, GivesNoWrongValue) {
  constexpr QueuedJob frames{"frames", QueuedJob::Risk::update,
                             [](Script& script) {
                               script.copy(Part::range, Part::a);
                               script.blend(Part::a, Part::b);
                               script.copy(Part::b, Part::other_range);
                             },
                             (2 << 20) + 256};
  const auto trial = [&](const auto& arm) { run_warm(frames, false, false, arm); };
  sweep("victim", trial, machine_of({discrete("victim"), discrete("sound")}, 0.1), /*stride=*/23);
}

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

/// A random round of commands, warm, on two or three devices of which all but the last may fail.
std::uint64_t run_queued_schedule(unsigned seed) {
  Dice dice(seed);
  std::vector<std::string> devices(2 + dice.below(2));
  for (std::size_t d = 0; d < devices.size(); ++d) {
    devices[d] = device_of_kind(dice.one_of(std::array{"discrete", "discrete", "igpu", "cpu"}),
                                fmt::format("d{}", d));
  }
  emulated::use_machine(machine_of(devices));
  tandem::Engine engine({.disk_cache = false});
  Script script(engine);
  script.options.split.assign(devices.size(), static_cast<double>(dice.below(2)));
  script.options.split[0] = 1;
  script.callbacks = dice.below(4) == 0;
  const auto round = [&](Script& on) {
    Dice commands(seed);
    for (int i = 0; i < 6; ++i) on.draw_command(commands);
  };
  script.warm_up(round);

  std::string story = fmt::format("seed {}: ", seed);
  for (std::size_t faults = 1 + dice.below(3); faults > 0; --faults) {
    const emulated::Fault fault =
        draw_fault(dice, fmt::format("d{}", dice.below(devices.size() - 1)));
    story += describe(fault);
    emulated::arm(fault);
  }
  SCOPED_TRACE(story);
  for (int part = 0; part < 2; ++part) {
    round(script);
    round(script);
    expect_only_losses(script.check());
  }
  return emulated::counters().faults_fired;
}

void run_schedules(std::uint64_t (*run_one)(unsigned seed), unsigned quick_count) {
  const auto has_failure = testing::Test::HasFailure;
  const unsigned schedules = thorough_run() != nullptr ? std::stoul(thorough_run()) : quick_count;
  const char* const stated_seed = std::getenv("TANDEM_FAULT_SEED");
  const unsigned first = stated_seed != nullptr ? std::stoul(stated_seed) : 0;
  unsigned struck = 0;

  for (unsigned seed = first; seed < first + schedules && !has_failure(); ++seed) {
    struck += run_one(seed) > 0;
    SCOPED_TRACE(seed);
    expect_no_leaks();
  }

  EXPECT_TRUE(struck >= schedules / 3 || has_failure()) << "only " << struck << " met a fault";
}

TEST(FaultSchedules, LeaveTheResultExactWhileOneDeviceIsSound) { run_schedules(run_schedule, 100); }
TEST(FaultSchedules, GiveNoWrongValueWithWorkQueued) { run_schedules(run_queued_schedule, 20); }

}  // namespace
}  // namespace machines
