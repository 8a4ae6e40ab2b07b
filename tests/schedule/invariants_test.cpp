#include <deque>

#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

Job arbitrary_job(std::size_t devices, Random& random) {
  Job job{.units = random.chance(0.5) ? random.below(6) : 300,
          .items_per_unit = random.chance(0.5) ? 1 : 1e5,
          .variant = random.below(2),
          .divisible = random.chance(0.85),
          .repeatable = random.chance(0.8),
          .shadows = static_cast<Job::Shadows>(random.below(4)),
          .deferred = random.chance(0.3),
          .resident = random.chance(0.3),
          .move_bytes_per_unit = 100,
          .halo_units = random.below(3),
          .watched = random.chance(0.3)};
  const bool fixed = random.chance(0.25);
  for (std::size_t device = 0; device < devices; ++device) {
    const std::uint64_t begin = random.chance(0.5) ? 0 : random.below(job.units);
    job.devices.push_back(
        {.state = random.chance(0.6) ? State::ready : static_cast<State>(random.below(3)),
         .busy_seconds = random.chance(0.1) ? 0.1 : 0,
         .fill_units = 1 + random.below(40),
         .max_units = random.chance(0.2) ? 1 + random.below(50) : job.units + 1,
         .depth = 1 + static_cast<unsigned>(random.below(3)),
         .bytes_in_per_unit = random.chance(0.5) ? 1e6 : 0,
         .fixed_bytes_shared = random.chance(0.3) ? 1e7 : 0,
         .held = {begin, random.chance(0.5) ? job.units : begin}});
    if (fixed) job.split.push_back(static_cast<double>(random.below(3)));
  }
  job.devices[random.below(devices)].state = State::ready;
  return job;
}

/// An engine whose devices finish, fail, run out of memory and join in any order.
class UnrulyEngine {
 public:
  UnrulyEngine(Job job, Profile& profile, Random& random)
      : job_(std::move(job)),
        profile_(profile),
        balancer_(job_, profile),
        random_(random),
        flights_(job_.devices.size()),
        finisher_(job_.units, nobody) {}

  void run() {
    for (int event = 0; !balancer_.done() || (job_.deferred && random_.chance(0.5)); ++event) {
      ASSERT_LT(event, 50'000) << "The launch does not end.";
      now_ += random_.log_uniform(1e-6, 1e-2);
      ASSERT_GT(balancer_.review(now_), now_);
      const std::size_t device = random_.below(flights_.size());
      if (random_.chance(0.02))
        drop(device);
      else if (state(device) != State::ready)
        join(device);
      else if (flights_[device].size() < job_.devices[device].depth && random_.chance(0.5))
        ask(device);
      else if (!flights_[device].empty())
        complete(device);
      ASSERT_EQ(balancer_.finished_units(), finished_);
      if (testing::Test::HasFailure()) return;
    }
    EXPECT_EQ(std::ranges::count(finisher_, nobody), 0);
    balancer_.update_profile(profile_, now_);
    if (const auto& shadow = balancer_.shadow()) {
      EXPECT_TRUE(!shadow->units.empty() && shadow->units.end <= job_.units);
    }
  }

 private:
  static constexpr std::size_t nobody = 99;

  State& state(std::size_t device) { return job_.devices[device].state; }

  /// A device that is not ready may never be, unless it has a fixed share or no other is left.
  void join(std::size_t device) {
    if (state(device) == State::absent) return;
    if (state(device) == State::asleep && !balancer_.wants(device)) return;
    const bool needed =
        !balancer_.share(device).empty() ||
        std::ranges::count(job_.devices, State::ready, &schedule::Candidate::state) == 0;
    if (!needed && device % 2 == 0) return;
    state(device) = State::ready;
    balancer_.joined(device, now_);
  }

  void drop(std::size_t device) {
    const auto left = std::ranges::count_if(
        job_.devices, [](const schedule::Candidate& d) { return d.state != State::absent; });
    if (state(device) == State::absent || left == 1) return;
    state(device) = State::absent;
    balancer_.dropped(device, now_);
    if (!flights_[device].empty() && flights_[device].front().probe)
      balancer_.finished(device, flights_[device].front(), {.kernel_seconds = 1}, now_);
    flights_[device].clear();
    for (std::size_t& finisher : finisher_) {
      if (!job_.deferred || finisher != device) continue;
      finisher = nobody;
      --finished_;
    }
  }

  void ask(std::size_t device) {
    if (!balancer_.wants(device)) return;
    const Instruction step = balancer_.next(device, now_);
    if (step.action == Action::take_back) {
      ASSERT_FALSE(flights_[step.other].empty());
      ASSERT_TRUE(job_.repeatable);
      ASSERT_TRUE(job_.devices[step.other].depth > 1 ||
                  std::ranges::all_of(flights_[step.other], &Piece::probe));
      drop(step.other);
    }
    if (step.action != Action::run) return;

    const Range units = step.piece.units;
    ASSERT_TRUE(units.begin < units.end && units.end <= job_.units) << units;
    if (job_.divisible)
      EXPECT_LE(units.size(), job_.devices[device].max_units);
    else
      EXPECT_EQ(units.size(), job_.units);
    EXPECT_TRUE(job_.repeatable || !step.piece.probe);
    if (job_.deferred && balancer_.alone()) {
      EXPECT_EQ(std::ranges::count(finisher_, device), finished_) << "Two devices in a lone plan.";
    }
    EXPECT_GT(balancer_.deadline(device), 2);
    flights_[device].push_back(step.piece);
  }

  void complete(std::size_t device) {
    const Piece piece = flights_[device].front();
    flights_[device].pop_front();
    if (random_.chance(0.05) && balancer_.shrink(device, piece)) {
      job_.devices[device].max_units =
          std::min(job_.devices[device].max_units, piece.units.size() / 2);
      return;
    }
    balancer_.finished(device, piece,
                       {.upload_seconds = random_.chance(0.5) ? random_.log_uniform(1e-6, 0.1) : 0,
                        .kernel_seconds = random_.chance(0.02) ? 0 : random_.log_uniform(1e-6, 1),
                        .cold = random_.chance(0.2)},
                       now_);
    for (std::uint64_t unit = piece.units.begin; unit < piece.units.end; ++unit) {
      ASSERT_EQ(finisher_[unit], nobody) << "Unit " << unit << " ran twice.";
      finisher_[unit] = device;
      ++finished_;
    }
  }

  Job job_;
  Profile& profile_;
  Balancer balancer_;
  Random& random_;
  std::vector<std::deque<Piece>> flights_;
  std::vector<std::size_t> finisher_;
  std::uint64_t finished_ = 0;
  double now_ = 0;
};

TEST(Invariants, EveryUnitRunsExactlyOnceWhateverTheDevicesDo) {
  for (std::uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<schedule::Hardware> hardware(1 + random.below(5));
    for (schedule::Hardware& device : hardware)
      device = {"same",
                random.log_uniform(1, 100),
                random.chance(0.5),
                random.chance(0.3),
                random.chance(0.5),
                random.chance(0.3)};
    Profile profile(hardware);

    for (int launch = 0; launch < 12; ++launch)
      UnrulyEngine(arbitrary_job(hardware.size(), random), profile, random).run();

    Profile copy(hardware);
    copy.load(profile.save());
    EXPECT_EQ(copy.save().size() > 100, profile.save().size() > 100) << profile.save();
  }
}

}  // namespace
}  // namespace tandem::sim
