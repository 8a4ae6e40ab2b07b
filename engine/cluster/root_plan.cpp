#include "cluster/root_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "launch/work.hpp"

namespace tandem::cluster {
namespace {

using Role = Outline::Operand::Role;
using Way = Operand::Way;

/// Each block becomes what its rank touches, less half of what a neighbour touches too. Blocks stay
/// as they are unless that is one stretch for each rank, in rank order.
Bounds bounds_following(const std::vector<ByteRanges>& touched, const DistributedState& array) {
  Bounds bounds(array.bounds().size(), array.bounds().back());
  bounds[0] = 0;
  std::optional<std::size_t> previous;
  for (std::size_t rank = 0; rank < touched.size(); ++rank) {
    if (touched[rank].empty()) continue;
    const memory::Bytes own = touched[rank].front();
    const memory::Bytes before = previous ? touched[*previous].front() : memory::Bytes{};
    if (touched[rank].size() > 1 || own.begin < before.begin || own.end < before.end)
      return array.bounds();
    const std::uint64_t cut =
        previous ? (before.end + own.begin) / 2 / array.type.size * array.type.size : 0;
    for (std::size_t r = previous ? *previous + 1 : 0; r <= rank; ++r) bounds[r] = cut;
    previous = rank;
  }
  return previous ? bounds : array.bounds();
}

}  // namespace

RootPlan::RootPlan(const Call& call, bool after_conflict)
    : outline(call.state.engine->outline(call.kernel, call.grid, call.arguments,
                                         call.state.network.size())),
      whole_because(find_obstacle(call)) {
  if (outline.units() == 0) return;
  history = &history_of(call);
  if (after_conflict || !history->conflicts.allows_split()) {
    whole_because =
        "Two ranks wrote different values to one element, or a list overflowed or had a slot left "
        "unwritten, so the kernel runs on rank 0.";
    history = &history_of(call);
  }
  list_operands(call);
  follows_.resize(operands.size());
  describe_workload(call);
  scheduler.emplace(history->rank_profile, workload_, Range{0, outline.units()});
  if (!workload_.held.empty()) place_arrays(call);
}

std::uint64_t RootPlan::items(Range units) const {
  return runtime::items_in(outline.box(units.begin, units.end));
}

ByteRanges RootPlan::touched(std::size_t operand, Range units) const {
  ByteRanges ranges;
  if (units.empty()) return ranges;
  for (const Elements range : outline.touched(operand, units.begin, units.end)) {
    ranges.push_back({range.begin, range.end});
  }
  return ranges;
}

const Memory& RootPlan::memory_of(std::size_t operand) const {
  return std::get<Memory>(outline.arguments()[outline.operands()[operand].uses.front().position]);
}

std::string RootPlan::find_obstacle(const Call& call) const {
  if (!outline.whole_because().empty()) return outline.whole_because();
  if (call.options.verify) return "Verifying needs whole arrays, so the kernel runs on rank 0.";
  if (call.options.host) {
    return "The host's function may use rank 0's ranges directly, so the kernel runs there.";
  }
  for (const Outline::Operand& operand : outline.operands()) {
    for (const Outline::Operand::Use& use : operand.uses) {
      if (!std::get<Memory>(call.arguments[use.position]).array) continue;
      return fmt::format(
          "'{}' is an Array, which stays on its own rank, so the kernel runs on rank 0.",
          call.kernel.parameters()[use.position].name);
    }
  }
  return {};
}

void RootPlan::list_operands(const Call& call) {
  for (const Outline::Operand& given : outline.operands()) {
    Operand& operand = operands.emplace_back();
    operand.written = given.role != Role::input;
    operand.bytes = given.bytes;
    const DistributedState* const array = call.array_at(given.uses.front().position);
    // An array has one window, so it cannot be in place as both a buffer and an image.
    const bool twice = std::ranges::count(outline.operands(), array, [&](const auto& other) {
                         return call.array_at(other.uses.front().position);
                       }) > 1;
    operand.gathered =
        array && (!whole_because.empty() || (operand.written && !given.sliced) || twice);
    operand.way = array && !operand.gathered ? Way::in_place
                  : given.sliced             ? Way::sliced
                                             : Way::whole;
    for (const auto& [position, base, element_bytes] : given.uses) {
      const auto& memory = std::get<Memory>(outline.arguments()[position]);
      operand.uses.push_back({position,
                              {base, base + memory.bytes},
                              memory.bytes_before,
                              memory.whole_bytes(),
                              element_bytes,
                              memory.reach.inferred ? Reach::Kind::anything : memory.reach.kind,
                              memory.reach.counter_index});
    }
  }
}

/// Launches of one form differ only in their sizes and scalars.
FormHistory& RootPlan::history_of(const Call& call) const {
  std::string form =
      fmt::format("{} {} {}", whole_because.empty(), outline.part(0, 0).part()->dimension,
                  fmt::join(call.grid.local_size().values, " "));
  for (std::size_t k = 0; k < outline.operands().size(); ++k) {
    const Outline::Operand& operand = outline.operands()[k];
    form += fmt::format(", {} {} {} {}", operand.uses.front().position,
                        static_cast<int>(operand.role), operand.sliced, !memory_of(k).remote);
  }
  auto& forms = call.compiled()->forms;
  const auto found = forms.find(form);
  if (found != forms.end()) return found->second;
  return forms.try_emplace(form, RankProfile(call.state.widths)).first->second;
}

void RootPlan::describe_workload(const Call& call) {
  const std::size_t ranks = call.state.network.size();
  const Range all{0, outline.units()};
  const auto units = static_cast<double>(all.size());
  workload_.items_per_unit = static_cast<double>(items(all)) / units;
  workload_.split = call.options.split;
  if (call.options.device || !whole_because.empty()) {
    workload_.split.assign(ranks, 0);
    workload_.split[whole_because.empty() ? *call.options.device : 0] = 1;
  }
  if (!whole_because.empty()) return;

  workload_.watched = call.options.progress || call.options.stop.stop_possible();
  workload_.variant = runtime::hash_scalars(call.arguments);
  const DistributedState::LastShares* latest = nullptr;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Operand& operand = operands[k];
    const memory::ByteSet used(touched(k, all));
    const auto bytes = static_cast<double>(used.total());
    if (operand.way == Way::whole) {
      workload_.fixed_bytes += operand.written ? 3 * bytes : bytes;  // There, back, and merged.
    } else if (operand.way == Way::sliced) {
      workload_.bytes_in_per_unit += bytes / units;
      if (operand.written) workload_.bytes_out_per_unit += bytes / units;
    } else {
      workload_.held.resize(ranks);
      const std::uint64_t untouched = operand.bytes - used.hull().size();
      follows_[k] = outline.operands()[k].sliced && untouched <= operand.bytes / ranks / 2;
      if (!follows_[k]) continue;
      const DistributedState::LastShares& last_shares =
          call.array_at(operand.uses.front().position)->last_shares;
      if (!latest || last_shares.launch > latest->launch) latest = &last_shares;
      workload_.move_seconds_per_unit += bytes / units * call.state.move_seconds_per_byte.at();
    }
  }
  if (!latest) return;
  // Another kernel may have cut the same arrays into other units.
  const Bounds held = scaled_to(latest->units, all.size());
  for (std::size_t rank = 0; rank < ranks; ++rank)
    workload_.held[rank] = {held[rank], held[rank + 1]};
}

void RootPlan::place_arrays(const Call& call) {
  const std::size_t ranks = call.state.network.size();
  shares = {0};
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    shares.push_back(shares.back() + scheduler->share(rank).size());
  }
  std::vector<std::uint64_t> gained(ranks);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Operand& operand = operands[k];
    if (operand.way != Way::in_place) continue;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      operand.touched.push_back(touched(k, {shares[rank], shares[rank + 1]}));
    }
    const DistributedState& array = *call.array_at(operand.uses.front().position);
    operand.bounds = follows_[k] ? bounds_following(operand.touched, array) : array.bounds();
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const memory::ByteSet block(memory::Bytes{operand.bounds[rank], operand.bounds[rank + 1]});
      gained[rank] += (block - memory::ByteSet(array.block(rank))).total();
    }
  }
  moved_bytes = std::ranges::max(gained);
}

}  // namespace tandem::cluster
