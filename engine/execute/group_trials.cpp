#include "execute/group_trials.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "analysis/ownership.hpp"
#include "launch/infer.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// A kernel's further grids keep their usual groups.
constexpr std::size_t max_tuned_grids = 16;
/// PoCL compiles a kernel again for each shape.
constexpr double cpu_compile_seconds = 0.1;

/// The likeliest to gain come first.
constexpr Triple tried_groups[] = {{16, 16, 1}, {8, 32, 1}, {32, 8, 1},
                                   {4, 64, 1},  {64, 4, 1}, {256, 1, 1}};

/// Whether neighbouring items of a row touch some array further apart than those of a column do.
bool goes_by_columns(const analysis::Invocation& launch) {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.facts.parameters[i].kind != Parameter::Kind::global) continue;
    const auto own = analysis::ownership_of(i, launch);
    if (own && own->steps[1] != 0 && std::abs(own->steps[0]) > std::abs(own->steps[1])) return true;
  }
  return false;
}

}  // namespace

GroupTrials::Choice GroupTrials::choose(const memory::DeviceContext& context,
                                        const BuiltKernel& kernel, const Shape& shape,
                                        std::span<const Argument> arguments, std::uint64_t items,
                                        const Triple& usual) {
  const auto found = std::ranges::find_if(grids_, [&](const Trials& one) {
    return one.size == shape.size && one.groups.front() == usual;
  });
  latest_ = static_cast<std::size_t>(found - grids_.begin());
  if (has_failed_ || latest_ == max_tuned_grids) return {usual};
  if (found == grids_.end()) {
    std::vector<Triple> groups{usual};
    for (const Triple& group : tried_groups) {
      const auto fits = [&](std::size_t d) {
        return group[d] <= std::min<std::uint64_t>(std::bit_ceil(shape.size[d]),
                                                   context.device.max_group_extent[d]);
      };
      if (group != usual && product(group) <= kernel.max_group_items && fits(0) && fits(1))
        groups.push_back(group);
    }
    const schedule::GroupTuner tuner(
        {groups.size(), context.is_cpu() ? cpu_compile_seconds : 0,
         goes_by_columns({kernel.facts, geometry_of(shape), arguments})});
    grids_.push_back({shape.size, std::move(groups), tuner});
  }

  Trials& trials = grids_[latest_];
  has_failed_ = trials.tuner.awaits_timings() && !collect(trials);
  if (has_failed_) return {usual};
  const auto [chosen, is_timed] = trials.tuner.choose({items, hash_scalars(arguments)});
  has_failed_ = is_timed;  // Until the launch has been made.
  if (is_timed && !context.kernels.can_time()) return {usual};
  return {trials.groups[chosen], is_timed};
}

void GroupTrials::note_timed(const cl::Event& event) {
  has_failed_ = false;
  grids_[latest_].timed.push_back(event);
}

/// Passes a round's times on if its launches have ended. False if the driver does not give them.
bool GroupTrials::collect(Trials& trials) try {
  if (trials.timed.back().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE) return true;
  std::vector<double> seconds;
  for (const cl::Event& event : std::exchange(trials.timed, {})) {
    const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    seconds.push_back(1e-9 * static_cast<double>(std::max(start, end) - start));
  }
  trials.tuner.note_round(seconds);
  return true;
} catch (const cl::Error&) {
  return false;  // If a launch has failed, its step or piece finds that out too.
}

}  // namespace tandem::runtime
