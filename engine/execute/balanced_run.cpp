#include "execute/balanced_run.hpp"

#include <stop_token>
#include <utility>

#include "execute/combine.hpp"
#include "execute/run_report.hpp"
#include "execute/run_state.hpp"
#include "execute/shadow_run.hpp"
#include "execute/supervisor.hpp"

namespace tandem::runtime {
namespace {

/// After a marker survives, outputs are uploaded for this many launches before it is tried again.
constexpr int launches_without_marker = 100;

/// Merges the results that devices kept to themselves. False if they conflict.
bool merge_results(RunState& run) {
  if (!run.launch->deferred()) return true;
  std::vector<const LaunchBuffers*> contributors;
  for (Participant& one : run.participants) {
    if (one.timeline.report.items != 0) contributors.push_back(&one.runner->launch_buffers());
  }
  const double begin = memory::now();
  if (!combine_results(*run.launch, contributors, run.traffic)) return false;
  for (Participant& one : run.participants) {
    if (one.timeline.report.items != 0 && one.runner->launch_buffers().has_private_results())
      one.timeline.note_stage(Activity::Stage::merge, begin, memory::now());
  }
  return true;
}

/// Keeps what later launches need: the timings, where the Arrays lie, and which devices work.
void record_success(RunState& run) {
  memory::Layout layout{.units = run.launch->units.size(), .time = run.start};
  {
    const std::lock_guard lock(run.profile_entry.mutex);
    layout.residence = run.balancer.update_profile(run.profile_entry.profile, run.elapsed());
    run.profile_updated = run.profile_entry.unsaved = true;
  }
  // A plan that was made before would fetch the data back.
  if (run.balancer.moves_data()) ++run.machine.replans;
  if (run.resident) {
    for (std::size_t d = 0; d < run.participants.size(); ++d)
      layout.shares.push_back(run.balancer.share(d));
    for (const Binding& binding : run.launch->bindings) {
      if (binding.follows_shares()) binding.array.whole().set_layout(layout);
    }
  }
  for (std::size_t d = 0; d < run.machine.devices.size(); ++d) {
    const DeviceReport& report = run.participants[d].timeline.report;
    if (report.error.empty() && report.items != 0) run.machine.devices[d].worked();
  }
}

void release_devices(RunState& run) {
  for (Participant& one : run.participants) {
    one.gate.shut();
    // A shadow run does only a part of the grid, which leaves markers in the rest.
    if (one.runner && one.runner->marker_survived() && !run.launch->only_measures)
      run.profile_entry.unmarked_launches = launches_without_marker;
    if (one.runner && one.state.tasks() == 0) {
      if (run.error && one.state.ready()) one.runner->launch_buffers().interrupt();
      one.runner.reset();
    }
    one.hold.reset();
  }
}

/// Empty if the devices' results conflict.
std::optional<Report> run_to_end(RunState& run) {
  const std::stop_callback on_stop(run.launch->options.stop, [&] { run.machine.changes.raise(); });
  RunLock lock(run.mutex);
  Supervisor(run, lock).supervise();
  run.over = true;
  run.wake_feeders.notify_all();

  bool merged = false;
  try {
    merged = !run.error && merge_results(run);
    if (merged) record_success(run);
  } catch (...) {
    run.error = std::current_exception();
  }
  release_devices(run);
  try {
    if (run.error) std::rethrow_exception(std::exchange(run.error, nullptr));
  } catch (const std::exception& error) {
    trace_failure(run, error.what());
    throw;
  }
  if (!merged) {
    trace_failure(run, "The devices' results conflict, so the kernel will run again on one.");
    return std::nullopt;
  }
  Report report = write_report(run);
  if (run.machine.trace && !run.launch->only_measures) run.machine.trace->add(report);
  return report;
}

}  // namespace

std::optional<Measurement> run_balanced(std::shared_ptr<const Launch> launch,
                                        ProfileEntry& profile_entry, double origin,
                                        Sampling sampling) {
  const auto run = std::make_shared<RunState>(std::move(launch), profile_entry, origin, sampling);
  start_shadow_run(*run);
  std::optional<Report> report = run_to_end(*run);
  if (!report) return std::nullopt;
  auto assignment =
      sampling.wants_assignment ? assignment_of(*run, *report, sampling.repeats) : nullptr;
  return Measurement{std::move(*report), std::move(assignment)};
}

}  // namespace tandem::runtime
