#include "launch/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "launch/image.hpp"
#include "launch/infer.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {
namespace {

/// An array that was left out is given addresses of its own, this far from the next one's. Nothing
/// reads them.
constexpr std::uint64_t placeholder_bytes = std::uint64_t{1} << (sizeof(void*) == 8 ? 48 : 24);
/// The piece that is described is one of so many.
constexpr std::uint64_t described_pieces = 8;
constexpr std::size_t max_listed_runs = 6;

/// What stands for an argument that was left out. An array is as long as can be.
Argument placeholder(const Parameter& parameter, std::size_t index, const Grid& grid) {
  using Kind = Parameter::Kind;
  const HostType type{parameter.type.scalar, std::max<std::size_t>(parameter.type.size, 1)};
  if (parameter.kind == Kind::value) return Value{std::string(type.size, '\0'), type};
  if (parameter.kind == Kind::sampler) return Sampler{};
  if (parameter.kind == Kind::local) return Local{placeholder_bytes / type.size, type};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Memory array{.data = reinterpret_cast<std::byte*>(
                   static_cast<std::uintptr_t>((index + 1) * placeholder_bytes)),
               .bytes = static_cast<std::size_t>(placeholder_bytes / type.size * type.size),
               .type = type,
               .direction = parameter.read_only ? Direction::in : Direction::out};
  if (parameter.kind != Kind::image2d && parameter.kind != Kind::image3d) return array;
  const auto extent = [&](unsigned d) {
    return static_cast<std::size_t>(
        d < grid.size().dimensions ? std::max<std::uint64_t>(grid.size()[d], 1) : 1);
  };
  array.shape = {extent(0), extent(1),
                 parameter.kind == Kind::image3d ? std::max<std::size_t>(extent(2), 2) : 1};
  array.type = host_type<float>;
  array.bytes = array.shape->width * array.shape->height * array.shape->depth * sizeof(float);
  return array;
}

/// Fills in the arguments that were left out. Returns which of them have a length that is a guess.
std::vector<bool> complete(std::vector<Argument>& arguments, const Signature& signature,
                           const Grid& grid) {
  const analysis::KernelFacts& facts = signature.facts;
  std::vector<bool> is_guessed(arguments.size());
  if (arguments.size() != facts.parameters.size()) return is_guessed;
  std::vector<std::size_t> arrays;
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!std::holds_alternative<std::nullptr_t>(arguments[i])) continue;
    arguments[i] = placeholder(facts.parameters[i], i, grid);
    if (facts.usage[i].shapes_access)
      missing.push_back(fmt::format("'{}'", facts.parameters[i].name));
    if (const auto* array = std::get_if<Memory>(&arguments[i]); array && !array->shape)
      arrays.push_back(i);
  }
  if (!missing.empty()) {
    throw ArgumentError(
        fmt::format("Kernel '{}': what it touches depends on {}. Give a value for each.",
                    facts.name, fmt::join(missing, ", ")));
  }
  const Shape shape(grid, facts, signature.rewritten, signature.max_group_items);
  for (const std::size_t i : arrays) {
    auto& array = std::get<Memory>(arguments[i]);
    const analysis::Buffer buffer{i, array.type.size, array.bytes / array.type.size};
    const auto footprint =
        shape.items() == 0
            ? nullptr
            : analysis::infer({facts, geometry_of(shape), arguments}, buffer).footprint;
    std::int64_t end = 0;
    is_guessed[i] = !footprint || !facts.obstacle.empty();
    for (const analysis::Band& band :
         footprint ? footprint->cuts[0].bands : std::vector<analysis::Band>()) {
      end = std::max(end, band.limits.high + 1);
      is_guessed[i] = is_guessed[i] || band.doubt > analysis::Doubt::operation;
    }
    const std::uint64_t needed =
        memory::divide_up(static_cast<std::uint64_t>(end), array.type.size);
    const std::uint64_t elements = is_guessed[i] ? shape.items() : needed;
    array.bytes = static_cast<std::size_t>(std::clamp<std::uint64_t>(elements, 1, buffer.elements) *
                                           array.type.size);
  }
  return is_guessed;
}

/// "elements 0 to 99 (3 times, 1000 apart) and 5000"; for an image, its rows.
std::string spell_runs(const memory::ByteSet& bytes, std::uint64_t unit, std::string_view noun) {
  if (bytes.empty()) return "nothing";
  std::vector<std::string> parts;
  for (const memory::Runs& runs :
       bytes.runs().first(std::min(bytes.runs().size(), max_listed_runs))) {
    const std::uint64_t first = runs.first.begin / unit;
    const std::uint64_t last = (runs.first.end - 1) / unit;
    parts.push_back(first == last ? fmt::format("{}", first)
                                  : fmt::format("{} to {}", first, last));
    if (runs.count > 1)
      parts.back() += fmt::format(" ({} times, {} apart)", runs.count, runs.stride / unit);
  }
  if (bytes.runs().size() > max_listed_runs)
    parts.push_back(fmt::format("{} more", bytes.runs().size() - max_listed_runs));
  return fmt::format("{} {}", noun, fmt::join(parts, ", "));
}

std::string why_not_sliced(const Launch& launch, const Binding& binding, const Binding::Use& use) {
  if (!launch.whole_because.empty()) return "the launch is not cut";
  if (binding.constant) return "it is in __constant memory";
  if (!launch.inferences) return "reaches are not inferred for this kernel";
  const analysis::Indexing::Note& note =
      (*launch.inferences)[use.index].why_whole(launch.shape.cut);
  if (!note.obstacle.empty()) return fmt::format("at line {}, {}", note.line, note.obstacle);
  if (analysis::accesses_to(use.index, launch.signature->facts).empty())
    return "the kernel does not use it";
  if (binding.uses.size() > 1) return "it overlaps another argument";
  return binding.updated() ? "it is updated beside a result that is not sliced"
                           : "its reach does not suit the cut";
}

std::string describe_reach(const Launch& launch, const Binding& binding, const Binding::Use& use,
                           const Piece& piece) {
  if (binding.role == Binding::Role::reduced)
    return "reduced: each device has a copy, and the copies are combined";
  if (binding.role == Binding::Role::appended)
    return "a list: each device appends to its own, and the lists are joined";
  if (!binding.sliced) return "whole: " + why_not_sliced(launch, binding, use);
  const memory::ByteSet bytes = binding.reached(use, launch.shape, piece);
  const auto& image = use.memory->shape;
  const bool has_slices = image && image->depth > 1;
  const std::uint64_t unit =
      use.element_bytes * (image ? image->width * (has_slices ? image->height : 1) : 1);
  return fmt::format(
      "{}: {} ({:.1f}%)", use.memory->reach.inferred ? "sliced" : "declared",
      spell_runs(bytes, unit,
                 has_slices ? "slices"
                 : image    ? "rows"
                            : "elements"),
      100 * static_cast<double>(bytes.total()) / static_cast<double>(indexed_bytes(*use.memory)));
}

}  // namespace

std::string explain_launch(const std::shared_ptr<KernelState>& kernel, const Grid& grid,
                           std::vector<Argument> arguments) {
  const auto signatures = kernel->signatures();
  const Signature& signature = signatures->front();
  std::vector<bool> is_given;
  is_given.reserve(arguments.size());
  for (const Argument& argument : arguments)
    is_given.push_back(!std::holds_alternative<std::nullptr_t>(argument));
  const std::vector<bool> is_guessed = complete(arguments, signature, grid);
  // An Array may have commands to wait for, so only ranges are looked at.
  const TableVersions tables = inference_cache(*kernel).table_history.versions(
      signature.facts, arguments, [&](const Memory& table) {
        const auto is_it = [&](const Argument& one) { return std::get_if<Memory>(&one) == &table; };
        return table.array || !is_given[static_cast<std::size_t>(
                                  std::ranges::find_if(arguments, is_it) - arguments.begin())];
      });
  const std::shared_ptr<const Launch> launch =
      Launch::prepare(kernel, {}, grid, std::move(arguments), 0, tables);

  const Shape& shape = launch->shape;
  std::string text = fmt::format("Kernel '{}' over {} items", kernel->name(),
                                 fmt::join(std::span(shape.size).first(shape.dimensions), " x "));
  const std::uint64_t units = launch->units.size();
  if (units == 0) return text + " touches nothing.\n";
  const Piece piece = launch->box(
      {units / 2, std::min(units, units / 2 + memory::divide_up(units, described_pieces))});
  text += !launch->whole_because.empty()
              ? fmt::format(" is not cut. {}\n", launch->whole_because)
              : fmt::format(
                    " is cut along dimension {}, at multiples of {}.\nThe piece with ids {} to {} "
                    "in that dimension touches:\n",
                    shape.cut, shape.grain(shape.cut), piece.begin[shape.cut],
                    piece.end[shape.cut] - 1);
  std::vector<std::array<std::string, 4>> rows(launch->arguments.size());
  for (const Binding& binding : launch->bindings) {
    for (const Binding::Use& use : binding.uses) {
      const analysis::Usage& usage = signature.facts.usage[use.index];
      const Parameter& parameter = launch->parameters()[use.index];
      rows[use.index] = {parameter.name,
                         parameter.read_only ? "read"
                         : binding.filled    ? "filled"
                         : usage.never_read  ? "written"
                                             : "updated",
                         is_guessed[use.index]
                             ? "?"
                             : fmt::format("{}", indexed_bytes(*use.memory) / use.element_bytes),
                         describe_reach(*launch, binding, use,
                                        launch->whole_because.empty() ? piece : shape.whole())};
    }
  }
  std::erase_if(rows, [](const auto& row) { return row[1].empty(); });
  rows.insert(rows.begin(), {"array", "use", "elements", "reach"});
  std::array<std::size_t, 3> widths{};
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < widths.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  for (const auto& [name, use, elements, reach] : rows)
    text += fmt::format("  {:<{}}  {:<{}}  {:>{}}  {}\n", name, widths[0], use, widths[1], elements,
                        widths[2], reach);
  if (!launch->correction.empty())
    text += fmt::format("A declaration is ignored. For {}.\n", launch->correction);
  return text;
}

}  // namespace tandem::runtime
