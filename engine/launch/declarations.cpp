#include "launch/declarations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/witness.hpp"
#include "launch/check.hpp"
#include "launch/footprint.hpp"

namespace tandem::runtime {
namespace {

bool is_combined(const Reach& reach) {
  return reach.kind == Reach::Kind::reduced || reach.kind == Reach::Kind::appended;
}

/// Looks for work-items that go against one argument's declaration.
class Examination {
 public:
  Examination(const Launch& launch, const Binding& binding, const Binding::Use& use,
              const analysis::Inference& inference)
      : launch_(launch),
        facts_(launch.signature->facts),
        shape_(launch.shape),
        binding_(binding),
        use_(use),
        reach_(use.memory->reach),
        inference_(inference),
        evaluator_(facts_.indexing.terms, geometry_of(shape_), launch.arguments) {}

  std::optional<Contradiction> of_reach() {
    if (reach_.kind == Reach::Kind::custom && binding_.written() && neighbours_overlap())
      return fault("its touches() function gives two pieces the same elements to write");
    for (const analysis::Access& access : analysis::accesses_to(use_.index, facts_)) {
      if (access.place == analysis::unknown_term) continue;
      const auto items = analysis::items_reaching(
          evaluator_, access, clipped(evaluator_.grid().items(), shape_.box(launch_.units)));
      if (!items) continue;
      if (auto found = stray_at_seams(access, *items)) return found;
      if (auto found = stray_within(access, *items)) return found;
    }
    // With a halo, or by rows or groups, indices from memory may well keep within the reach.
    const bool is_per_item = reach_.kind == Reach::Kind::item ||
                             (reach_.kind == Reach::Kind::row && shape_.dimensions == 1);
    const analysis::Usage& usage = facts_.usage[use_.index];
    const bool leaves_no_choice = reach_.step == 1 && reach_.planes == 1;
    if (is_per_item && reach_.halo == 0 &&
        (leaves_no_choice ? usage.moved_by_data : usage.indexed_by_data))
      return fault("its index comes from memory, not from the item's id", /*is_certain=*/false);
    return {};
  }

  std::optional<Contradiction> of_reduction() {
    const analysis::Usage& usage = facts_.usage[use_.index];
    const bool counts = is_counter();
    if (!counts && (usage.reductions >> static_cast<int>(reach_.reduction) & 1) == 0)
      return fault("the kernel does more to it than atomic updates of the declared operation");
    if (counts ? usage.may_count : !usage.uses_results) return {};
    // The analysis errs towards a result being used.
    return fault(counts ? "the kernel does more with this counter than take slots from it"
                        : "the kernel uses what an atomic update of it returns",
                 /*is_certain=*/false);
  }

  std::optional<Contradiction> of_list() {
    if (!facts_.usage[use_.index].never_read) return fault("the kernel reads this list");
    if (const std::optional<bool> is_certain = inference_.is_placed)
      return fault("the kernel writes this list at places that are not slots", *is_certain);
    for (std::size_t i = 0; i < facts_.usage.size(); ++i) {
      const Memory* const other = std::get_if<Memory>(&launch_.arguments[i]);
      if (other && facts_.usage[i].indexed_by_slot && other->reach.kind != Reach::Kind::appended) {
        return fault(fmt::format("slots also index '{}', which is not declared a list",
                                 facts_.parameters[i].name),
                     /*is_certain=*/false);
      }
    }
    return {};
  }

 private:
  [[nodiscard]] Contradiction fault(const std::string& what, bool is_certain = true) const {
    return {use_.index, fmt::format("{}: {}", name_argument(facts_.parameters, use_.index), what),
            is_certain};
  }

  [[nodiscard]] bool is_counter() const {
    for (std::size_t i = 0; i < facts_.usage.size(); ++i) {
      const Memory* const list = std::get_if<Memory>(&launch_.arguments[i]);
      if (!list) continue;
      // A list with no room needs no declaration, and a cluster's ranks are given none.
      if (list->reach.kind == Reach::Kind::appended
              ? list->reach.counter_index == use_.index
              : list->bytes == 0 && facts_.usage[i].indexed_by_slot)
        return true;
    }
    return false;
  }

  /// The items that lie in a piece.
  [[nodiscard]] analysis::Box clipped(analysis::Box items, const Piece& piece) const {
    const unsigned cut = shape_.cut;
    items[cut] = items[cut] & analysis::Interval{static_cast<std::int64_t>(piece.begin[cut]),
                                                 static_cast<std::int64_t>(piece.end[cut]) - 1};
    return items;
  }

  /// The smallest piece that has this index of the dimension that is cut.
  [[nodiscard]] Piece unit_at(std::int64_t id) const {
    const std::uint64_t unit =
        (static_cast<std::uint64_t>(id) - shape_.offset[shape_.cut]) / shape_.grain(shape_.cut);
    return shape_.box({unit, unit + 1});
  }

  [[nodiscard]] bool neighbours_overlap() const {
    if (launch_.units.size() < 2) return false;
    const std::uint64_t middle = launch_.units.size() / 2;
    return launch_.footprint(binding_, launch_.box({middle - 1, middle}))
        .overlaps(launch_.footprint(binding_, launch_.box({middle, middle + 1})));
  }

  /// What some of the items touch of the array outside the piece's reach, as a finding.
  std::optional<Contradiction> stray(const analysis::Access& access, const analysis::Box& items,
                                     const Piece& piece, bool only_certain) {
    for (const analysis::Visit& visit : analysis::extreme_visits(evaluator_, access, items)) {
      const auto first = static_cast<std::uint64_t>(visit.offset);
      if ((only_certain && !visit.is_certain) || first >= use_.memory->whole_bytes()) continue;
      const memory::Bytes visited{first, std::min(first + visit.bytes, use_.memory->whole_bytes())};
      const memory::ByteSet rest = memory::ByteSet(visited) - binding_.reached(use_, shape_, piece);
      if (rest.empty()) continue;
      return fault(
          fmt::format("item {} {} element {}, which lies outside its reach",
                      fmt::join(std::span(visit.item).first(shape_.dimensions), ", "),
                      access.stores ? "writes" : "reads", rest.hull().begin / use_.element_bytes),
          visit.is_certain);
    }
    return {};
  }

  /// Tries the first, the middle and the last piece.
  std::optional<Contradiction> stray_at_seams(const analysis::Access& access,
                                              const analysis::Box& items) {
    const auto [low, high] = items[shape_.cut];
    for (const std::int64_t id : {low, low + (high - low) / 2, high}) {
      const Piece piece = unit_at(id);
      if (auto found = stray(access, clipped(items, piece), piece, /*only_certain=*/true))
        return found;
    }
    return {};
  }

  /// A condition that cannot be followed may be what keeps the items at an edge within the reach.
  /// But if two ordinary items would both leave it, the access is not meant to stay there.
  std::optional<Contradiction> stray_within(const analysis::Access& access,
                                            const analysis::Box& items) {
    std::optional<Contradiction> found;
    for (const std::array<double, 3> fraction :
         {std::array{0.29, 0.43, 0.37}, {0.61, 0.71, 0.53}}) {
      Piece piece;
      analysis::Box item;
      for (std::size_t d = 0; d < 3; ++d) {
        const auto [low, high] = items[d];
        item[d].low = item[d].high =
            low + static_cast<std::int64_t>(static_cast<double>(high - low) * fraction[d]);
        piece.begin[d] = static_cast<std::uint64_t>(item[d].low);
        piece.end[d] = piece.begin[d] + 1;
      }
      const Piece unit = unit_at(item[shape_.cut].low);
      // A function may count on the shape of real pieces.
      found = stray(access, item, reach_.kind == Reach::Kind::custom ? unit : piece,
                    /*only_certain=*/false);
      // A sure access has had its test at the seams, and may stray within a piece.
      if (!found || (found->is_certain && !stray(access, item, unit, true))) return {};
    }
    return found;
  }

  const Launch& launch_;
  const analysis::KernelFacts& facts_;
  const Shape& shape_;
  const Binding& binding_;
  const Binding::Use& use_;
  const Reach& reach_;
  const analysis::Inference& inference_;
  analysis::Evaluator evaluator_;
};

}  // namespace

std::optional<Contradiction> find_contradiction(const Launch& launch,
                                                const Inferences& inferences) {
  if (launch.units.empty()) return {};
  for (const Binding& binding : launch.bindings) {
    for (const Binding::Use& use : binding.uses) {
      const Reach& reach = use.memory->reach;
      const bool is_relied_on = is_combined(reach) ? binding.combined() : binding.sliced;
      if (!is_relied_on || reach.inferred || inferences[use.index].proves_declared) continue;
      Examination examination(launch, binding, use, inferences[use.index]);
      auto found = is_spatial(reach)                    ? examination.of_reach()
                   : reach.kind == Reach::Kind::reduced ? examination.of_reduction()
                                                        : examination.of_list();
      // Whoever cut this slice for a part has already weighed the doubts, for the whole grid.
      const bool is_checked_already =
          launch.shape.part && use.memory->bytes != use.memory->whole_bytes();
      if (found && (found->is_certain || !is_checked_already)) return found;
    }
  }
  return {};
}

std::vector<Argument> arguments_without(const Contradiction& fault, const Launch& launch) {
  std::vector<Argument> arguments = launch.arguments;
  auto& array = std::get<Memory>(arguments[fault.index]);
  const bool is_slice = !array.remote && array.bytes != array.whole_bytes();
  if (is_slice || (launch.options.host && array.direction != Direction::in)) {
    throw ArgumentError(fmt::format("{}. Correct the declaration, which {} needs.", fault.finding,
                                    is_slice ? "a slice" : "the host's function"));
  }
  // Lists and counters are kept or ignored together, and one device then runs the kernel anyway.
  const bool combined = is_combined(array.reach);
  array.reach = {};
  for (Argument& argument : arguments) {
    Memory* const other = std::get_if<Memory>(&argument);
    if (combined && other && is_combined(other->reach)) other->reach = {};
  }
  return arguments;
}

}  // namespace tandem::runtime
