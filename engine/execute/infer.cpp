#include "execute/infer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "analysis/inference.hpp"
#include "execute/check.hpp"
#include "execute/footprint.hpp"

namespace tandem::execute {
namespace {

/// Updates are not sliced beside a result that may need the launch run again: they would have to
/// be held whole all the same.
void keep_repeatable(const analysis::KernelFacts& facts, std::span<Argument> arguments) {
  bool may_repeat = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&arguments[i]);
    may_repeat |= memory && memory->direction != Direction::in && !facts.parameters[i].read_only &&
                  !is_spatial(memory->reach) && memory->reach.kind != Reach::Kind::reduced;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Memory* const memory = std::get_if<Memory>(&arguments[i]);
    if (!memory || !memory->reach.inferred || memory->direction == Direction::in) continue;
    // With no reach, an `out` that the kernel reads comes to no harm, and so it must not here.
    if (!facts.usage[i].only_stored) memory->direction = Direction::inout;
    if (may_repeat && memory->direction == Direction::inout && !facts.parameters[i].read_only)
      memory->reach = {};
  }
}

}  // namespace

void infer_reaches(const analysis::KernelFacts& facts, const Shape& shape,
                   std::span<Argument> arguments) {
  if (shape.items() == 0) return;
  const analysis::Geometry grid{shape.dimensions, shape.size, shape.offset, shape.group};
  std::optional<analysis::Evaluator> evaluator;
  const auto& all = facts.indexing.accesses;
  for (auto first = all.begin(), last = first; first != all.end(); first = last) {
    const std::size_t index = first->parameter;
    last = std::find_if(first, all.end(), [&](const auto& one) { return one.parameter != index; });
    Memory* const memory = std::get_if<Memory>(&arguments[index]);
    if (memory && memory->reach.kind != Reach::Kind::anything) continue;
    const std::size_t element = facts.parameters[index].type.size;
    if (element == 0) continue;

    if (!evaluator) evaluator.emplace(facts.indexing.terms, grid, arguments);
    analysis::Inference found = analysis::infer({first, last}, element, *evaluator, grid);
    const std::uint64_t held = memory ? memory->whole_bytes() / element : 0;
    if (held < found.elements_needed && !shape.part) {
      throw ArgumentError(fmt::format(
          "{}: over this grid the kernel needs {} elements, but the array holds {}. Resize the "
          "array or run a smaller grid.",
          name_argument(facts.parameters, index), found.elements_needed, held));
    }
    if (memory) memory->reach = std::move(found.reach);
  }
  if (evaluator) keep_repeatable(facts, arguments);
}

}  // namespace tandem::execute
