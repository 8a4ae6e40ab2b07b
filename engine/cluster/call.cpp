#include "cluster/call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "algorithms/scalars.hpp"
#include "launch/work.hpp"

namespace tandem::cluster {
namespace {

std::string describe_extent(const Grid::Extent& extent) {
  if (extent.dimensions == 0) return "none";
  const auto values = std::span(extent.values).first(std::min(extent.dimensions, 3U));
  return fmt::format("{}", fmt::join(values, " x "));
}

/// Padding may differ between ranks where the members do not.
Value without_padding(const Value& value, const Type& type) {
  std::vector<Field> members = type.fields;
  if (type.lanes == 3) members = {{.scalar = type.scalar, .count = 3}};
  if (members.empty() || type.size != value.bytes.size()) return value;
  Value clean{std::string(type.size, '\0'), value.type};
  for (const Field& member : members) {
    const std::size_t bytes = member.count * size_of(member.scalar);
    clean.bytes.replace(member.offset, bytes, value.bytes, member.offset, bytes);
  }
  return clean;
}

std::string describe_argument(const Call& call, std::size_t position) {
  const Argument& argument = call.arguments[position];
  if (const auto* value = std::get_if<Value>(&argument)) {
    const bool typed = call.compiled() && position < call.kernel.parameters().size();
    return describe(typed ? without_padding(*value, call.kernel.parameters()[position].type)
                          : *value);
  }
  if (const auto* memory = std::get_if<Memory>(&argument)) {
    const DistributedState* const array = call.array_at(position);
    return fmt::format("{}, {},", array ? call.state.name_of(*array) : "a range",
                       describe(*memory));
  }
  if (const auto* local = std::get_if<Local>(&argument)) {
    return fmt::format("local<{}>({})", describe(local->type), local->count);
  }
  if (const auto* sampler = std::get_if<Sampler>(&argument)) {
    return fmt::format("Sampler{{{}, {}, {}}}", sampler->normalized_coordinates,
                       static_cast<int>(sampler->edge), static_cast<int>(sampler->filter));
  }
  return "nullptr";
}

}  // namespace

std::string describe(HostType type) {
  const std::string name(type.scalar == Scalar::none ? "struct" : to_string(type.scalar));
  return type.size == size_of(type.scalar) ? name : fmt::format("{} ({} bytes)", name, type.size);
}

std::string describe(const Value& value) {
  const bool as_bytes = value.type.scalar == Scalar::none || value.type.scalar == Scalar::f16;
  return algorithms::visit_type(as_bytes ? Scalar::u8 : value.type.scalar, [&]<class T>(T) {
    std::vector<T> numbers;
    for (std::size_t at = 0; at + sizeof(T) <= value.bytes.size(); at += sizeof(T)) {
      numbers.push_back(algorithms::read_as<T>(&value.bytes[at]));
    }
    return fmt::format("the {} {}", describe(value.type), fmt::join(numbers, ","));
  });
}

std::string describe(Reduction reduction) {
  constexpr const char* names[] = {"sum", "min", "max", "bit_or", "bit_and", "bit_xor"};
  return names[static_cast<int>(reduction)];
}

std::string describe(const Memory& memory) {
  constexpr const char* directions[] = {"in", "out", "inout"};
  constexpr const char* kinds[] = {"",        "per_item", "per_row", "per_group",
                                   "touches", "reduced",  "appended"};
  const Reach& reach = memory.reach;
  std::string text =
      fmt::format("{}({})", directions[static_cast<int>(memory.direction)], describe(memory.type));
  if (reach.kind != Reach::Kind::anything) {
    const bool reduced = reach.kind == Reach::Kind::reduced;
    text += fmt::format(".{}({})", kinds[static_cast<int>(reach.kind)],
                        reduced ? describe(reach.reduction) : std::to_string(reach.step));
  }
  if (reach.halo != 0)
    text += fmt::format(".{}halo({})", reach.wraps ? "wrapping_" : "", reach.halo);
  if (reach.planes != 1) text += fmt::format(".planes({}, {})", reach.planes, reach.plane_stride);
  if (const auto& shape = memory.shape) {
    text += fmt::format(".image({}, {}, {}, {}, {}, {}, {}, {})", shape->width, shape->height,
                        shape->depth, shape->channels, static_cast<int>(shape->values),
                        static_cast<int>(shape->order), shape->packed, shape->row_pitch);
  }
  return text;
}

State::Compiled* Call::compiled() const {
  const auto found = std::ranges::find(state.kernels, kernel, &State::Compiled::kernel);
  return found == state.kernels.end() ? nullptr : &*found;
}

DistributedState* Call::array_at(std::size_t position) const {
  const Memory* const memory = std::get_if<Memory>(&arguments[position]);
  return memory ? static_cast<DistributedState*>(memory->remote.get()) : nullptr;
}

std::string Call::description() const {
  const State::Compiled* const known = compiled();
  std::string text = known ? fmt::format("runs kernel '{}'\n{}", kernel.name(), known->call)
                           : "runs a kernel that the cluster did not compile";
  const Grid::Part part = grid.part().value_or(Grid::Part{});
  text += fmt::format(
      "\nhas the grid {}\nhas the local size {}\nhas the offset {}\nhas the part {{{}, {}, {}}}"
      "\nhas the split {{{}}}\nchooses {}\n{}\npasses {} arguments",
      describe_extent(grid.size()), describe_extent(grid.local_size()),
      describe_extent(grid.first_item()), part.dimension, part.begin, part.end,
      fmt::join(options.split, ", "),
      options.device ? fmt::format("rank {}", *options.device) : "no rank",
      options.verify ? "verifies" : "does not verify", arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    text += fmt::format("\npasses {} as argument {}", describe_argument(*this, i), i + 1);
  }
  return text;
}

void Call::check() const {
  if (!compiled()) {
    throw ArgumentError("The cluster did not compile this kernel. Make it with Cluster::compile.");
  }
  runtime::check_shares(options.device, options.split, state.network.size(), "ranks");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const DistributedState* array = array_at(i))
      state.require_usable(*array, /*only_read=*/false);
  }
  throw_if_cancelled("No output was changed.");
}

void Call::throw_if_cancelled(std::string_view consequence) const {
  if (!options.stop.stop_requested()) return;
  throw Cancelled(fmt::format("Kernel '{}' was cancelled. {}", kernel.name(), consequence));
}

}  // namespace tandem::cluster
