#include "execute/infer.hpp"

#include <fmt/format.h>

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
  const auto is_written = [&](std::size_t i) {
    return std::get<Memory>(arguments[i]).direction != Direction::in &&
           !facts.parameters[i].read_only;
  };
  bool may_repeat = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&arguments[i]);
    may_repeat |= memory && is_written(i) && !is_spatial(memory->reach) &&
                  memory->reach.kind != Reach::Kind::reduced;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Memory* const memory = std::get_if<Memory>(&arguments[i]);
    if (!memory || !memory->reach.inferred || !is_written(i)) continue;
    // With no reach, an `out` that the kernel reads comes to no harm, and so it must not here.
    if (memory->direction == Direction::out && facts.usage[i].only_stored) continue;
    if (may_repeat) {
      memory->reach = {};
    } else {
      memory->direction = Direction::inout;
    }
  }
}

}  // namespace

void infer_reaches(const analysis::KernelFacts& facts, const Shape& shape,
                   std::span<Argument> arguments) {
  if (shape.items() == 0 || facts.indexing.accesses.empty()) return;
  const analysis::Geometry grid{shape.dimensions, shape.size, shape.offset, shape.group};
  std::optional<analysis::Evaluator> evaluator;
  const auto& accesses = facts.indexing.accesses;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    Memory* const memory = std::get_if<Memory>(&arguments[index]);
    const std::size_t element = facts.parameters[index].type.size;
    if ((memory && memory->reach.kind != Reach::Kind::anything) || element == 0 ||
        !std::ranges::binary_search(accesses, index, {}, &analysis::Access::parameter)) {
      continue;
    }
    if (!evaluator) evaluator.emplace(facts.indexing.terms, grid, arguments);
    const std::uint64_t held = memory ? memory->whole_bytes() / element : 0;
    analysis::Inference found = analysis::infer(accesses, {index, element, held}, *evaluator, grid);
    if (found.elements_needed != 0 && !shape.part) {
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
