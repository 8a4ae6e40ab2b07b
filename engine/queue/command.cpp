#include "queue/command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

void add_step(Report& report, const Command::StepRecord& step) {
  DeviceReport& device = report.devices[step.device];
  const std::uint64_t items = items_in(step.box);
  const double begin = step.begin - report.start_seconds;
  const double end = step.end - report.start_seconds;
  device.items += items;
  device.bytes_in += step.bytes_in;
  device.bytes_out += step.bytes_out;
  const double busy_until = device.timeline.empty() ? begin : device.timeline.back().end_seconds;
  const double start = std::clamp(busy_until, begin, end);
  device.busy_seconds += end - start;
  using enum Activity::Stage;
  device.timeline.push_back({items != 0            ? kernel
                             : step.bytes_out != 0 ? download
                                                   : upload,
                             start, end, items});
  if (items == 0) return;
  device.pieces.push_back(step.box);
  device.decisions.push_back({Decision::Kind::piece, begin, items});
}

void add_run(Report& report, const Report& run) {
  const double delay = run.start_seconds - report.start_seconds;
  for (std::size_t d = 0; d < report.devices.size(); ++d) {
    DeviceReport& device = report.devices[d];
    const DeviceReport& part = run.devices[d];
    device.items += part.items;
    device.bytes_in += part.bytes_in;
    device.bytes_out += part.bytes_out;
    device.busy_seconds += part.busy_seconds;
    if (!part.error.empty()) device.error = part.error;
    device.pieces.insert(device.pieces.end(), part.pieces.begin(), part.pieces.end());
    for (const Activity& one : part.timeline) {
      device.timeline.push_back(
          {one.stage, one.begin_seconds + delay, one.end_seconds + delay, one.items});
    }
    for (const Decision& one : part.decisions)
      device.decisions.push_back({one.kind, one.seconds + delay, one.items});
  }
}

Report assemble(const Report& outline, std::span<const Command::StepRecord> steps,
                std::span<const Report> runs) {
  double begin = memory::never;
  double end = 0;
  for (const Command::StepRecord& step : steps) {
    begin = std::min(begin, step.begin);
    end = std::max(end, step.end);
  }
  for (const Report& run : runs) {
    begin = std::min(begin, run.start_seconds);
    end = std::max(end, run.start_seconds + run.seconds);
  }
  if (end == 0) begin = end = memory::now();
  Report report{.seconds = end - begin,
                .reason = outline.reason,
                .limit = outline.limit,
                .advice = outline.advice,
                .kernel = outline.kernel,
                .start_seconds = begin,
                .expected_seconds = outline.seconds};
  report.devices.reserve(outline.devices.size());
  for (const DeviceReport& device : outline.devices)
    report.devices.push_back({.id = device.id, .name = device.name, .error = device.error});
  for (const Command::StepRecord& step : steps) add_step(report, step);
  for (const Report& run : runs) add_run(report, run);
  return report;
}

}  // namespace

std::string Command::name() const {
  return kind == Kind::launch ? fmt::format("Kernel '{}'", request->kernel->name())
         : kind == Kind::copy ? "A copy"
                              : "A view";
}

// NOLINTNEXTLINE(readability-make-member-function-const): it moves from what `rare` points to.
Report Command::take_report() {
  const bool is_one_run = !first_step && rare->runs.size() == 1 && rare->device_errors.empty();
  return is_one_run ? std::move(rare->runs.front()) : report();
}

Report Command::report() const {
  if (whole) {
    Report result = whole->report();
    result.kernel = outline->kernel;
    result.reason += outline->reason;
    for (DeviceReport& device : result.devices) {
      if (is_first_member) continue;
      device.bytes_in = device.bytes_out = 0;
      device.busy_seconds = 0;
    }
    return result;
  }
  const std::span first(first_step ? &*first_step : nullptr, first_step ? 1 : 0);
  if (!rare) return assemble(*outline, first, {});

  std::vector<StepRecord> steps(first.begin(), first.end());
  steps.insert(steps.end(), rare->steps.begin(), rare->steps.end());
  const bool is_one_run = kind == Kind::launch && steps.empty() && rare->runs.size() == 1;
  Report result = is_one_run ? rare->runs.front() : assemble(*outline, steps, rare->runs);
  for (const auto& [device, cause] : rare->device_errors) result.devices[device].error = cause;
  return result;
}

}  // namespace tandem::runtime
