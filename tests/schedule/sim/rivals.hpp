#pragma once
#include "schedule/sim/launch.hpp"

/// Other ways to share a job, each giving the time of one launch. They run on the same pipelines as
/// the balancer, and whatever they measure beforehand costs them nothing.
namespace tandem::sim {

/// The fastest device alone, cut into the number of pieces that suits it best.
double best_single_device(const Machine& machine, const Work& work, Random& random);

double equal_split(const Machine& machine, const Work& work, Random& random);

/// Each device's throughput in one timing of this very job, transfers included.
std::vector<double> probe_throughputs(const Machine& machine, const Work& work, Random& random);

/// One share each, in proportion to `throughputs`, as VexCL does.
double static_weights(const Machine& machine, const Work& work,
                      const std::vector<double>& throughputs, Random& random);

/// A queue of equal chunks.
double fixed_chunks(const Machine& machine, const Work& work, std::uint64_t chunks, Random& random);

/// EngineCL's HGuided: a device takes `left × its power / (k × devices × all power)`, and at least
/// enough to fill it.
double hguided(const Machine& machine, const Work& work, const std::vector<double>& throughputs,
               double k, Random& random);

/// The best contiguous shares that a search finds, knowing the work's shape and the machine's
/// future. It may leave devices out.
double best_fixed_split(const Machine& machine, const Work& work, Random& random);

}  // namespace tandem::sim
