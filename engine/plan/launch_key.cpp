#include "plan/launch_key.hpp"

#include <bit>
#include <cstring>

#include "memory/array_part.hpp"

namespace tandem::runtime {
namespace {

template <class... Numbers>
void append(LaunchKey::Words& words, Numbers... numbers) {
  (words.push_back(static_cast<std::uint64_t>(numbers)), ...);
}

/// Numbers below 256, in one word.
template <class... Small>
std::uint64_t packed(Small... numbers) {
  std::uint64_t word = 0;
  ((word = word << 8 | static_cast<std::uint8_t>(numbers)), ...);
  return word;
}

void append_grid(LaunchKey::Words& words, const Grid& grid) {
  append(words, packed(grid.size().dimensions, grid.local_size().dimensions,
                       grid.first_item().dimensions, grid.part().has_value()));
  for (const Grid::Extent* extent : {&grid.size(), &grid.local_size(), &grid.first_item()}) {
    for (unsigned d = 0; d < extent->dimensions && d < 3; ++d) append(words, (*extent)[d]);
  }
  if (const auto& part = grid.part()) append(words, part->dimension, part->begin, part->end);
}

/// Appends how the array at `index` overlaps those before it.
void append_overlaps(LaunchKey::Words& words, std::span<const Argument> arguments,
                     std::size_t index, memory::Bytes addresses) {
  for (std::size_t earlier = 0; earlier < index; ++earlier) {
    const Memory* const other = std::get_if<Memory>(&arguments[earlier]);
    if (!other) continue;
    const memory::Bytes others = memory::addresses_of(*other);
    if (others.overlaps(addresses)) append(words, earlier, addresses.begin - others.begin);
  }
  append(words, index);
}

void append_array(LaunchKey::Words& words, std::span<const Argument> arguments, std::size_t index) {
  const auto& array = std::get<Memory>(arguments[index]);
  const Reach& reach = array.reach;
  const memory::Bytes addresses = memory::addresses_of(array);
  const bool declared = reach.kind != Reach::Kind::anything || reach.step != 1 || reach.halo != 0 ||
                        reach.planes != 1;
  const bool is_slice = array.bytes != array.whole_bytes();
  const bool is_part = array.array && array.bytes != array.array->size();
  const bool adopted = array.array && array.array->adopted();
  append(words,
         packed(array.type.scalar, array.type.boolean, array.direction,
                addresses.begin % widest_alignment, !array.array + 2 * is_part + 4 * adopted,
                declared, is_slice, !array.shape),
         array.type.size, array.bytes);
  if (declared) {
    append(words, packed(reach.kind, reach.reduction, reach.inferred, reach.wraps), reach.step,
           reach.halo, reach.planes, reach.plane_stride, reach.counter_index);
    for (std::size_t i = 0; reach.counter && i < arguments.size(); ++i) {
      const Memory* const other = std::get_if<Memory>(&arguments[i]);
      append(words, other && other->identity() == reach.counter);
    }
  }
  if (is_part) {
    const std::uint64_t offset = memory::first_byte(array) - array.array->data();
    append(words, packed(offset == 0, offset + array.bytes == array.array->size()));
  }
  if (is_slice) append(words, array.bytes_before, array.bytes_after);
  if (const auto& shape = array.shape)
    append(words, shape->width, shape->height, shape->depth, shape->channels, shape->values,
           shape->object_type, shape->channel_order, shape->channel_type,
           packed(shape->order, shape->packed), shape->row_pitch);
  append_overlaps(words, arguments, index, addresses);
}

void append_bytes(LaunchKey::Words& words, const std::string& bytes) {
  const std::size_t first = words.size();
  words.resize(first + memory::divide_up(bytes.size(), sizeof(std::uint64_t)));
  std::memcpy(words.data() + first, bytes.data(), bytes.size());
}

}  // namespace

bool LaunchKey::describe(const analysis::KernelFacts& facts, const RunOptions& options,
                         const Grid& grid, std::span<const Argument> arguments) {
  if (options.verify || options.progress || options.isolate || options.host ||
      arguments.size() != facts.parameters.size())
    return false;
  form.clear();
  scalars.clear();
  owners.clear();
  append(form, options.device ? *options.device + 1 : 0, options.split.size());
  for (const double weight : options.split) append(form, std::bit_cast<std::uint64_t>(weight));
  append_grid(form, grid);

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    append(form, argument.index());
    if (const auto* array = std::get_if<Memory>(&argument)) {
      if (array->remote || array->reach.kind == Reach::Kind::custom) return false;
      append_array(form, arguments, i);
    } else if (const auto* value = std::get_if<Value>(&argument)) {
      append(form, value->type.scalar, value->bytes.size());
      // A value of the other signedness is checked to fit.
      if (facts.usage[i].shapes_access || (value->type.scalar != facts.parameters[i].type.scalar &&
                                           value->type.scalar != Scalar::none))
        append_bytes(scalars, value->bytes);
      owners.resize(scalars.size(), i);
    } else if (const auto* local = std::get_if<Local>(&argument)) {
      append(form, local->count, local->type.scalar, local->type.size);
    } else if (const auto* sampler = std::get_if<Sampler>(&argument)) {
      append(form, packed(sampler->normalized_coordinates, sampler->edge, sampler->filter));
    }
  }
  return true;
}

}  // namespace tandem::runtime
