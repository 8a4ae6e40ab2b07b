// A launch: its options, grid and arguments.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "bindings/c/boundary.hpp"

namespace tandem::c {
namespace {

static_assert(TANDEM_APPENDED == static_cast<int>(Reach::Kind::appended));

Touches to_touches(tandem_touches_function function, void* context) {
  if (!function) refuse_null("touches");
  return [=](const Piece& piece) {
    std::vector<tandem_elements> ranges;
    std::size_t count = 8;
    while (count > ranges.size()) {
      ranges.resize(count);
      count = function(context, piece.begin.data(), piece.end.data(), ranges.data(), count);
      if (count == TANDEM_TOUCHES_FAILED)
        throw ArgumentError("The function of a touches reach failed. See why in that function.");
    }
    std::vector<Elements> result(count);
    for (std::size_t r = 0; r < count; ++r) result[r] = {ranges[r].begin, ranges[r].end};
    return result;
  };
}

Memory with_reach(Memory memory, const tandem_reach& given) {
  Reach& reach = memory.reach;
  reach.kind = enumerator<Reach::Kind>(given.kind, TANDEM_APPENDED, "tandem_reach_kind");
  reach.reduction = to_reduction(given.reduction);
  reach.halo = given.halo & ~TANDEM_HALO_WRAPS;
  reach.wraps = (given.halo & TANDEM_HALO_WRAPS) != 0;
  reach.counter_index = given.counter;
  if (given.planes != 0 || given.stride != 0) {
    reach.planes = given.planes;
    reach.plane_stride = given.stride;
  }
  if (reach.kind == Reach::Kind::custom) {
    reach.touches = to_touches(given.touches, given.context);
  } else if (reach.kind != Reach::Kind::anything && reach.kind != Reach::Kind::reduced) {
    reach.step = given.step;
  }
  return memory;
}

Memory with_shape(Memory memory, const tandem_image& image) {
  const HostType channel = to_host_type(image.type, 0);
  if (channel.scalar != Scalar::none) memory.type = channel;
  memory.shape = {
      .width = image.width,
      .height = image.height,
      .depth = std::max<std::size_t>(image.depth, 1),
      .channels = std::max(image.channels, 1U),
      .values = image.normalized ? ImageShape::Values::normalized : ImageShape::Values::natural,
      .object_type = image.object_type,
      .channel_order = image.channel_order,
      .channel_type = image.channel_type,
      .order = image.bgra ? ImageShape::Order::bgra : ImageShape::Order::rgba,
      .packed = image.packed,
      .row_pitch = image.row_pitch};
  return memory;
}

Memory to_array(const tandem_argument& given, Direction direction) {
  Memory memory = with_reach(to_memory(given.data, direction), given.reach);
  return given.is_image ? with_shape(std::move(memory), given.image) : std::move(memory);
}

Sampler to_sampler(const tandem_sampler& given) {
  using enum Sampler::Edge;
  constexpr Sampler::Edge edges[] = {clamp_to_edge, clamp, repeat, mirrored_repeat, none};
  return {given.normalized_coordinates,
          edges[enumerator<int>(given.edge, TANDEM_NO_EDGE, "tandem_edge")],
          given.linear ? Sampler::Filter::linear : Sampler::Filter::nearest};
}

Argument to_launch_argument(const tandem_argument& given) {
  const tandem_data& data = given.data;
  switch (enumerator<tandem_role>(given.role, TANDEM_SAMPLER, "tandem_role")) {
    case TANDEM_IN:
      return to_array(given, Direction::in);
    case TANDEM_OUT:
      return to_array(given, Direction::out);
    case TANDEM_INOUT:
      return to_array(given, Direction::inout);
    case TANDEM_VALUE: {
      if (data.array) throw ArgumentError("an array cannot be a value. Pass it with tandem_in.");
      const Memory value = to_memory(data, Direction::in);
      const char& first = required(reinterpret_cast<const char*>(value.data), "value");
      return Value{{&first, value.bytes}, {value.type.scalar, value.bytes}};
    }
    case TANDEM_LOCAL:
      return Local{data.count, to_host_type(data.type, data.element_size)};
    case TANDEM_SAMPLER:
      return to_sampler(given.sampler);
    default:
      return nullptr;
  }
}

}  // namespace

Grid to_grid(const tandem_grid& grid) {
  if (grid.dimensions < 1 || grid.dimensions > 3) {
    throw ArgumentError(
        fmt::format("A grid has 1 to 3 dimensions, not {}. Set 'dimensions'.", grid.dimensions));
  }
  for (unsigned d = grid.dimensions; d < 3; ++d) {
    if (grid.size[d] <= 1) continue;
    throw ArgumentError(
        fmt::format("The grid's size[{}] is {}, but its 'dimensions' is {}. Set that to {}, or "
                    "set the size to 0.",
                    d, grid.size[d], grid.dimensions, d + 1));
  }
  const auto extent = [&](const std::uint64_t* values, std::uint64_t rest, bool optional) {
    Grid::Extent result{{rest, rest, rest}, 0};
    const auto is_zero = [](std::uint64_t value) { return value == 0; };
    if (optional && std::all_of(values, values + grid.dimensions, is_zero)) return result;
    std::copy_n(values, result.dimensions = grid.dimensions, result.values.begin());
    return result;
  };
  return {extent(grid.size, 1, false), extent(grid.local, 1, true), extent(grid.offset, 0, true)};
}

std::vector<Argument> to_arguments(const tandem_argument* arguments, std::size_t count) {
  std::vector<Argument> list;
  const std::span given = list_of(arguments, count, "arguments");
  list.reserve(count);
  for (const tandem_argument& argument : given) {
    try {
      list.push_back(to_launch_argument(argument));
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("Argument {}: {}", list.size() + 1, error.what()));
    }
  }
  return list;
}

RunOptions to_options(const tandem_run_options* options) {
  if (!options) return {};
  const std::span split = list_of(options->split, options->split_count, "split");
  RunOptions result{.split = {split.begin(), split.end()},
                    .verify = options->verify,
                    .isolate = options->isolate};
  if (options->progress) {
    result.progress = [tell = options->progress, context = options->context](double done) {
      tell(context, done);
    };
  }
  if (options->stop) result.stop = options->stop->get_token();
  if (options->device) result.device = *options->device;
  if (options->host) {
    result.host = [work = options->host, context = options->context](const HostPiece& piece) {
      if (!work(context, piece.begin.data(), piece.end.data(), piece.arrays))
        throw Error("The host's function failed. See why in that function.");
    };
  }
  return result;
}

}  // namespace tandem::c

using namespace tandem;
using namespace tandem::c;

tandem_status tandem_run(tandem_engine* engine, const tandem_run_options* options,
                         const tandem_kernel* kernel, const tandem_grid* grid,
                         const tandem_argument* arguments, size_t argument_count) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return runner.run_list(required(kernel, "kernel"), how, to_grid(required(grid, "grid")),
                           to_arguments(arguments, argument_count));
  });
}

tandem_status tandem_explain(tandem_engine* engine, const tandem_kernel* kernel,
                             const tandem_grid* grid, const tandem_argument* arguments,
                             size_t argument_count, char** text) {
  return guarded([&] {
    char*& result = required(text, "text");
    result = export_text(required(engine, "engine")
                             .explain(required(kernel, "kernel"), to_grid(required(grid, "grid")),
                                      to_arguments(arguments, argument_count)));
  });
}

tandem_status tandem_stop_create(tandem_stop** stop) {
  return guarded([&] {
    tandem_stop*& result = required(stop, "stop");
    result = new tandem_stop;
  });
}

void tandem_stop_request(tandem_stop* stop) {
  if (stop) stop->request_stop();
}

void tandem_stop_free(tandem_stop* stop) { delete stop; }

tandem_reach tandem_anywhere() { return {}; }

tandem_reach tandem_per_item(uint64_t elements) {
  return {.kind = TANDEM_PER_ITEM, .step = elements};
}

tandem_reach tandem_per_row(uint64_t pitch) { return {.kind = TANDEM_PER_ROW, .step = pitch}; }

tandem_reach tandem_per_group(uint64_t elements) {
  return {.kind = TANDEM_PER_GROUP, .step = elements};
}

tandem_reach tandem_touches(tandem_touches_function function, void* context) {
  return {.kind = TANDEM_TOUCHES, .touches = function, .context = context};
}

tandem_reach tandem_reduced(tandem_reduction reduction) {
  return {.kind = TANDEM_REDUCED, .reduction = reduction};
}

tandem_reach tandem_appended(size_t counter) {
  return {.kind = TANDEM_APPENDED, .step = 1, .counter = counter};
}

tandem_reach tandem_halo(tandem_reach reach, uint64_t radius) {
  reach.halo = radius;
  return reach;
}

tandem_reach tandem_wrapping_halo(tandem_reach reach, uint64_t radius) {
  return tandem_halo(reach, radius | TANDEM_HALO_WRAPS);
}

tandem_reach tandem_planes(tandem_reach reach, uint64_t count, uint64_t stride) {
  reach.planes = count;
  reach.stride = stride;
  return reach;
}

tandem_argument tandem_in(tandem_data data, tandem_reach reach) { return {TANDEM_IN, data, reach}; }

tandem_argument tandem_out(tandem_data data, tandem_reach reach) {
  return {TANDEM_OUT, data, reach};
}

tandem_argument tandem_inout(tandem_data data, tandem_reach reach) {
  return {TANDEM_INOUT, data, reach};
}

tandem_argument tandem_value(tandem_type type, const void* value, size_t count) {
  return {.role = TANDEM_VALUE, .data = tandem_host(type, value, count)};
}

tandem_argument tandem_local(tandem_type type, size_t count) {
  return {.role = TANDEM_LOCAL, .data = tandem_host(type, nullptr, count)};
}

tandem_argument tandem_as_image(tandem_argument argument, tandem_image image) {
  argument.is_image = true;
  argument.image = image;
  return argument;
}

tandem_argument tandem_as_sampler(tandem_sampler sampler) {
  return {.role = TANDEM_SAMPLER, .sampler = sampler};
}
