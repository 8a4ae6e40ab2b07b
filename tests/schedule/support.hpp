#pragma once
#include <gmock/gmock.h>

#include <ostream>

#include "schedule/sim/programs.hpp"
#include "schedule/sim/rivals.hpp"
#include "schedule/sim/session.hpp"
#include "schedule/sim/study.hpp"

namespace tandem::schedule {

inline std::ostream& operator<<(std::ostream& out, Range range) {
  return out << '[' << range.begin << ", " << range.end << ')';
}

}  // namespace tandem::schedule

namespace tandem::sim {

using schedule::Balancer;
using schedule::Instruction;
using schedule::Job;
using schedule::Piece;
using schedule::Profile;
using Action = Instruction::Action;
using State = schedule::Candidate::State;

/// The positions of the devices in `workstation()`.
inline constexpr std::size_t gpu = 0;
inline constexpr std::size_t cpu = 1;

/// Discrete devices of these speeds, in billions of items a second.
inline Machine cards(std::initializer_list<double> speeds) {
  Machine machine;
  for (const double speed : speeds)
    machine.devices.push_back({.speed = speed * 1e9, .fill_units = 16, .link = 25e9});
  return machine;
}

/// Work that moves nothing, and takes a device of speed 1 so many seconds.
inline Work lasting(double seconds) {
  Work work;
  work.cost = seconds * 1e9 / work.items();
  return work;
}

inline double median(std::vector<double> values) { return Sample{std::move(values)}.quantile(0.5); }

inline double best_alone(Machine machine, const Work& work) {
  machine.noise = 0;
  for (Device& device : machine.devices) device.stall_chance = 0;
  Random random(0);
  return best_single_device(machine, work, random);
}

/// Runs the device's pieces one after another, each taking `seconds_per_unit`, until it must wait.
inline std::vector<Range> drain(Balancer& balancer, std::size_t device,
                                double seconds_per_unit = 1e-7, double now = 0) {
  std::vector<Range> pieces;
  for (Instruction step = balancer.next(device, now); step.action == Action::run;
       step = balancer.next(device, now)) {
    const double seconds = 20e-6 + static_cast<double>(step.piece.units.size()) * seconds_per_unit;
    now += seconds;
    balancer.finished(device, step.piece, {.kernel_seconds = seconds}, now);
    pieces.push_back(step.piece.units);
  }
  return pieces;
}

}  // namespace tandem::sim
