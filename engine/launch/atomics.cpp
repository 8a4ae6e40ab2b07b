#include "launch/atomics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "launch/check.hpp"
#include "memory/scalar.hpp"

namespace tandem::runtime {
namespace {

using analysis::AtomicUse;

/// Up to this, a slot and its bounds have the same value in every type of 32 bits or more.
constexpr double max_slot_bound = INT32_MAX;

/// Whether the caller gets all of the array back, and has promised nothing about it.
bool is_undeclared_result(const Memory& array) {
  return (array.reach.kind == Reach::Kind::anything || array.reach.inferred) &&
         array.direction != Direction::in && array.bytes == array.whole_bytes();
}

/// How many slots the comparison treats alike.
std::uint64_t slots_within(const analysis::SlotLimit& limit, const analysis::KernelFacts& facts,
                           std::span<const Argument> arguments) {
  auto bound = static_cast<double>(limit.offset);
  if (limit.factor != 0) {
    const std::string& bytes = std::get<Value>(arguments[limit.parameter]).bytes;
    memory::visit_type(facts.parameters[limit.parameter].type.scalar, [&]<class T>(T) {
      bound +=
          static_cast<double>(limit.factor) * static_cast<double>(memory::read_as<T>(bytes.data()));
    });
  }
  if (bound <= 0 || bound > max_slot_bound) return 0;
  return memory::divide_up(static_cast<std::uint64_t>(bound),
                           static_cast<std::uint64_t>(limit.scale));
}

/// A counter and its lists are shared together, or not at all.
void infer_lists(const analysis::KernelFacts& facts, std::span<Argument> arguments,
                 std::size_t counter, Reach sum) {
  sum.max_count = static_cast<std::uint64_t>(max_slot_bound);
  for (const analysis::SlotLimit& limit : facts.atomics[counter].limits)
    sum.max_count = std::min(sum.max_count, slots_within(limit, facts, arguments));

  std::vector<std::pair<Memory*, Reach>> lists;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const AtomicUse& use = facts.atomics[i];
    if (use.kind != AtomicUse::Kind::list || use.counter != counter) continue;
    Memory* const list = std::get_if<Memory>(&arguments[i]);
    if (!list || !is_undeclared_result(*list)) return;
    const std::size_t element = element_bytes(facts.parameters[i], *list);
    if (use.slot_bytes % element != 0 || list->bytes % sizeof(std::uint32_t) != 0) return;
    sum.max_count = std::min(sum.max_count, list->bytes / use.slot_bytes);
    lists.emplace_back(list, Reach{.kind = Reach::Kind::appended,
                                   .step = use.slot_bytes / element,
                                   .counter_index = counter,
                                   .inferred = true});
  }
  // After an overflow the kernel runs again, on one device.
  if (sum.max_count == 0 || facts.prints) return;
  for (auto& [list, reach] : lists) list->reach = std::move(reach);
  std::get<Memory>(arguments[counter]).reach = std::move(sum);
}

/// What a kernel leaves unwritten in a list is found by a marker of one word.
bool has_parts_below_a_word(const Type& type) {
  if (type.fields.empty()) return size_of(type.scalar) < 4;
  return std::ranges::any_of(type.fields, [](const Field& one) { return size_of(one.scalar) < 4; });
}

/// Why atomics on an array that has no `reduced` reach were not given one, as a clause.
std::string why_not_inferred(const analysis::KernelFacts& facts, const Binding::Use& use) {
  const AtomicUse proved = facts.atomics.empty() ? AtomicUse() : facts.atomics[use.index];
  if (!proved.obstacle.empty()) return proved.obstacle;
  if (use.memory->direction == Direction::in) return "it is passed as in";
  if (proved.kind == AtomicUse::Kind::counter && facts.prints)
    return "a list that overflows would have the kernel print twice";
  return "it is not declared reduced or a counter";
}

std::string obstacle_in(const analysis::KernelFacts& facts, const Binding& binding,
                        const Binding::Use& use) {
  const Parameter& parameter = facts.parameters[use.index];
  const Reach& reach = use.memory->reach;
  const bool is_list = reach.kind == Reach::Kind::appended;
  if (!is_list && reach.kind != Reach::Kind::reduced) {
    if (!facts.usage[use.index].synchronises) return {};
    return fmt::format(
        "The kernel uses atomics or volatile access on '{}', and {}, so it runs whole on one "
        "device.",
        parameter.name, why_not_inferred(facts, use));
  }
  if (!binding.combined()) {
    return fmt::format("'{}' overlaps another argument, so the kernel runs whole on one device.",
                       parameter.name);
  }
  if (is_list && !reach.inferred && has_parts_below_a_word(parameter.type)) {
    return fmt::format(
        "The list '{}' is not made of 32- or 64-bit values, so the kernel runs whole on one "
        "device.",
        parameter.name);
  }
  if (is_list && facts.prints)
    return "A list with gaps would have the kernel print twice, so it runs whole on one device.";
  return {};
}

}  // namespace

void infer_atomics(const analysis::KernelFacts& facts, std::span<Argument> arguments) {
  for (std::size_t i = 0; i < facts.atomics.size(); ++i) {
    const AtomicUse& use = facts.atomics[i];
    Memory* const array = std::get_if<Memory>(&arguments[i]);
    if (use.scalar == Scalar::none || !array || !is_undeclared_result(*array) ||
        array->bytes == 0 || array->bytes % size_of(use.scalar) != 0)
      continue;
    Reach reach{.kind = Reach::Kind::reduced, .reduction = use.reduction, .inferred = true};
    reach.scalar = use.scalar;
    if (use.kind == AtomicUse::Kind::counter) {
      infer_lists(facts, arguments, i, std::move(reach));
    } else {
      array->reach = std::move(reach);
    }
  }
}

std::string atomics_obstacle(const analysis::KernelFacts& facts,
                             std::span<const Binding> bindings) {
  for (const Binding& binding : bindings) {
    for (const Binding::Use& use : binding.uses) {
      if (std::string why = obstacle_in(facts, binding, use); !why.empty()) return why;
    }
  }
  return {};
}

bool tests_slots(const analysis::KernelFacts& facts, std::span<const Binding> bindings) {
  return std::ranges::any_of(bindings, [&](const Binding& binding) {
    return binding.role == Binding::Role::reduced && binding.memory().reach.inferred &&
           !facts.atomics[binding.uses.front().index].limits.empty();
  });
}

}  // namespace tandem::runtime
