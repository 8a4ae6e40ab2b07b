#include "schedule/sim/rivals.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "schedule/shares.hpp"

namespace tandem::sim {
namespace {

using schedule::Shares;

/// Cuts pieces from the front of ranges: one that all devices share, or one for each.
class Cutter final : public Policy {
 public:
  using Size = std::function<double(std::size_t device, double left)>;

  Cutter(Shares ranges, Size size) : ranges_(std::move(ranges)), size_(std::move(size)) {}

  schedule::Instruction next(std::size_t device, double) override {
    Range& rest = ranges_[ranges_.size() == 1 ? 0 : device];
    if (rest.empty()) return {};
    const std::uint64_t begin = rest.begin;
    rest.begin += schedule::whole_units(std::ceil(size_(device, static_cast<double>(rest.size()))),
                                        rest.size());
    return {.action = schedule::Instruction::Action::run, .piece = {{begin, rest.begin}}};
  }

 private:
  Shares ranges_;
  Size size_;
};

struct Cut {
  double pieces = 1;
  double seconds = 0;
};

/// The number of equal pieces that best overlaps a device's stages, and the time with them.
Cut best_cut(const Device& device, const Work& work, Range range) {
  if (range.empty()) return {};
  const schedule::Timing whole = stage_times(device, work, range);
  const double serial = whole.upload_seconds + whole.kernel_seconds + whole.download_seconds;
  const double longest =
      std::max({whole.upload_seconds, whole.kernel_seconds, whole.download_seconds});
  const double overhead = std::max(device.latency, 30e-6);
  const double filled = static_cast<double>(range.size()) / static_cast<double>(device.fill_units) *
                        longest / whole.kernel_seconds;
  const double pieces = std::floor(std::min(std::sqrt((serial - longest) / overhead), filled));
  if (pieces < 2) return {1, serial};
  return {pieces, longest + (serial - longest) / pieces + pieces * device.latency};
}

Result run_shares(const Machine& machine, const Work& work, const Shares& shares, Random& random) {
  std::vector<double> sizes;
  sizes.reserve(shares.size());
  for (std::size_t device = 0; device < shares.size(); ++device)
    sizes.push_back(static_cast<double>(shares[device].size()) /
                    best_cut(machine.devices[device], work, shares[device]).pieces);
  Cutter policy(shares, [&](std::size_t device, double) { return sizes[device]; });
  return simulate(machine, work, policy, random);
}

Shares all_to(std::size_t device, const Machine& machine, const Work& work) {
  Shares shares(machine.devices.size());
  shares[device] = {0, work.units};
  return shares;
}

Machine without_noise(Machine machine) {
  machine.noise = 0;
  for (Device& device : machine.devices) device.stall_chance = 0;
  return machine;
}

/// Keeps the shares that are fastest without noise.
class SplitSearch {
 public:
  SplitSearch(const Machine& machine, const Work& work)
      : machine_(without_noise(machine)), work_(work), slowdown_(machine.devices.size(), 1) {}

  void try_single_devices() {
    for (std::size_t device = 0; device < slowdown_.size(); ++device)
      if (best_cut(machine_.devices[device], work_, {0, work_.units}).seconds < 1.2 * best_seconds_)
        attempt(all_to(device, machine_, work_));
  }

  /// Bisects on the finish time, runs the result, and corrects each device by what it then took.
  void try_common_finish() {
    double low = 1e-6;
    double high = 1e5;
    while (high > 1.001 * low) {
      const double middle = std::sqrt(low * high);
      (reachable_by(middle).back().end < work_.units ? low : high) = middle;
    }
    const Shares shares = reachable_by(high);
    const Result result = attempt(shares);
    for (const std::size_t device : schedule::holders(shares))
      slowdown_[device] = result.devices[device].finished_at /
                          best_cut(machine_.devices[device], work_, shares[device]).seconds;
  }

  [[nodiscard]] const Shares& best() const { return best_; }

 private:
  [[nodiscard]] Shares reachable_by(double finish) const {
    Shares shares;
    std::uint64_t begin = 0;
    for (std::size_t device = 0; device < slowdown_.size(); ++device) {
      std::uint64_t low = begin;
      for (std::uint64_t high = work_.units; low < high;) {
        const std::uint64_t end = (low + high + 1) / 2;
        if (best_cut(machine_.devices[device], work_, {begin, end}).seconds * slowdown_[device] <=
            finish)
          low = end;
        else
          high = end - 1;
      }
      shares.push_back({begin, low});
      begin = low;
    }
    return shares;
  }

  Result attempt(const Shares& shares) {
    Result result = run_shares(machine_, work_, shares, unused_);
    if (result.seconds < best_seconds_) {
      best_seconds_ = result.seconds;
      best_ = shares;
    }
    return result;
  }

  Machine machine_;
  const Work& work_;
  Random unused_{0};
  std::vector<double> slowdown_;
  Shares best_;
  double best_seconds_ = never;
};

}  // namespace

double best_single_device(const Machine& machine, const Work& work, Random& random) {
  SplitSearch search(machine, work);
  search.try_single_devices();
  return run_shares(machine, work, search.best(), random).seconds;
}

double equal_split(const Machine& machine, const Work& work, Random& random) {
  return static_weights(machine, work, std::vector<double>(machine.devices.size(), 1), random);
}

std::vector<double> probe_throughputs(const Machine& machine, const Work& work, Random& random) {
  std::vector<double> throughputs;
  throughputs.reserve(machine.devices.size());
  for (const Device& device : machine.devices)
    throughputs.push_back(1 / best_cut(device, work, {0, work.units}).seconds /
                          (1 + machine.noise * random.uniform(-1, 1)));
  return throughputs;
}

double static_weights(const Machine& machine, const Work& work,
                      const std::vector<double>& throughputs, Random& random) {
  return run_shares(machine, work, schedule::proportional_shares(work.units, throughputs), random)
      .seconds;
}

double fixed_chunks(const Machine& machine, const Work& work, std::uint64_t chunks,
                    Random& random) {
  const double size = static_cast<double>(work.units) / static_cast<double>(chunks);
  Cutter policy({{0, work.units}}, [&](std::size_t, double) { return size; });
  return simulate(machine, work, policy, random).seconds;
}

double hguided(const Machine& machine, const Work& work, const std::vector<double>& throughputs,
               double k, Random& random) {
  const double divisor = k * static_cast<double>(throughputs.size()) *
                         std::accumulate(throughputs.begin(), throughputs.end(), 0.0);
  Cutter policy({{0, work.units}}, [&](std::size_t device, double left) {
    return std::max(left * throughputs[device] / divisor,
                    static_cast<double>(machine.devices[device].fill_units));
  });
  return simulate(machine, work, policy, random).seconds;
}

double best_fixed_split(const Machine& machine, const Work& work, Random& random) {
  SplitSearch search(machine, work);
  for (int round = 0; round < 4; ++round) search.try_common_finish();
  search.try_single_devices();
  return run_shares(machine, work, search.best(), random).seconds;
}

}  // namespace tandem::sim
