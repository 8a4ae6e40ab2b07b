#include "cluster/account.hpp"

#include <algorithm>
#include <string>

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

std::string reason_for(const Call& call, const Plan& plan) {
  if (!plan.dealer) return "The grid is empty.";
  if (!plan.whole_because.empty()) return plan.whole_because;
  return std::string(call.options.device ? "The caller chose the rank." : plan.dealer->reason());
}

}  // namespace

Report open_report(const Call& call, const Plan& plan) {
  Report report{.reason = reason_for(call, plan),
                .kernel = call.kernel.name(),
                .expected_seconds = plan.dealer ? plan.dealer->expected_seconds() : 0};
  for (const std::string& name : call.state.names) {
    report.devices.push_back({"rank" + std::to_string(report.devices.size()), name});
  }
  for (const Operand& operand : plan.script) {
    if (const Spread* array = call.array_at(operand.uses.front().position)) {
      count_exchanges(report, operand, array->bounds());
    }
  }
  return report;
}

void close_report(Report& report, double seconds, double transfer_seconds) {
  report.seconds = seconds;
  const double compute_seconds =
      std::ranges::max_element(report.devices, {}, &DeviceReport::busy_seconds)->busy_seconds;
  if (std::max(compute_seconds, transfer_seconds) < seconds / 3) {
    report.limit = Limit::launch;
    report.advice = "Give each launch more work: the ranks spent most of it keeping in step.";
  } else if (compute_seconds >= transfer_seconds) {
    report.limit = Limit::compute;
  } else {
    report.limit = Limit::transfer;
    report.advice = "Keep arrays Distributed between launches, and declare their reaches.";
  }
}

}  // namespace tandem::cluster
