#include "algorithms/radix_sort.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/scalars.hpp"
#include "memory/arithmetic.hpp"

namespace tandem::algorithms {
namespace {

/// An item makes a few hundred turns of loops for each tile, and some devices allow it 65,535.
constexpr std::uint64_t short_span_tiles = 64;
/// KEY_LANES in merge_sort.cl.
constexpr std::uint64_t merging_lanes = 4;

Value word(std::uint64_t number) { return value_of(static_cast<std::uint32_t>(number)); }

/// Enqueues the kernels for the runs of one piece, which share their scratch memory.
class RunSorter {
 public:
  RunSorter(const RadixSort& sort, DevicePiece& piece)
      : sort_(sort),
        piece_(piece),
        tuning_((*sort.tunings)[piece.device()]),
        // An even number of passes ends in the caller's array. A byte's second digit is constant.
        passes_(std::max<std::size_t>(sort.key_bytes, 2)),
        tile_(tuning_.serial() ? tuning_.min_span_keys : 256 * sort.lane_keys(tuning_)),
        few_(tuning_.serial() ? tile_ : tuning_.merged_keys),
        tiles_(memory::divide_up(sort.run, tile_)),
        max_spans_(std::clamp<std::uint64_t>(
            std::uint64_t{tuning_.compute_units} * tuning_.spans_per_unit,
            tuning_.cuts_loops_short ? memory::divide_up(tiles_, short_span_tiles) : 1, tiles_)),
        spare_keys_(piece.scratch(sort.run * sort.key_bytes)),
        spare_values_(sort.value_bytes != 0 ? piece.scratch(sort.run * sort.value_bytes)
                                            : spare_keys_) {
    const std::uint64_t rows = 1 + (tuning_.looks_back ? passes_ + tiles_ : max_spans_);
    if (sort.run > few_) table_ = piece.scratch(rows * table_row_bytes);
  }

  void sort(std::uint64_t first, std::uint64_t count) {
    const auto at = [&](std::size_t array, std::size_t element_bytes) {
      return piece_.array(array) + static_cast<std::int64_t>(first * element_bytes);
    };
    const DevicePointer keys = at(0, sort_.key_bytes);
    const DevicePointer values = sort_.value_bytes != 0 ? at(1, sort_.value_bytes) : keys;
    arguments_ = {keys, values, spare_keys_, spare_values_, word(count), word(sort_.descending)};
    if (count > few_) {
      tuning_.looks_back ? sweep(count) : count_and_move(count);
    } else if (tuning_.serial()) {
      enqueue("sort_few", 1);
    } else {
      enqueue("sort_runs", memory::divide_up(count, tuning_.group_items));
      enqueue("merge_runs", memory::divide_up(count * merging_lanes, tuning_.group_items));
    }
  }

 private:
  /// Where the kernels have the parameter that says which byte to sort by.
  static constexpr std::size_t digit_argument = 6;

  void enqueue(std::string_view kernel, std::uint64_t groups) {
    piece_.enqueue(kernel, tuning_.groups(groups), arguments_);
  }

  void swap_with_spares() {
    std::swap(arguments_[0], arguments_[2]);
    std::swap(arguments_[1], arguments_[3]);
  }

  /// See onesweep.cl.
  void sweep(std::uint64_t count) {
    const std::uint64_t tiles = memory::divide_up(count, tile_);
    const DevicePiece::Argument table[] = {table_};
    piece_.enqueue("clear_table", tuning_.groups(passes_ + 1), table);
    arguments_.emplace_back(table_);
    enqueue("count_all_digits", std::min(tiles, max_spans_));
    arguments_.emplace_back(table_);
    for (std::size_t pass = 0; pass < passes_; ++pass) {
      arguments_[digit_argument] = word(pass);
      enqueue("sweep", tiles);
      swap_with_spares();
    }
  }

  /// See radix_sort.cl.
  void count_and_move(std::uint64_t count) {
    const std::uint64_t span = memory::round_up(memory::divide_up(count, max_spans_), tile_);
    const std::uint64_t spans = memory::divide_up(count, span);
    const DevicePiece::Argument sums[] = {word(spans), table_};
    arguments_.insert(arguments_.end(), {word(0), word(span), table_});
    for (std::size_t pass = 0; pass < passes_; ++pass) {
      arguments_[digit_argument] = word(8 * pass);
      enqueue("count_digits", spans);
      if (!tuning_.serial()) piece_.enqueue("sum_digits", tuning_.groups(256), sums);
      enqueue("move_by_digit", spans);
      swap_with_spares();
    }
  }

  const RadixSort& sort_;
  DevicePiece& piece_;
  const Tuning& tuning_;
  const std::size_t passes_;
  const std::uint64_t tile_;
  const std::uint64_t few_;  ///< Up to so many keys need no table.
  const std::uint64_t tiles_;
  const std::uint64_t max_spans_;
  const DevicePointer spare_keys_;
  const DevicePointer spare_values_;
  DevicePointer table_;
  std::vector<DevicePiece::Argument> arguments_;
};

}  // namespace

std::uint64_t RadixSort::lane_keys(const Tuning& tuning) const {
  const bool keeps_origins = value_bytes != 0 || (floating && tuning.looks_back);
  const std::uint64_t counters = (tuning.looks_back ? 10 : 12) * memory::KiB;
  const std::uint64_t room = memory::minus(tuning.local_bytes, counters);
  const std::uint64_t fitting = room / (256 * (key_bytes + (keeps_origins ? 2 : 0)));
  const unsigned most = value_bytes != 0 ? tuning.lane_pairs : tuning.lane_keys;
  const auto keys = std::clamp<std::uint64_t>(fitting, 1, most);
  return tuning.looks_back ? keys : (keys - 1) | 1;
}

void RadixSort::operator()(DevicePiece& piece) const {
  RunSorter sorter(*this, piece);
  for (std::uint64_t first = piece.piece().begin[0]; first < piece.piece().end[0]; first += run)
    sorter.sort(first, std::min(run, size - first));
}

}  // namespace tandem::algorithms
