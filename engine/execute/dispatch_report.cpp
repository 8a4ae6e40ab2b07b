// The part of Dispatch that says what happened.
#include <algorithm>
#include <utility>

#include "execute/advice.hpp"
#include "execute/dispatch.hpp"
#include "execute/work.hpp"

namespace tandem::execute {

/// The device whose limit is the run's: of those that were busy nearly throughout, the one that did
/// most.
std::size_t Dispatch::pacemaker() const {
  double longest = 0;
  for (const Member& member : members_) {
    if (member.log.report.items != 0) longest = std::max(longest, member.log.report.busy_seconds);
  }
  const auto weight = [&](const Member& member) {
    return member.log.report.busy_seconds >= nearly_throughout * longest ? member.log.report.items
                                                                         : 0;
  };
  return std::ranges::max_element(members_, {}, weight) - members_.begin();
}

Report Dispatch::write_report() {
  const double end = memory::now();
  for (std::size_t d = 0; d < members_.size(); ++d) {
    if (const BuildWait wait = survey_.build_wait(d); wait.begin < end)
      members_[d].log.note_stage(Activity::Stage::build, wait.begin, std::min(wait.end, end));
  }
  Report report{.seconds = end - origin_,
                .reason = launch_->whole_because,
                .limit = members_[pacemaker()].log.limit(queued_seconds_),
                .kernel = launch_->kernel->name(),
                .start_seconds = origin_,
                .expected_seconds = balancer_.expected_seconds()};
  if (report.reason.empty()) {
    report.reason = launch_->options.device ? "The caller chose the device." : balancer_.reason();
  }
  report.devices.reserve(members_.size());
  for (std::size_t d = 0; d < members_.size(); ++d) {
    DeviceReport& entry = report.devices.emplace_back(std::move(members_[d].log.report));
    const Device& device = machine_.description(d);
    entry.id = device.id;
    entry.name = device.name;
    if (machine_.is_host(d)) continue;
    entry.bytes_in = traffic_.of(device)->in;
    entry.bytes_out = traffic_.of(device)->out;
    if (entry.error.empty()) entry.error = survey_.offer(d).note;
  }
  report.advice = advise(*launch_, report, queued_seconds_);
  return report;
}

void Dispatch::trace_failure(const std::string& cause) {
  if (!machine_.trace) return;
  Report report = write_report();
  report.reason = cause;
  report.advice.clear();
  machine_.trace->add(report);
}

}  // namespace tandem::execute
