#include "tandem/outline.hpp"

#include <utility>

#include "execute/advice.hpp"
#include "launch/launch.hpp"

namespace tandem {
namespace {

Outline::Operand::Role outline_role(const runtime::Binding& binding) {
  using enum Outline::Operand::Role;
  using Role = runtime::Binding::Role;
  if (!binding.written()) return input;
  if (binding.combined()) return binding.role == Role::reduced ? reduced : appended;
  return binding.role == Role::output ? output : update;
}

}  // namespace

Outline::Outline(std::shared_ptr<const runtime::Launch> launch, const Grid& grid)
    : launch_(std::move(launch)), grid_(grid) {
  // Another engine, with other devices, might choose another size.
  if (const runtime::Shape& shape = launch_->shape;
      shape.grouping == runtime::Shape::Grouping::chosen) {
    grid_ = Grid(grid.size(), {shape.group, shape.dimensions}, grid.first_item());
  }
  for (const runtime::Binding& binding : launch_->bindings) {
    Operand& operand = operands_.emplace_back(
        Operand{outline_role(binding), binding.sliced, binding.bytes, binding.scalar});
    operand.store_unit = binding.store_unit;
    for (const runtime::Binding::Use& use : binding.uses) {
      operand.uses.push_back({use.index, use.base, use.element_bytes});
    }
  }
}

const std::string& Outline::whole_because() const { return launch_->whole_because; }

std::string Outline::declaration_advice() const {
  return runtime::advise_on_declarations(*launch_);
}

bool Outline::prints() const { return launch_->signature->facts.prints; }

std::uint64_t Outline::units() const { return launch_->units.size(); }

const std::vector<Argument>& Outline::arguments() const { return launch_->arguments; }

Piece Outline::box(std::uint64_t first_unit, std::uint64_t end_unit) const {
  return launch_->box({first_unit, end_unit});
}

Grid Outline::part(std::uint64_t first_unit, std::uint64_t end_unit) const {
  const unsigned cut = launch_->shape.cut;
  const Piece piece = box(first_unit, end_unit);
  return grid_.only({cut, piece.begin[cut], piece.end[cut]});
}

std::vector<Elements> Outline::touched(std::size_t operand, std::uint64_t first_unit,
                                       std::uint64_t end_unit) const {
  const memory::ByteSet bytes =
      launch_->footprint(launch_->bindings.at(operand), box(first_unit, end_unit));
  std::vector<Elements> ranges;
  for (const memory::Bytes range : bytes.ranges()) ranges.push_back({range.begin, range.end});
  return ranges;
}

}  // namespace tandem
