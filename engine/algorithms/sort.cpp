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
#include "algorithms/program_cache.hpp"
#include "algorithms/radix_sort.hpp"
#include "algorithms/rounded_run.hpp"
#include "algorithms/scalars.hpp"
#include "group.cl.hpp"
#include "memory/arithmetic.hpp"
#include "merge_sort.cl.hpp"
#include "onesweep.cl.hpp"
#include "radix_sort.cl.hpp"
#include "rank.cl.hpp"
#include "sort_keys.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

constexpr std::uint64_t max_run_keys = std::uint64_t{1} << 30;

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
std::size_t word_bytes_of(const Memory& values) {
  const std::uintptr_t bits = values.type.size | reinterpret_cast<std::uintptr_t>(values.data) | 8;
  return bits & (~bits + 1);
}

Program program_for(Engine& engine, const RadixSort& sort, Scalar type, std::size_t word_bytes) {
  ProgramCache& cache = ProgramCache::of(engine);
  std::string key = concatenate("sort ", to_string(type), " ", sort.value_bytes, " ", word_bytes);
  if (const auto known = cache.find(key)) return known->program;

  Source source{std::string(cl_source::group)};
  Ranking(type).define_in(source.text);
  if (sort.value_bytes != 0) {
    append(source.text, "#define WITH_VALUES\ntypedef struct { ",
           to_string(unsigned_type(word_bytes)), " words[", sort.value_bytes / word_bytes,
           "]; } Payload;\n");
  }
  append(source.text, cl_source::rank, cl_source::sort_keys, cl_source::merge_sort,
         cl_source::radix_sort, cl_source::onesweep);
  const auto options = [&](const Tuning& tuning) {
    return concatenate(tuning.build_options(), " -D LANE_KEYS=", sort.lane_keys(tuning));
  };
  return cache.build(engine, std::move(key), source, options)->program;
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
                  .floating = is_floating(type),
                  .descending = order == Order::descending,
                  .tunings = ProgramCache::of(engine).tunings()};
  radix.run = choose_run(engine, options, radix);

  const bool merges = radix.run < radix.size;
  const Routine routine{
      .name = merges ? "sort_runs" : "sort",
      .enqueue = radix,
      .program = program_for(engine, radix, type, values ? word_bytes_of(*values) : 0),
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
