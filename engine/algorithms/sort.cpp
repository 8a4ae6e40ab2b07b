// Devices sort runs of keys by radix, and the host merges them. A merge costs more than a second
// device saves, so there is one run unless the keys outgrow the devices or the caller fixes a
// split.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "algorithms/concatenate.hpp"
#include "algorithms/host_access.hpp"
#include "algorithms/merge.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/rounded_run.hpp"
#include "algorithms/scalars.hpp"
#include "group.cl.hpp"
#include "memory/arithmetic.hpp"
#include "radix_sort.cl.hpp"
#include "rank.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

constexpr std::uint64_t max_run_keys = std::uint64_t{1} << 30;
/// An item makes a few hundred turns of loops for each tile, and some devices allow it 65,535.
constexpr std::uint64_t short_span_tiles = 64;

/// What every piece of one sort needs to know.
struct RadixSort {
  std::uint64_t size = 0;
  std::uint64_t run = 0;
  std::size_t key_bytes = 0;
  std::size_t value_bytes = 0;
  bool descending = false;
  std::vector<Tuning> tunings;

  /// As many as fit in registers, and in local memory beside the rest of what radix_sort.cl keeps
  /// there.
  [[nodiscard]] std::uint64_t lane_keys(const Tuning& tuning) const {
    const std::uint64_t room = memory::minus(tuning.local_bytes, 12 * memory::KiB);
    const std::uint64_t fitting = room / (256 * (key_bytes + (value_bytes != 0 ? 2 : 0)));
    const unsigned most = value_bytes != 0 ? tuning.lane_pairs : tuning.lane_keys;
    return (std::clamp<std::uint64_t>(fitting, 1, most) - 1) | 1;
  }

  void operator()(DevicePiece& piece) const {
    const Tuning& tuning = tunings[piece.device()];
    const std::uint64_t tile = tuning.serial() ? tuning.min_span_keys : 256 * lane_keys(tuning);
    const std::uint64_t tiles = memory::divide_up(run, tile);
    const std::uint64_t max_spans = std::clamp<std::uint64_t>(
        std::uint64_t{tuning.compute_units} * tuning.spans_per_unit,
        tuning.cuts_loops_short ? memory::divide_up(tiles, short_span_tiles) : 1, tiles);
    const DevicePointer spare_keys = piece.scratch(run * key_bytes);
    const DevicePointer spare_values =
        value_bytes != 0 ? piece.scratch(run * value_bytes) : spare_keys;
    const DevicePointer table = piece.scratch((max_spans + 1) * 256 * 4);
    const auto word = [](std::uint64_t n) { return value_of(static_cast<std::uint32_t>(n)); };

    for (std::uint64_t first = piece.piece().begin[0]; first < piece.piece().end[0]; first += run) {
      const std::uint64_t count = std::min(run, size - first);
      const DevicePointer keys = piece.array(0) + static_cast<std::int64_t>(first * key_bytes);
      const DevicePointer values =
          value_bytes != 0 ? piece.array(1) + static_cast<std::int64_t>(first * value_bytes) : keys;
      std::vector<DevicePiece::Argument> arguments{keys,         values,      spare_keys,
                                                   spare_values, word(count), word(descending)};
      if (count <= tile) {
        piece.enqueue("sort_few", tuning.groups(1), arguments);
        continue;
      }
      const std::uint64_t span = memory::round_up(memory::divide_up(count, max_spans), tile);
      const std::uint64_t spans = memory::divide_up(count, span);
      const DevicePiece::Argument sums[] = {word(spans), table};
      arguments.insert(arguments.end(), {word(0), word(span), table});
      // An even number of passes ends in the caller's array. A byte's second digit is constant.
      for (std::size_t digit = 0; digit < std::max<std::size_t>(key_bytes, 2); ++digit) {
        arguments[6] = word(8 * digit);
        piece.enqueue("count_digits", tuning.groups(spans), arguments);
        if (!tuning.serial()) piece.enqueue("sum_digits", tuning.groups(256), sums);
        piece.enqueue("move_by_digit", tuning.groups(spans), arguments);
        std::swap(arguments[0], arguments[2]);
        std::swap(arguments[1], arguments[3]);
      }
    }
  }
};

std::uint64_t choose_run(Engine& engine, const RunOptions& options, const RadixSort& sort) {
  const runtime::Machine& machine = detail::state_of(engine).machine();
  std::uint64_t sharers = 0;
  std::uint64_t least_room = max_run_keys;
  std::uint64_t most_room[2] = {};  // On a GPU, and on a CPU.
  for (std::size_t d = 0; d < machine.devices.size(); ++d) {
    if (options.device.value_or(d) != d || (d < options.split.size() && options.split[d] == 0))
      continue;
    const runtime::DeviceState& state = machine.devices[d];
    const std::uint64_t room = std::min(
        {max_run_keys, state.budget() / 9 * 4 / (sort.key_bytes + sort.value_bytes),
         state.device().max_allocation_bytes / std::max(sort.key_bytes, sort.value_bytes)});
    least_room = std::min(least_room, room);
    std::uint64_t& most = most_room[machine.hardware[d].shares_host_cores];
    most = std::max(most, room);
    sharers += !options.split.empty();
  }
  std::uint64_t run = sharers > 1 ? memory::divide_up(sort.size, 4 * sharers) : sort.size;
  // Several runs are in flight on a device at once.
  if (sharers > 1 || run > (most_room[0] != 0 ? most_room[0] : most_room[1])) {
    run = std::min(run, least_room / 4);
  }
  return std::max<std::uint64_t>(run, 1);
}

/// Values move as the widest words that their size and address allow.
std::string payload_definition(const Memory& values) {
  const std::uintptr_t bits = values.type.size | reinterpret_cast<std::uintptr_t>(values.data) | 8;
  const std::size_t word = bits & (~bits + 1);
  return fmt::format("#define WITH_VALUES\ntypedef struct {{ {} words[{}]; }} Payload;\n",
                     to_string(unsigned_type(word)), values.type.size / word);
}

}  // namespace

Report sort(Engine& engine, const RunOptions& options, const Memory& keys,
            const std::optional<Memory>& values, Order order) {
  const Scalar type = require_scalar(keys.type, "the array of keys");
  if (values && count_of(*values) != count_of(keys)) {
    throw ArgumentError(
        fmt::format("sort_by_key: there are {} keys, but {} values. Give one for each.",
                    count_of(keys), count_of(*values)));
  }
  if (values && overlap(keys, *values)) {
    throw ArgumentError("sort_by_key: the keys and the values overlap. Pass separate arrays.");
  }
  RadixSort radix{.size = count_of(keys),
                  .key_bytes = size_of(type),
                  .value_bytes = values ? values->type.size : 0,
                  .descending = order == Order::descending,
                  .tunings = tunings_for(engine)};
  radix.run = choose_run(engine, options, radix);

  std::vector<std::string> build_options;
  build_options.reserve(radix.tunings.size());
  for (const Tuning& tuning : radix.tunings) {
    build_options.push_back(
        concatenate(tuning.build_options(), " -D LANE_KEYS=", radix.lane_keys(tuning)));
  }
  std::string text(cl_source::group);
  Ranking(type).define_in(text);
  append(text, cl_source::rank, values ? payload_definition(*values) : "", cl_source::radix_sort);
  const bool merges = radix.run < radix.size;
  const Routine routine{.name = merges ? "sort_runs" : "sort",
                        .enqueue = radix,
                        .program = build_each(engine, text, build_options),
                        .divisible = merges,
                        .only_enqueues = true};
  std::vector<Argument> arrays{as_argument(keys, Direction::inout).per_item()};
  if (values) arrays.emplace_back(as_argument(*values, Direction::inout).per_item());
  Report report = run_rounded(engine, routine, options, radix.size, radix.run, std::move(arrays));
  if (!merges) return report;

  const double start = memory::now();
  const auto keys_here = edit_on_host(keys, keys.bytes);
  const auto values_here = values ? edit_on_host(*values, values->bytes) : nullptr;
  merge_runs(host_of(engine), {keys_here.get(), values_here.get(), type, radix.value_bytes,
                               radix.size, radix.run, order});
  report.seconds += memory::now() - start;
  return report;
}

}  // namespace tandem::untyped
