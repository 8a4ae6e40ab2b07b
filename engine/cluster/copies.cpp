#include "cluster/copies.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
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

/// One list: the caller's, and the ranks', each with its counter.
class Lists {
 public:
  Lists(const Plan& plan, std::size_t operand,
        const std::map<std::size_t, memory::Versions>& versions)
      : lists_(versions.at(operand)),
        slot_bytes_(memory::times(plan.memory_of(operand).reach.step, lists_.element_bytes)) {
    const Script& script = plan.script;
    const std::size_t counter =
        std::ranges::find(script, script[operand].uses.front().counter_position,
                          [](const Operand& one) { return one.uses.front().position; }) -
        script.begin();
    const Scalar scalar = plan.outline.operands()[counter].scalar;
    slots_before_ = memory::read_counter(versions.at(counter).original.data(), scalar);
    for (const std::byte* copy : versions.at(counter).copies) {
      slots_.push_back(memory::read_counter(copy, scalar));
    }
  }

  [[nodiscard]] bool have_gaps() const {
    constexpr std::size_t word = sizeof(unwritten_word);
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      for (std::uint64_t at = 0, end = bytes_of(slots_[i]); at + word <= end; at += word) {
        if (std::memcmp(lists_.copies[i] + at, &unwritten_word, word) == 0) return true;
      }
    }
    return false;
  }

  /// Continues the caller's list with each rank's, as far as there is room.
  void join(memory::CopyTeam& team) const {
    std::uint64_t slots = slots_before_;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const std::uint64_t begin = bytes_of(slots);
      slots = memory::plus(slots, slots_[i]);
      team.copy({lists_.original.data() + begin, lists_.copies[i], bytes_of(slots) - begin});
    }
  }

 private:
  [[nodiscard]] std::uint64_t bytes_of(std::uint64_t slots) const {
    return std::min<std::uint64_t>(lists_.original.size(), memory::times(slots, slot_bytes_));
  }

  const memory::Versions& lists_;
  const std::uint64_t slot_bytes_;
  std::uint64_t slots_before_ = 0;
  std::vector<std::uint64_t> slots_;
};

}  // namespace

/// The caller's value must count once in a sum, and does no harm to the other reductions.
Windows first_copies(const Plan& plan, const Windows& homes) {
  Windows copies = homes;
  for (std::size_t k = 0; k < copies.size(); ++k) {
    const Outline::Operand& operand = plan.outline.operands()[k];
    if (operand.role == Role::appended) {
      copies[k] = Window::allocate(homes[k].extent);
      std::fill_n(reinterpret_cast<std::uint32_t*>(copies[k].data),
                  operand.bytes / sizeof(unwritten_word), unwritten_word);
    } else if (operand.role == Role::reduced &&
               plan.memory_of(k).reach.reduction == Reduction::sum) {
      copies[k] = Window::allocate(homes[k].extent);
      memory::fill_identity(copies[k].all(), operand.scalar, Reduction::sum);
    }
  }
  return copies;
}

bool merge_copies(const Plan& plan, const Windows& homes,
                  const std::map<std::size_t, Windows>& by_rank) {
  if (by_rank.empty()) return true;
  std::map<std::size_t, memory::Versions> merged;
  for (std::size_t k = 0; k < plan.script.size(); ++k) {
    if (!plan.script[k].merged()) continue;
    memory::Versions& versions = merged[k];
    versions.original = homes[k].all();
    for (const auto& [rank, windows] : by_rank) versions.copies.push_back(windows[k].data);
    for (const Operand::Use& use : plan.script[k].uses) {
      versions.element_bytes = std::lcm(versions.element_bytes, use.element_bytes);
    }
  }

  memory::CopyTeam team(std::clamp(std::thread::hardware_concurrency(), 1U, merging_threads));
  const auto& operands = plan.outline.operands();
  std::vector<Lists> lists;
  for (const auto& [k, versions] : merged) {
    if (operands[k].role == Role::reduced) continue;
    if (operands[k].role == Role::appended ? lists.emplace_back(plan, k, merged).have_gaps()
                                           : memory::conflict(team, versions)) {
      return false;
    }
  }
  for (const Lists& one : lists) one.join(team);
  for (const auto& [k, versions] : merged) {
    if (operands[k].role == Role::reduced) {
      memory::merge_reduced(team, versions, operands[k].scalar, plan.memory_of(k).reach.reduction);
    } else if (operands[k].role != Role::appended) {
      memory::merge_changes(team, versions);
    }
  }
  return true;
}

}  // namespace tandem::cluster
