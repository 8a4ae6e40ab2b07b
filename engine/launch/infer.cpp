#include "launch/infer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/check.hpp"
#include "launch/image.hpp"

namespace tandem::runtime {
namespace {

/// A program whose sizes never repeat must not fill the memory with them.
constexpr std::size_t max_cached_inferences = 64;

std::string id_overflow(const analysis::KernelFacts& facts, const analysis::Box& items) {
  for (unsigned d = 0; d < 3; ++d) {
    const auto last = static_cast<std::uint64_t>(items[d].high);
    if (last <= facts.max_id[d]) continue;
    return fmt::format(
        "get_global_id({}) reaches {}, which overflows the 32-bit variable that it is assigned to. "
        "Use size_t, or cast it if only its low bits are wanted.",
        d, last);
  }
  return {};
}

std::string describe(const analysis::Overrun& overrun, const analysis::KernelFacts& facts,
                     const analysis::Buffer& buffer, const Shape& shape) {
  if (overrun.elements_needed != 0) {
    const bool is_local = facts.parameters[buffer.parameter].kind == Parameter::Kind::local;
    return fmt::format(
        "{}: over this grid the kernel needs {} elements, but the array holds {}. Resize the array "
        "or {}.",
        name_argument(facts.parameters, buffer.parameter), overrun.elements_needed, buffer.elements,
        is_local ? "state a smaller local size"
        : buffer.elements + 1 < product(shape.group)
            ? "run a smaller grid, with a smaller local size"
            : "run a smaller grid");
  }
  if (overrun.element_before == 0) return {};
  return fmt::format(
      "{}: over this grid the kernel touches element {}, before the array's start. Guard the "
      "access, give the grid an offset, or widen an index that overflows.",
      name_argument(facts.parameters, buffer.parameter), overrun.element_before);
}

/// Its `element_bytes` is zero if the argument is no array, or they are not known.
analysis::Buffer buffer_for(const Parameter& parameter, const Argument& argument,
                            std::size_t index) {
  const auto* const memory = std::get_if<Memory>(&argument);
  const auto* const local = std::get_if<Local>(&argument);
  const bool is_array = memory || local || std::holds_alternative<std::nullptr_t>(argument);
  const std::size_t element = memory ? element_bytes(parameter, *memory) : parameter.type.size;
  if (!is_array || element == 0) return {index, 0};
  const std::uint64_t bytes = memory  ? indexed_bytes(*memory)
                              : local ? memory::times(local->count, local->type.size)
                                      : 0;
  analysis::Buffer buffer{index, element, bytes / element, 0, memory ? &memory->reach : nullptr};
  if (memory && memory->shape && parameter.kind != Parameter::Kind::other_image) {
    const ImageShape& image = *memory->shape;
    buffer.row_elements =
        image.width * (parameter.kind == Parameter::Kind::image3d ? image.height : 1);
  }
  return buffer;
}

bool can_slice(const analysis::Inference& found) {
  return found.footprint &&
         std::ranges::any_of(
             std::span(found.footprint->cuts).first(found.footprint->grid.dimensions),
             &analysis::Footprint::Cut::slices);
}

/// All that `Inferences` depend on, but for the kernel.
std::string inference_key(const analysis::KernelFacts& facts, const Shape& shape,
                          std::span<const Argument> arguments, const TableVersions& tables) {
  std::string key;
  key.reserve(160 + 56 * arguments.size());
  const auto append = [&](auto... numbers) {
    const std::uint64_t words[] = {static_cast<std::uint64_t>(numbers)...};
    key.append(reinterpret_cast<const char*>(words), sizeof(words));
  };
  for (unsigned d = 0; d < 3; ++d)
    append(shape.size[d], shape.offset[d], shape.group[d], shape.grain(d));
  append(shape.dimensions, shape.part.has_value(), tables.size());
  if (shape.part) append(shape.part->dimension, shape.part->begin, shape.part->end);
  for (const std::uint64_t version : tables) append(version);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    append(arguments[i].index());
    if (const auto* const array = std::get_if<Memory>(&arguments[i])) {
      const Reach& reach = array->reach;
      append(array->whole_bytes(), array->type.size, reach.kind, reach.step, reach.halo,
             reach.planes);
      if (const auto& image = array->shape)
        append(image->width, image->height, image->depth, host_pixel_bytes(*array));
    } else if (const auto* const value = std::get_if<Value>(&arguments[i])) {
      if (facts.usage[i].shapes_access) key += value->bytes;
    } else if (const auto* const local = std::get_if<Local>(&arguments[i])) {
      append(local->count, local->type.size);
    } else if (const auto* const sampler = std::get_if<Sampler>(&arguments[i])) {
      append(sampler->normalized_coordinates, sampler->edge, sampler->filter);
    }
  }
  return key;
}

}  // namespace

analysis::Geometry geometry_of(const Shape& shape) {
  return {shape.dimensions,
          shape.size,
          shape.offset,
          shape.group,
          {shape.grain(0), shape.grain(1), shape.grain(2)}};
}

memory::ByteSet InferredTouches::bytes(unsigned cut, const Piece& piece) const {
  memory::ByteSet all;
  const auto ids = analysis::Interval::of(static_cast<std::int64_t>(piece.begin[cut]),
                                          static_cast<std::int64_t>(piece.end[cut]) - 1);
  footprint->for_each_run(cut, ids, [&all](analysis::Runs runs) {
    const auto number = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    all += memory::ByteSet(memory::Runs{{number(runs.first.low), number(runs.first.high) + 1},
                                        number(runs.stride),
                                        number(runs.count)});
  });
  return all;
}

std::vector<Elements> InferredTouches::operator()(const Piece& piece) const {
  unsigned cut = footprint->grid.dimensions - 1;
  for (unsigned d = 0; d < footprint->grid.dimensions; ++d) {
    if (piece.end[d] - piece.begin[d] < footprint->grid.size[d]) cut = d;
  }
  const auto element = static_cast<std::uint64_t>(footprint->element_bytes);
  std::vector<Elements> elements;
  for (const memory::Bytes range : bytes(cut, piece).ranges())
    elements.push_back({range.begin / element, memory::divide_up(range.end, element)});
  return elements;
}

Inferences::Inferences(const Signature& signature, const Shape& shape,
                       std::span<const Argument> arguments, const TableVersions& tables,
                       std::span<const analysis::ScalarRange> ranges)
    : found_(arguments.size()) {
  const analysis::KernelFacts& facts = signature.facts;
  if (shape.items() == 0) return;
  const analysis::Invocation launch{facts, geometry_of(shape), arguments, ranges};
  // The whole grid's fault may lie in another part.
  analysis::Box items = launch.grid.items();
  if (const auto& part = shape.part)
    items[part->dimension] = {static_cast<std::int64_t>(part->begin),
                              static_cast<std::int64_t>(part->end) - 1};
  // Or on a device that will not be used.
  const bool refuses = ranges.empty() && !signature.indexing_differs &&
                       std::ranges::none_of(items, &analysis::Interval::is_empty);
  if (refuses) refusal_ = id_overflow(facts, items);

  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = facts.parameters[index];
    const analysis::Buffer buffer = buffer_for(parameter, arguments[index], index);
    if (buffer.element_bytes == 0 || analysis::accesses_to(index, facts).empty()) continue;
    analysis::Inference& found = found_[index] = analysis::infer(launch, buffer);
    if (refuses && refusal_.empty())
      refusal_ =
          describe(analysis::find_overrun(launch, buffer, found, items), facts, buffer, shape);
    // Other kinds of array cannot be sliced.
    const bool is_sliceable = parameter.kind == Parameter::Kind::global || buffer.row_elements != 0;
    if (!is_sliceable || facts.usage[index].synchronises ||
        !std::holds_alternative<Memory>(arguments[index])) {
      found.footprint = nullptr;
    } else if (!can_slice(found) && tables_serve(index, facts, tables)) {
      if (auto footprint =
              analysis::look_up_footprint(launch, buffer, HostTables(arguments, tables)))
        found.footprint = std::move(footprint);
    }
  }
}

void Inferences::check() const {
  if (!refusal_.empty()) throw ArgumentError(refusal_);
}

bool Inferences::is_as_safe_as(const Inferences& exact, std::span<const Argument> arguments) const {
  for (std::size_t index = 0; index < found_.size(); ++index) {
    const analysis::Inference& found = found_[index];
    const Memory* const memory = std::get_if<Memory>(&arguments[index]);
    const bool needs_proof = memory && !found.bounds.empty() &&
                             memory->reach.kind != Reach::Kind::anything &&
                             memory->reach.kind != Reach::Kind::reduced;
    if ((needs_proof && !found.proves_declared) ||
        !std::ranges::equal(exact[index].bounds, found.bounds, &analysis::Interval::covers))
      return false;
  }
  return true;
}

void Inferences::give_reaches(std::span<Argument> arguments) const {
  for (std::size_t index = 0; index < found_.size(); ++index) {
    Memory* const memory = std::get_if<Memory>(&arguments[index]);
    if (!memory || memory->reach.kind != Reach::Kind::anything || !can_slice(found_[index]))
      continue;
    memory->reach = {.kind = Reach::Kind::custom,
                     .touches = InferredTouches{found_[index].footprint},
                     .inferred = true};
  }
}

/// Under a proven reach only an item's own piece has its bytes in its footprint. So if the launch
/// stores all that it touches, each piece does.
bool Inferences::fills(const Binding& binding) const {
  if (binding.role != Binding::Role::output || binding.touched.empty()) return false;
  const analysis::Inference& found = found_[binding.uses.front().index];
  const Memory& memory = binding.memory();
  if (binding.sliced && !memory.reach.inferred && !found.proves_declared) return false;
  const std::optional<memory::HostPixels> pixels = host_pixels(memory);
  // The padding in an Array has to be kept, wherever it is now.
  if (pixels && binding.array && indexed_bytes(memory) != memory.bytes) return false;
  const auto is_stored = [&](memory::Bytes range) {
    if (pixels) {
      range = {pixels->pixels_before(range.begin) * pixels->pixel_bytes,
               pixels->pixels_before(range.end) * pixels->pixel_bytes};
    }
    const analysis::Interval bytes{static_cast<std::int64_t>(memory.bytes_before + range.begin),
                                   static_cast<std::int64_t>(memory.bytes_before + range.end) - 1};
    const auto run =
        std::ranges::lower_bound(found.stored, bytes.high, {}, &analysis::Interval::high);
    return run != found.stored.end() && run->covers(bytes);
  };
  return is_stored(binding.touched.hull()) ||
         (found.stored.size() > 1 && std::ranges::all_of(binding.touched.ranges(), is_stored));
}

std::shared_ptr<const Inferences> InferenceCache::find_or_infer(
    const std::shared_ptr<const Signature>& signature, const Shape& shape,
    std::span<const Argument> arguments, const TableVersions& tables) {
  std::string key = inference_key(signature->facts, shape, arguments, tables);
  const std::lock_guard lock(mutex_);
  if (const auto found = known_.find(key); found != known_.end() && signature == signature_)
    return found->second;
  if (signature != signature_ || known_.size() == max_cached_inferences) known_.clear();
  signature_ = signature;
  auto inferences = std::make_shared<const Inferences>(*signature, shape, arguments, tables);
  return known_[std::move(key)] = std::move(inferences);
}

InferenceCache& inference_cache(KernelState& kernel) {
  std::call_once(kernel.has_inferences,
                 [&] { kernel.inferences = std::make_shared<InferenceCache>(); });
  return *kernel.inferences;
}

}  // namespace tandem::runtime
