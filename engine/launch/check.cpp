#include "launch/check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "launch/check_types.hpp"
#include "launch/footprint.hpp"
#include "launch/image.hpp"
#include "launch/work.hpp"
#include "memory/arithmetic.hpp"

namespace tandem::runtime {
namespace {

void check_reduced(const Parameter& parameter, const Memory& memory) {
  const Scalar scalar = reduced_scalar(parameter, memory);
  const bool bitwise = memory.reach.reduction >= Reduction::bit_or;
  if (scalar == Scalar::none || scalar == Scalar::f16 || (bitwise && is_floating(scalar))) {
    throw ArgumentError(fmt::format("this reduced() needs an array of {}. Pass one, or drop it.",
                                    bitwise ? "integers" : "integers, floats or doubles"));
  }
}

void check_reach(const Parameter& parameter, const Shape& shape, const Memory& memory) {
  const Reach& reach = memory.reach;
  const bool combined = reach.kind == Reach::Kind::reduced || reach.kind == Reach::Kind::appended;
  if (!is_spatial(reach) && (reach.halo != 0 || reach.planes != 1)) {
    throw ArgumentError("halo() and planes() extend a reach. Add per_item, per_row or per_group.");
  }
  if (reach.halo != 0 && memory.direction != Direction::in) {
    throw ArgumentError(
        "only `in` can have a halo, since pieces would race on it. Read one array and write "
        "another.");
  }
  if (reach.step == 0 || reach.planes == 0 || (reach.planes > 1 && reach.plane_stride == 0)) {
    throw ArgumentError("a count, pitch or stride in its reach is 0. It must be at least 1.");
  }
  if (combined && memory.direction == Direction::in) {
    throw ArgumentError("a reduced or appended array is written. Pass it as inout().");
  }
  if (reach.kind == Reach::Kind::reduced) check_reduced(parameter, memory);
  if (reach.kind == Reach::Kind::custom && !reach.touches) {
    throw ArgumentError("touches() was given an empty function. Pass one that returns ranges.");
  }
  if (reach.kind == Reach::Kind::group && shape.grouping != Shape::Grouping::stated) {
    throw ArgumentError("a per-group reach needs a stated local size. Give the grid one.");
  }
  if (!is_spatial(reach) || shape.items() == 0) return;

  const std::uint64_t held = indexed_bytes(memory) / element_bytes(parameter, memory);
  const std::uint64_t needed = reach.kind == Reach::Kind::custom
                                   ? memory::times(reach.planes - 1, reach.plane_stride)
                                   : elements_needed(reach, shape);
  if (held < needed) {
    throw ArgumentError(fmt::format(
        "its reach over this grid needs {} elements, but the array holds {}. Resize the array or "
        "run a smaller grid.",
        needed, held));
  }
}

/// Finds the argument that a list takes its slots from, and makes that a reduced sum.
void resolve_counter(std::span<const Parameter> parameters, std::span<Argument> arguments,
                     Memory& list) {
  Reach& reach = list.reach;
  if (reach.counter != nullptr) {
    const auto found = std::find_if(arguments.begin(), arguments.end(), [&](const Argument& other) {
      const Memory* const memory = std::get_if<Memory>(&other);
      return memory && memory->identity() == reach.counter;
    });
    reach.counter_index = static_cast<std::size_t>(found - arguments.begin());
  }
  Memory* const counter = reach.counter_index < arguments.size()
                              ? std::get_if<Memory>(&arguments[reach.counter_index])
                              : nullptr;
  if (!counter || counter == &list) {
    throw ArgumentError("its counter is not another array of this launch. Pass inout(counter).");
  }
  const Scalar scalar = reduced_scalar(parameters[reach.counter_index], *counter);
  const bool sums =
      counter->reach.kind == Reach::Kind::anything ||
      (counter->reach.kind == Reach::Kind::reduced && counter->reach.reduction == Reduction::sum);
  if (!sums || counter->direction == Direction::in || is_floating(scalar) || size_of(scalar) < 4 ||
      counter->bytes != size_of(scalar)) {
    throw ArgumentError(
        "its counter must be one 32- or 64-bit integer, passed as inout() with no other reach.");
  }
  counter->reach.kind = Reach::Kind::reduced;
  counter->reach.reduction = Reduction::sum;
}

void check_argument(const analysis::KernelFacts& facts, const Shape& shape,
                    std::span<Argument> arguments, std::size_t index) {
  const std::span<const Parameter> parameters = facts.parameters;
  const Parameter& parameter = parameters[index];
  check_kind_and_type(parameter, facts.usage[index], arguments[index]);
  Memory* const memory = std::get_if<Memory>(&arguments[index]);
  if (!memory) return;
  if (memory->reach.inferred) memory->reach = {};  // It came from an Outline, of another launch.
  if (memory->shape) check_image(parameter, *memory);
  check_reach(parameter, shape, *memory);
  if (memory->reach.kind == Reach::Kind::appended) resolve_counter(parameters, arguments, *memory);
}

}  // namespace

void check_arguments(const analysis::KernelFacts& facts, const Shape& shape,
                     std::span<Argument> arguments) {
  const std::span<const Parameter> parameters = facts.parameters;
  if (arguments.size() != parameters.size()) {
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters) names.push_back(parameter.name);
    throw ArgumentError(
        fmt::format("it takes {} arguments ({}), but was given {}. Pass one for each.",
                    parameters.size(), fmt::join(names, ", "), arguments.size()));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      check_argument(facts, shape, arguments, i);
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("{}: {}", name_argument(parameters, i), error.what()));
    }
  }
}

void check_at_hand(std::span<const Parameter> parameters, const Shape& shape,
                   std::span<const Binding> bindings) {
  const schedule::Range units = shape.units_to_run();
  for (const Binding& binding : bindings) {
    for (const Binding::Use& use : binding.uses) {
      const Memory& given = *use.memory;
      if (given.remote) {
        throw ArgumentError(
            fmt::format("{} is spread over several machines. Run the kernel on their Cluster.",
                        name_argument(parameters, use.index)));
      }
      // An inferred reach errs on the wide side.
      const bool promised = is_spatial(given.reach) && !given.reach.inferred;
      if (given.bytes == given.whole_bytes() || !promised || units.empty()) continue;
      const memory::ByteSet outside =
          binding.reached(use, shape, shape.box(units)) - memory::ByteSet(use.held());
      if (outside.empty()) continue;
      const memory::Bytes first = outside.runs().front().first;
      throw ArgumentError(fmt::format(
          "{}: its reach has elements [{}, {}), which are outside its slice. Pass more.",
          name_argument(parameters, use.index), first.begin / use.element_bytes,
          memory::divide_up(first.end, use.element_bytes)));
    }
  }
}

void check_options(const RunOptions& options, std::size_t devices) {
  const bool weighs_host = options.host && options.split.size() == devices + 1;
  check_shares(options.device, options.split, devices + weighs_host, "devices");
}

std::string name_argument(std::span<const Parameter> parameters, std::size_t index) {
  return fmt::format("argument {} ('{}')", index + 1, parameters[index].name);
}

std::size_t element_bytes(const Parameter& parameter, const Memory& memory) {
  if (memory.shape) return host_pixel_bytes(memory);
  return parameter.type.size != 0 ? parameter.type.size : memory.type.size;
}

Scalar reduced_scalar(const Parameter& parameter, const Memory& memory) {
  if (memory.reach.scalar != Scalar::none) return memory.reach.scalar;
  const Scalar host = memory.type.scalar;
  const Scalar kernel = parameter.type.scalar;
  // A compare-and-swap loop sees floats as integers. Otherwise the kernel's signedness counts.
  return kernel == Scalar::none || is_floating(host) ? host : kernel;
}

}  // namespace tandem::runtime
