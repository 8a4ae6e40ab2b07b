#include "schedule/sim/session.hpp"

namespace tandem::sim {
namespace {

/// Into fresh memory.
constexpr double copy_bytes_per_second = 2.5e9;

}  // namespace

struct Session::Balanced final : Policy {
  Balanced(schedule::Balancer& real, Session& in_session, std::uint64_t of_kernel)
      : balancer(real), session(in_session), kernel(of_kernel) {}

  schedule::Instruction next(std::size_t device, double now) override {
    return balancer.next(device, now);
  }
  [[nodiscard]] bool wants(std::size_t device) const override { return balancer.wants(device); }
  void finished(std::size_t device, schedule::Piece piece, const schedule::Timing& timing,
                double now) override {
    balancer.finished(device, piece, timing, now);
  }
  void joined(std::size_t device, double now) override { balancer.joined(device, now); }
  void dropped(std::size_t device, double now) override { balancer.dropped(device, now); }
  [[nodiscard]] unsigned depth() const override { return pipeline_depth; }
  double review(double now) override { return balancer.review(now); }

  bool delay(std::size_t d, bool wide, double& seconds) override {
    const Device& device = session.machine.devices[d];
    History& history = session.histories_[d];
    if (!device.delays.empty())
      seconds += device.delays[history.next_delay++ % device.delays.size()];
    if (!started.has(d)) seconds += history.coldness * device.rest_seconds;
    started.add(d);
    const bool compiles =
        device.compile_seconds > 0 && history.compiled.emplace(kernel, wide && device.cpu).second;
    if (compiles) seconds += device.compile_seconds;
    return compiles || device.always_cold || moves;
  }

  schedule::Balancer& balancer;
  Session& session;
  std::uint64_t kernel;
  schedule::Team started;
  bool moves = false;
};

Session::Session(Machine simulated, std::uint64_t seed)
    : machine(std::move(simulated)), random_(seed), histories_(machine.devices.size()) {
  for (History& history : histories_) history.next_delay = seed * 37;
}

schedule::Profile& Session::profile(std::uint64_t kernel) {
  return profiles_.try_emplace(kernel, machine.hardware()).first->second;
}

schedule::Job Session::job(const Work& work) const {
  schedule::Job made = work.job(machine);
  if (!work.resident) return made;
  made.residence = residence_;
  for (std::size_t d = 0; d < shares.size(); ++d) made.devices[d].held = shares[d];
  return made;
}

Machine Session::machine_for(const Work& work) const {
  Machine now = machine;
  for (std::size_t d = 0; d < now.devices.size(); ++d) {
    Device& device = now.devices[d];
    if (!work.handicaps.empty()) device.speed /= work.handicaps[d];
    if (device.rival_seconds > 0 && std::fmod(clock_ / device.rival_seconds, 2) > 1)
      device.speed /= 3;
    if (const double left = histories_[d].occupied_until - clock_; left > 0) {
      device.asleep = true;
      device.wake_seconds = left;
    }
  }
  return now;
}

double Session::move_seconds(const schedule::Job& job) const {
  double seconds = 0;
  for (std::size_t d = 0; d < shares.size(); ++d) {
    const Range held = job.devices[d].held;
    const auto within = [&](std::uint64_t unit) {
      return std::clamp(unit, shares[d].begin, shares[d].end);
    };
    const double moved =
        shares[d].count() + held.count() - 2 * Range{within(held.begin), within(held.end)}.count();
    if (machine.devices[d].link > 0)
      seconds += moved * job.move_bytes_per_unit / machine.devices[d].link;
  }
  return seconds;
}

void Session::start_shadow(const Work& work, schedule::Job job,
                           const schedule::Balancer& balancer) {
  const auto [d, units, expected_copy] = balancer.shadow().value_or(schedule::Shadow{});
  Work part = work;
  part.units = units.size();
  part.cost *= work.weight(units) / units.count();
  part.cumulative = {0, 1};
  part.resident = part.divisible = false;
  job = part.job(machine);
  job.shadow_of = balancer.key();
  for (std::size_t other = 0; other < job.devices.size(); ++other)
    if (other != d) job.devices[other].state = schedule::Candidate::State::absent;
  // The caller's launches learn from it only once it has ended.
  schedule::Profile own = profile(work.kernel);
  Machine lasting = machine_for(work);
  lasting.devices[d].lost_at = never;
  std::vector<std::pair<std::shared_ptr<schedule::Balancer>, double>> runs;
  double end = clock_;
  for (int run = 0; run < schedule::tuning.shadow_runs; ++run) {
    const auto shadow = std::make_shared<schedule::Balancer>(job, own);
    Balanced policy(*shadow, *this, work.kernel);
    runs.emplace_back(shadow, simulate(lasting, part, policy, random_).seconds);
    shadow->update_profile(own, runs.back().second);
    end += runs.back().second;
    histories_[d].coldness /= 2;
  }
  histories_[d].occupied_until = end;
  histories_[d].when_free = [this, runs, kernel = work.kernel] {
    for (const auto& [shadow, seconds] : runs) shadow->update_profile(profile(kernel), seconds);
  };
}

Result Session::run(const Work& work, schedule::Job job) {
  using enum schedule::Candidate::State;
  const auto is_free = [&](std::size_t d) { return histories_[d].occupied_until <= clock_; };
  const schedule::Team devices = schedule::Team::all(histories_.size());
  const bool any_free =
      devices.any([&](std::size_t d) { return is_free(d) && job.devices[d].state == ready; });
  for (const std::size_t d : devices) {
    History& history = histories_[d];
    if (!any_free || !job.devices[d].held.empty()) history.occupied_until = 0;
    job.devices[d].in_shadow_run = !is_free(d) && history.when_free;
    const bool can_be_joined = job.divisible && !job.deferred && !job.resident;
    if (!is_free(d) && (!history.when_free || can_be_joined)) job.devices[d].state = building;
    if (is_free(d) && history.when_free) std::exchange(history.when_free, nullptr)();
  }
  const auto balancer = std::make_shared<schedule::Balancer>(job, profile(work.kernel));
  const Machine now = machine_for(work);
  double before = 0;
  if (const auto& shadow = balancer->shadow()) {
    before = 50e-6 + shadow->units.count() * job.bytes_per_unit / copy_bytes_per_second;
    start_shadow(work, job, *balancer);
  }
  shares.clear();
  for (const std::size_t d : devices) shares.push_back(balancer->share(d));
  const double moving = work.resident && residence_ ? move_seconds(job) : 0;

  Balanced policy(*balancer, *this, work.kernel);
  policy.moves = moving > 0;
  Result result = simulate(now, work, policy, random_);
  residence_ = balancer->update_profile(profile(work.kernel), result.seconds += moving);
  for (const auto& [d, piece, timing, ends_at] : result.stragglers) {
    balancer->finished(d, piece, timing, ends_at);
    histories_[d].occupied_until = clock_ + ends_at;
    histories_[d].when_free = [this, balancer, device = d, kernel = work.kernel] {
      balancer->add_late_piece(profile(kernel), device);
    };
  }
  for (const std::size_t d : devices) {
    if (result.devices[d].woken) machine.devices[d].asleep = false;
    histories_[d].coldness = policy.started.has(d) ? histories_[d].coldness / 2 : 1;
  }
  clock_ += result.seconds += before;
  return result;
}

std::vector<double> Session::repeat(const Work& work, int count) {
  std::vector<double> seconds(static_cast<std::size_t>(count));
  for (double& time : seconds) time = run(work).seconds;
  return seconds;
}

}  // namespace tandem::sim
