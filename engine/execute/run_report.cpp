#include "execute/run_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "execute/advice.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// A launch that moves more than this is streaming. A balanced run does that best, unless the
/// launch is part of a chain on one device.
constexpr std::uint64_t max_repeated_bytes = 2 * memory::MiB;

/// The device whose limit is reported as the run's: of those that were busy nearly throughout, the
/// one that ran most items.
const Participant& limiting_device(const std::vector<Participant>& participants) {
  double longest = 0;
  for (const Participant& one : participants) {
    const DeviceReport& report = one.timeline.report;
    if (report.items != 0) longest = std::max(longest, report.busy_seconds);
  }
  return *std::ranges::max_element(participants, {}, [&](const Participant& one) {
    const DeviceReport& report = one.timeline.report;
    return report.busy_seconds >= nearly_throughout * longest ? report.items : 0;
  });
}

std::string incomplete_outputs(const Launch& launch) {
  std::vector<std::string> names;
  for (const Binding& binding : launch.bindings) {
    if (binding.written()) names.push_back(launch.parameters()[binding.uses.front().index].name);
  }
  return names.empty() ? "It has no outputs."
                       : fmt::format("These outputs are incomplete: {}.", fmt::join(names, ", "));
}

}  // namespace

Report write_report(RunState& run) {
  const Launch& launch = *run.launch;
  const double end = memory::now();
  for (std::size_t d = 0; d < run.participants.size(); ++d) {
    if (const BuildWait wait = run.candidates.build_wait(d); wait.begin < end) {
      run.participants[d].timeline.note_stage(Activity::Stage::build, wait.begin,
                                              std::min(wait.end, end));
    }
  }
  Report report{.seconds = end - run.origin,
                .reason = launch.whole_because,
                .limit = limiting_device(run.participants).timeline.limit(run.queued_seconds),
                .kernel = launch.kernel->name(),
                .start_seconds = run.origin,
                .expected_seconds = run.balancer.expected_seconds()};
  if (report.reason.empty()) {
    report.reason = launch.options.device ? "The caller chose the device." : run.balancer.reason();
  }
  report.devices.reserve(run.participants.size());
  for (std::size_t d = 0; d < run.participants.size(); ++d) {
    DeviceReport& entry =
        report.devices.emplace_back(std::move(run.participants[d].timeline.report));
    const Device& device = run.machine.description(d);
    entry.id = device.id;
    entry.name = device.name;
    if (run.machine.is_host(d)) continue;
    entry.bytes_in = run.traffic.of(device)->in;
    entry.bytes_out = run.traffic.of(device)->out;
    if (entry.error.empty()) entry.error = run.candidates.offer(d).note;
  }
  report.advice = advise(launch, report, run.queued_seconds);
  return report;
}

void trace_failure(RunState& run, const std::string& cause) {
  if (!run.machine.trace || run.launch->only_measures) return;
  Report report = write_report(run);
  report.reason = cause;
  report.advice.clear();
  run.machine.trace->add(report);
}

std::shared_ptr<const Assignment> assignment_of(const RunState& run, const Report& report,
                                                schedule::Repeats repeats) {
  const Launch& launch = *run.launch;
  const schedule::Balancer& balancer = run.balancer;
  std::uint64_t moved = 0;
  for (const DeviceReport& device : report.devices) moved += device.bytes_in + device.bytes_out;
  if (!balancer.is_stable() || run.dropped_a_device ||
      (moved > max_repeated_bytes && !(run.resident && balancer.alone())) ||
      (launch.deferred() && !balancer.alone()))
    return nullptr;

  // The launch that is measured takes a path that has gone cold, which its repeats do not.
  const auto when_warm = [&](double seconds) {
    return repeats.count == 0 ? seconds
                              : std::clamp(repeats.seconds / repeats.count,
                                           seconds - schedule::tuning.wake_up_seconds, seconds);
  };
  Assignment result{.cut = launch.shape.cut,
                    .units = launch.units.size(),
                    .seconds = when_warm(report.seconds),
                    .scalars = hash_scalars(launch.arguments),
                    .stays = std::vector<bool>(launch.arguments.size()),
                    .streams = std::vector<bool>(launch.arguments.size()),
                    .report = std::make_shared<const Report>(report)};
  for (const Binding& binding : launch.bindings) {
    for (const Binding::Use& use : binding.uses) {
      result.stays[use.index] = binding.stays;
      result.streams[use.index] = binding.streams;
    }
  }
  for (std::size_t d = 0; d < run.participants.size(); ++d) {
    if (report.devices[d].items == 0) continue;
    const schedule::Range all{0, result.units};
    const Offer& offer = run.candidates.offer(d);
    result.shares.push_back(
        {d, balancer.alone() ? all : balancer.share(d),
         balancer.alone() ? std::vector{all} : balancer.pieces_of_share(d, /*queued=*/false),
         balancer.alone() ? std::vector{all} : balancer.pieces_of_share(d, /*queued=*/true),
         offer.build, when_warm(report.devices[d].busy_seconds), offer.in_place});
  }
  // A device that finishes early may have taken over some of another's share.
  const auto ran_its_share = [&](const Assignment::Share& share) {
    return report.devices[share.device].items == items_in(launch.box(share.units));
  };
  if (!std::ranges::all_of(result.shares, ran_its_share)) return nullptr;
  return std::make_shared<const Assignment>(std::move(result));
}

std::exception_ptr unfinished_error(const RunState& run) {
  std::string causes;
  for (std::size_t d = 0; d < run.participants.size(); ++d) {
    const std::string& error = run.participants[d].timeline.report.error;
    const std::string& cause = error.empty() ? run.candidates.offer(d).note : error;
    if (!cause.empty())
      causes += fmt::format("\n  {}: {}.", run.machine.description(d).name, cause);
  }
  const std::string outputs = run.outputs_touched
                                  ? incomplete_outputs(*run.launch) + " Restore them and run"
                                  : "No output was changed. Run";
  return std::make_exception_ptr(DeviceError(
      fmt::format("Kernel '{}' could not be finished. {} it again; devices are reopened "
                  "when next needed.{}",
                  run.launch->kernel->name(), outputs, causes)));
}

void throw_cancelled(const Launch& launch) {
  throw Cancelled(fmt::format("Kernel '{}' was cancelled. {}", launch.kernel->name(),
                              incomplete_outputs(launch)));
}

}  // namespace tandem::runtime
