#include "cluster/launch_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "launch/work.hpp"
#include "memory/clock.hpp"

namespace tandem::cluster {
namespace {

/// The rank fetches those of `bytes` that others hold, or if `returning` sends them to those.
void count_travel(Report& report, std::size_t rank, const memory::ByteSet& bytes,
                  const Bounds& blocks, bool returning) {
  const memory::Bytes hull = bytes.hull();
  for (std::size_t holder = std::ranges::upper_bound(blocks, hull.begin) - blocks.begin() - 1;
       blocks[holder] < hull.end; ++holder) {
    if (holder == rank) continue;
    const memory::ByteSet block(memory::Bytes{blocks[holder], blocks[holder + 1]});
    const std::uint64_t moved = (bytes & block).total();
    report.devices[returning ? holder : rank].bytes_in += moved;
    report.devices[returning ? rank : holder].bytes_out += moved;
  }
}

void count_exchanges(Report& report, const Operand& operand, const Bounds& held) {
  if (operand.gathered) {
    const memory::ByteSet all(memory::Bytes{0, operand.bytes});
    count_travel(report, 0, all, held, /*returning=*/false);
    if (operand.written) count_travel(report, 0, all, held, /*returning=*/true);
  }
  for (std::size_t rank = 0; rank < operand.touched.size(); ++rank) {
    memory::ByteSet bytes(operand.touched[rank]);
    if (operand.written) count_travel(report, rank, bytes, operand.bounds, /*returning=*/true);
    bytes += memory::ByteSet(memory::Bytes{operand.bounds[rank], operand.bounds[rank + 1]});
    count_travel(report, rank, bytes, held, /*returning=*/false);
  }
}

std::string reason_for(const Call& call, const RootPlan& plan) {
  if (!plan.scheduler) return "The grid is empty.";
  if (!plan.whole_because.empty()) return plan.whole_because;
  return std::string(call.options.device ? "The caller chose the rank." : plan.scheduler->reason());
}

/// The network's, or else that of the busiest rank's engine.
Limit limit_of(const Report& report, const TimeSpent& time_spent) {
  const auto busiest = std::ranges::max_element(report.devices, {}, &DeviceReport::busy_seconds);
  if (std::max(busiest->busy_seconds, time_spent.network_seconds) <= report.seconds / 3)
    return Limit::launch;
  if (time_spent.network_seconds > busiest->busy_seconds) return Limit::transfer;
  const auto& seconds = time_spent.engine_seconds[busiest - report.devices.begin()];
  return static_cast<Limit>(std::ranges::max_element(seconds) - seconds.begin());
}

/// Names the array that costs most, of those that could travel less.
std::string on_transfer(const Call& call, const RootPlan& plan) {
  const std::uint64_t largest = std::ranges::max(plan.operands, {}, &Operand::bytes).bytes;
  std::string advice = "Give each launch more work for the bytes that it moves.";
  std::uint64_t worst_bytes = largest / runtime::negligible_ratio;
  for (std::size_t k = 0; k < plan.operands.size(); ++k) {
    const Memory& memory = plan.memory_of(k);
    const std::size_t position = plan.operands[k].uses.front().position;
    const Parameter& parameter = call.kernel.parameters()[position];
    const bool undeclared =
        memory.reach.kind == Reach::Kind::anything && !memory.shape &&
        std::get<Memory>(call.arguments[position]).reach.kind == Reach::Kind::anything &&
        parameter.kind != Parameter::Kind::constant;
    const bool could_stay = plan.outline.operands()[k].sliced && !memory.remote;
    const std::uint64_t bytes = plan.operands[k].bytes * (undeclared ? call.state.names.size() : 1);
    if (bytes <= worst_bytes || !(undeclared || could_stay)) continue;
    worst_bytes = bytes;
    advice = undeclared ? fmt::format(
                              "If each item touches only its own part of '{}', declare "
                              "that reach: each rank then needs only its share.",
                              parameter.name)
                        : fmt::format(
                              "Keep '{}' in a Distributed array, which stays on the ranks' "
                              "devices between launches.",
                              parameter.name);
  }
  return advice;
}

std::string on_compute(const Call& call, const Report& report) {
  const auto [idlest, busiest] =
      std::ranges::minmax_element(report.devices, {}, &DeviceReport::busy_seconds);
  const bool uneven = idlest->busy_seconds < runtime::nearly_throughout * busiest->busy_seconds;
  return uneven && !call.options.split.empty()
             ? "The fixed split leaves a rank idle. Without one, shares follow measured speed."
             : "";
}

std::string advice_for(const Call& call, const RootPlan& plan, const Report& report) {
  if (std::string advice = plan.outline.declaration_advice(); !advice.empty()) return advice;
  if (report.limit == Limit::launch)
    return "The job is too small to repay a launch. Give each launch more items.";
  if (report.limit == Limit::build) return "Later launches reuse the build.";
  if (!plan.whole_because.empty() || plan.operands.empty()) return {};
  return report.limit == Limit::transfer ? on_transfer(call, plan) : on_compute(call, report);
}

}  // namespace

Report open_report(const Call& call, const RootPlan& plan, double start_seconds) {
  Report report{.reason = reason_for(call, plan),
                .kernel = call.kernel.name(),
                .start_seconds = start_seconds,
                .expected_seconds = plan.scheduler ? plan.scheduler->expected_seconds() : 0};
  for (const std::string& name : call.state.names) {
    report.devices.push_back({"rank" + std::to_string(report.devices.size()), name});
  }
  for (const Operand& operand : plan.operands) {
    if (const DistributedState* array = call.array_at(operand.uses.front().position)) {
      count_exchanges(report, operand, array->bounds());
    }
  }
  return report;
}

void note_exchange(Report& report, Activity::Stage stage, double seconds) {
  const double end = memory::now() - report.start_seconds;
  for (DeviceReport& rank : report.devices) {
    if (rank.bytes_in + rank.bytes_out > 0) rank.timeline.push_back({stage, end - seconds, end});
  }
}

void close_report(Report& report, const Call& call, const RootPlan& plan,
                  const TimeSpent& time_spent) {
  report.seconds = memory::now() - report.start_seconds;
  report.limit = limit_of(report, time_spent);
  report.advice = advice_for(call, plan, report);
}

}  // namespace tandem::cluster
