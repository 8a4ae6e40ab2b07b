#include "cluster/copies.hpp"

#include <algorithm>
#include <thread>

#include "memory/arithmetic.hpp"
#include "memory/merge.hpp"

namespace tandem::cluster {
namespace {

using Role = Outline::Operand::Role;

/// Enough to fill the memory bus, and started only for large arrays.
constexpr unsigned merging_threads = 8;

/// Fills a rank's list at first. A kernel that happens to write it loses time, and nothing else.
constexpr std::uint32_t unwritten_word = 0xFFA7'C35D;

}  // namespace

/// The caller's value must count once in a sum, and does no harm to the other reductions.
Windows first_copies(const RootPlan& plan, const Windows& originals) {
  Windows copies = originals;
  for (std::size_t k = 0; k < copies.size(); ++k) {
    const Outline::Operand& operand = plan.outline.operands()[k];
    if (operand.role == Role::appended) {
      copies[k] = Window::allocate(originals[k].extent);
      std::fill_n(reinterpret_cast<std::uint32_t*>(copies[k].data),
                  operand.bytes / sizeof(unwritten_word), unwritten_word);
    } else if (operand.role == Role::reduced &&
               plan.memory_of(k).reach.reduction == Reduction::sum) {
      copies[k] = Window::allocate(originals[k].extent);
      memory::fill_identity(copies[k].all(), operand.scalar, Reduction::sum);
    }
  }
  return copies;
}

bool merge_copies(const RootPlan& plan, const Windows& originals,
                  const std::map<std::size_t, Windows>& by_rank) {
  if (by_rank.empty()) return true;
  const Operands& operands = plan.operands;
  std::vector<memory::Versions> arrays(operands.size());
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!operands[k].merged()) continue;
    const Outline::Operand& operand = plan.outline.operands()[k];
    const Reach& reach = plan.memory_of(k).reach;
    memory::Versions& versions = arrays[k];
    versions = {.original = originals[k].all(),
                .unit = operand.store_unit,
                .scalar = operand.scalar,
                .reduction = reach.reduction,
                .max_count = reach.max_count};
    for (const auto& [rank, windows] : by_rank) versions.copies.push_back(windows[k].data);
    if (operand.role == Role::reduced) versions.kind = memory::Versions::Kind::reduced;
    if (operand.role != Role::appended) continue;
    const auto counter = std::ranges::find(operands, reach.counter_index, [](const Operand& one) {
      return one.uses.front().position;
    });
    versions.kind = memory::Versions::Kind::appended;
    versions.unit = memory::times(reach.step, operand.uses.front().element_bytes);
    versions.counter = static_cast<std::size_t>(counter - operands.begin());
    versions.markers.assign(by_rank.size(), unwritten_word);
  }
  memory::CopyTeam team(std::clamp(std::thread::hardware_concurrency(), 1U, merging_threads));
  return memory::merge(team, arrays, /*any_wins=*/plan.outline.prints());
}

}  // namespace tandem::cluster
