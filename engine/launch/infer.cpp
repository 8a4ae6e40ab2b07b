#include "launch/infer.hpp"

#include <fmt/format.h>

#include "launch/check.hpp"

namespace tandem::runtime {
namespace {

void check_ids(const analysis::KernelFacts& facts, const Shape& shape) {
  for (unsigned d = 0; d < shape.dimensions; ++d) {
    const bool is_cut = shape.part && shape.part->dimension == d;
    const std::uint64_t last = (is_cut ? shape.part->end : shape.whole().end[d]) - 1;
    if (last <= facts.max_id[d]) continue;
    throw ArgumentError(fmt::format(
        "get_global_id({}) reaches {}, which overflows the 32-bit variable that it is assigned to. "
        "Use size_t, or cast it if only its low bits are wanted.",
        d, last));
  }
}

void check_bounds(const analysis::KernelFacts& facts, const analysis::Buffer& buffer,
                  const analysis::Inference& found, const Shape& shape) {
  if (found.elements_needed != 0) {
    const bool is_local = facts.parameters[buffer.parameter].kind == Parameter::Kind::local;
    throw ArgumentError(fmt::format(
        "{}: over this grid the kernel needs {} elements, but the array holds {}. Resize the array "
        "or {}.",
        name_argument(facts.parameters, buffer.parameter), found.elements_needed, buffer.elements,
        is_local ? "state a smaller local size"
        : buffer.elements + 1 < product(shape.group)
            ? "run a smaller grid, with a smaller local size"
            : "run a smaller grid"));
  }
  if (found.element_before != 0) {
    throw ArgumentError(fmt::format(
        "{}: over this grid the kernel touches element {}, before the array's start. Guard the "
        "access, give the grid an offset, or widen an index that overflows.",
        name_argument(facts.parameters, buffer.parameter), found.element_before));
  }
}

/// The whole grid's fault may lie in another part.
analysis::Inference infer_for_part(const analysis::KernelFacts& facts,
                                   const analysis::Buffer& buffer, const Shape& shape,
                                   std::span<const Argument> arguments) {
  analysis::Evaluator evaluator(facts.indexing.terms, geometry_of(shape), arguments);
  evaluator.keep_to(shape.part->dimension, {static_cast<double>(shape.part->begin),
                                            static_cast<double>(shape.part->end - 1)});
  return analysis::infer(facts, buffer, evaluator);
}

}  // namespace

Inferences::Inferences(const Signature& signature, const Shape& shape,
                       std::span<const Argument> arguments) {
  const analysis::KernelFacts& facts = signature.facts;
  if (shape.items() == 0) return;
  // A fault may lie on a device that will not be used.
  const bool refuses =
      !signature.indexing_differs && !(shape.part && shape.part->begin >= shape.part->end);
  if (refuses) check_ids(facts, shape);
  if (facts.indexing.accesses.empty()) return;
  analysis::Evaluator evaluator(facts.indexing.terms, geometry_of(shape), arguments);
  found_.resize(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::size_t element = facts.parameters[index].type.size;
    if (element == 0 || analysis::accesses_to(index, facts).empty()) continue;
    const auto* const memory = std::get_if<Memory>(&arguments[index]);
    const auto* const local = std::get_if<Local>(&arguments[index]);
    const std::uint64_t bytes = memory  ? memory->whole_bytes()
                                : local ? memory::times(local->count, local->type.size)
                                        : 0;
    const analysis::Buffer buffer{index, element, bytes / element,
                                  memory ? &memory->reach : nullptr};
    found_[index] = analysis::infer(facts, buffer, evaluator);
    if (refuses && (found_[index].elements_needed != 0 || found_[index].element_before != 0))
      check_bounds(facts, buffer,
                   shape.part ? infer_for_part(facts, buffer, shape, arguments) : found_[index],
                   shape);
    // Neither kind of array can be sliced.
    if (facts.parameters[index].kind != Parameter::Kind::global || facts.usage[index].synchronises)
      found_[index].reach = {};
  }
}

void Inferences::give_reaches(std::span<Argument> arguments) const {
  for (std::size_t index = 0; index < found_.size(); ++index) {
    Memory* const memory = std::get_if<Memory>(&arguments[index]);
    if (memory && memory->reach.kind == Reach::Kind::anything) memory->reach = found_[index].reach;
  }
}

/// Under a proven reach only an item's own piece has its bytes in its footprint. So if the launch
/// stores all that it touches, each piece does.
bool Inferences::fills(const Binding& binding) const {
  if (found_.empty() || binding.role != Binding::Role::output || !binding.sliced) return false;
  const analysis::Inference& found = found_[binding.uses.front().index];
  const Memory& memory = binding.memory();
  const memory::Bytes touched = binding.touched.hull();
  return (memory.reach.inferred || found.proves_declared) && !binding.touched.empty() &&
         found.stored.low <= static_cast<double>(memory.bytes_before + touched.begin) &&
         found.stored.high >= static_cast<double>(memory.bytes_before + touched.end - 1);
}

}  // namespace tandem::runtime
