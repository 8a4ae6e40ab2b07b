#pragma once
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "schedule/sim/launch.hpp"

namespace tandem::sim {

/// A machine on which the real balancer runs launch after launch, and learns. As in the engine, a
/// device is occupied until its shadow run, or a piece that was taken from it, has ended.
class Session {
 public:
  explicit Session(Machine simulated, std::uint64_t seed = 1);

  /// For resident work, it says where the last launch left the data.
  [[nodiscard]] schedule::Job job(const Work& work) const;
  Result run(const Work& work) { return run(work, job(work)); }
  Result run(const Work& work, schedule::Job job);
  /// The time of each of `count` launches.
  std::vector<double> repeat(const Work& work, int count);
  [[nodiscard]] schedule::Profile& profile(std::uint64_t kernel = 0);

  Machine machine;
  std::vector<Range> shares;  ///< Of the last launch.

 private:
  struct History {
    std::set<std::pair<std::uint64_t, bool>> compiled;  ///< Kernels, each with a width.
    std::size_t next_delay = 0;
    double coldness = 1;
    double occupied_until = 0;
    std::function<void()> when_free;
  };
  struct Balanced;

  [[nodiscard]] Machine machine_for(const Work& work) const;
  void start_shadow(const Work& work, schedule::Job job, const schedule::Balancer& balancer);
  [[nodiscard]] double move_seconds(const schedule::Job& job) const;

  Random random_;
  double clock_ = 0;
  std::vector<History> histories_;
  std::map<std::uint64_t, schedule::Profile> profiles_;
  std::shared_ptr<const schedule::Residence> residence_;
};

}  // namespace tandem::sim
