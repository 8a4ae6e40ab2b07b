#include "execute/timed_trials.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {

schedule::Tuner::Choice TimedTrials::choose(const memory::DeviceContext& context,
                                            schedule::Tuner::Work work) {
  has_failed_ = has_failed_ || (tuner.awaits_timings() && !collect());
  if (has_failed_) return {};
  const schedule::Tuner::Choice choice = tuner.choose(work);
  has_failed_ = choice.is_timed;  // Until the launch has been made.
  return choice.is_timed && !context.kernels.can_time() ? schedule::Tuner::Choice() : choice;
}

void TimedTrials::note_timed(const cl::Event& event) {
  has_failed_ = false;
  timed_.push_back(event);
}

/// Passes a round's times on if its launches have ended. False if the driver does not give them.
bool TimedTrials::collect() try {
  if (timed_.back().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE) return true;
  std::vector<double> seconds;
  for (const cl::Event& event : std::exchange(timed_, {})) {
    const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    seconds.push_back(1e-9 * static_cast<double>(std::max(start, end) - start));
  }
  tuner.note_round(seconds);
  return true;
} catch (const cl::Error&) {
  return false;  // If a launch has failed, its step or piece finds that out too.
}

}  // namespace tandem::runtime
