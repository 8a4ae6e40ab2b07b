#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

#include "cli/timing/contest.hpp"
#include "platform/opencl.hpp"

namespace bench {

/// What a contender is called that has only the device at this position.
std::string name_alone(std::size_t device);

/// Devices, with one engine for all and one for each. The engines share nothing that they learn.
struct Team {
  explicit Team(std::vector<cl::Device> members);

  /// An engine that has measured nothing yet.
  [[nodiscard]] Engine new_engine(tandem::EngineOptions options = {}) const;
  /// The whole team as "cpp", then each device alone.
  [[nodiscard]] std::vector<Contender> contenders(const Job& job);

  std::vector<cl::Device> devices;
  Engine together;
  std::vector<Engine> alone;
};

/// What the studies of one process share. Nothing is opened or allocated until one asks for it.
struct Machine {
  explicit Machine(bool small_sizes) : small(small_sizes) {}

  /// The devices that `TANDEM_DEVICES` selects, or else all, by rank.
  Team& whole();
  /// Two sub-devices of the CPU: 3 and 10 cores of 16, and in proportion on other machines.
  Team& unequal_pair();

  /// A job's size, or a time to spend, cut down if the run is only to show that everything works.
  [[nodiscard]] std::size_t items(std::size_t full) const { return small ? full >> 9 : full; }
  [[nodiscard]] double seconds(double full) const { return small ? full / 30 : full; }

  const bool small;
  Jobs jobs;

 private:
  std::optional<Team> whole_;
  std::optional<Team> unequal_pair_;
};

}  // namespace bench
