// The part of BalancedRun that says what happened.
#include <algorithm>
#include <utility>

#include "execute/advice.hpp"
#include "execute/balanced_run.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// A launch that moves more than this is streaming, which only a balanced run does well.
constexpr std::uint64_t max_repeated_bytes = 2 * memory::MiB;

}  // namespace

/// The device whose limit is the run's: of those that were busy nearly throughout, the one that did
/// most.
std::size_t BalancedRun::pacemaker() const {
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

Report BalancedRun::write_report() {
  const double end = memory::now();
  for (std::size_t d = 0; d < members_.size(); ++d) {
    if (const BuildWait wait = candidates_.build_wait(d); wait.begin < end)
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
    if (entry.error.empty()) entry.error = candidates_.offer(d).note;
  }
  report.advice = advise(*launch_, report, queued_seconds_);
  return report;
}

std::shared_ptr<const Assignment> BalancedRun::assignment(const Report& report) const {
  std::uint64_t moved = 0;
  for (const DeviceReport& device : report.devices) moved += device.bytes_in + device.bytes_out;
  if (!balancer_.is_stable() || disturbed_ || moved > max_repeated_bytes ||
      (launch_->deferred() && !balancer_.alone()))
    return nullptr;

  Assignment result{.cut = launch_->shape.cut,
                    .units = launch_->units.size(),
                    .stays = std::vector<bool>(launch_->arguments.size()),
                    .report = std::make_shared<const Report>(report)};
  for (const Binding& binding : launch_->bindings) {
    for (const Binding::Use& use : binding.uses) result.stays[use.index] = binding.stays;
  }
  for (std::size_t d = 0; d < members_.size(); ++d) {
    if (report.devices[d].items == 0) continue;
    const schedule::Range all{0, result.units};
    const Offer& offer = candidates_.offer(d);
    result.shares.push_back({d, balancer_.alone() ? all : balancer_.share(d),
                             balancer_.alone() ? std::vector{all} : balancer_.pieces_of_share(d),
                             offer.build, offer.in_place});
  }
  // A device that finishes early may have taken over some of another's share.
  const auto ran_its_share = [&](const Assignment::Share& share) {
    return report.devices[share.device].items == items_in(launch_->box(share.units));
  };
  if (!std::ranges::all_of(result.shares, ran_its_share)) return nullptr;
  return std::make_shared<const Assignment>(std::move(result));
}

void BalancedRun::trace_failure(const std::string& cause) {
  if (!machine_.trace) return;
  Report report = write_report();
  report.reason = cause;
  report.advice.clear();
  machine_.trace->add(report);
}

}  // namespace tandem::runtime
