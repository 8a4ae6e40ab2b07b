// The kernels that look back, where earlier groups never make progress. Their counter of started
// groups begins above zero, as if those groups had taken their turns and then stalled.
#include <algorithm>
#include <numeric>
#include <string>

#include "algorithms/support.hpp"
#include "combine.cl.hpp"
#include "group.cl.hpp"
#include "look_back_scan.cl.hpp"
#include "onesweep.cl.hpp"
#include "query.cl.hpp"
#include "rank.cl.hpp"
#include "reduce.cl.hpp"
#include "scan.cl.hpp"
#include "sort_keys.cl.hpp"

namespace tandem::test {
namespace {

constexpr std::string_view of_32_bits = R"(
typedef uint ItemBits;
#define ITEM_BYTES 4
#define ITEM_SIGN 0
)";

constexpr std::string_view floats = R"(
typedef float Item;
typedef float StoredItem;
typedef struct { ulong size; Item identity; __global const Item* terms; } Pipeline;
#define STORE_ITEM(value, i, array) (array)[i] = (value)
#define PIPELINE_PARAMETERS ulong size, __global const Item* terms
#define THE_PIPELINE {size, 0, terms}
#define CARRIES_DOUBLES
)";

constexpr std::string_view their_sum = R"(
INLINED Item combine_items(const Pipeline* pipeline, Item x, Item y) { return x + y; }
INLINED bool element_at(const Pipeline* pipeline, ulong i, Item* value) {
  *value = pipeline->terms[i];
  return true;
}
)";

class StalledGroups : public testing::Test {
 protected:
  Routine routine_of(std::initializer_list<std::string_view> files,
                     std::function<void(DevicePiece&)> enqueue) {
    std::string text;
    for (const std::string_view file : files) text += file;
    return {.name = "stalled",
            .enqueue = std::move(enqueue),
            .program = engine.build(text, "-D GROUP_ITEMS=256 -D LOOKS_BACK -D LANE_KEYS=3"),
            .divisible = false};
  }

  static void launch(DevicePiece& piece, std::string_view kernel, std::uint64_t groups,
                     const std::vector<DevicePiece::Argument>& arguments) {
    piece.enqueue(kernel, Grid{256 * groups}.local(256), arguments);
  }

  static Value value(auto number) { return std::get<Value>(to_argument(number)); }

  Engine engine{EngineOptions{.devices = "0"}};
};

TEST_F(StalledGroups, DoNotKeepAScanFromTheBitsOfTwoPasses) {
  constexpr std::uint32_t block = 8192;
  constexpr std::uint64_t stalled = 140;  // The window must move back twice.
  constexpr std::uint64_t blocks = stalled + 3;
  const std::vector<float> terms = noise<float>(blocks * block - 1000);
  std::vector<std::uint64_t> table(4 * (blocks + 1));
  table[0] = stalled;
  std::vector<float> in_one_pass = terms;
  std::vector<float> expected(terms.size());
  const auto scan_both_ways = [&](DevicePiece& piece) {
    const DevicePointer totals = piece.scratch(4 * blocks);
    const DevicePointer data = piece.array(1);
    const Value size = value(std::uint64_t{terms.size()});
    const Value first = value(std::uint64_t{0});
    const Value start = value(0.5F);
    const Value no = value(0U);
    launch(piece, "reduce_blocks", blocks, {totals, first, value(block), size, data});
    launch(piece, "totals_to_carries", 1, {totals, value(blocks), start, size, data});
    launch(piece, "scan_blocks", blocks,
           {totals, no, start, piece.array(2), no, first, value(block), size, data});
    launch(piece, "scan_looking_back", blocks - stalled,
           {piece.array(0), start, data, no, first, value(block), size, data});
  };

  engine.run(routine_of({cl_source::group, of_32_bits, floats, cl_source::query, cl_source::combine,
                         cl_source::reduce, cl_source::scan, cl_source::look_back_scan, their_sum},
                        scan_both_ways),
             Grid{1}, inout(table), inout(in_one_pass), out(expected));

  std::copy_n(terms.begin(), stalled * block, expected.begin());
  EXPECT_TRUE(identical(in_one_pass, expected));
  EXPECT_NEAR(in_one_pass.back(), std::accumulate(terms.begin(), terms.end(), 0.5), 10);
}

TEST_F(StalledGroups, DoNotKeepASortFromPlacingTheOtherKeys) {
  constexpr std::uint32_t tile = 256 * 3;
  constexpr std::uint32_t stalled = 6;
  constexpr std::uint32_t tiles = stalled + 3;
  const std::vector<std::uint32_t> keys = noise<std::uint32_t>(tiles * tile - 100);
  std::vector<std::uint32_t> table(std::size_t{256} * (5 + tiles));
  table[std::size_t{256} * 4] = stalled;
  std::vector<std::uint32_t> moved(keys.size());
  const auto sweep_once = [&](DevicePiece& piece) {
    const DevicePointer from = piece.array(1);
    const DevicePointer to = piece.array(2);
    const Value size = value(static_cast<std::uint32_t>(keys.size()));
    const Value zero = value(0U);
    launch(piece, "count_all_digits", 2, {from, from, to, to, size, zero, piece.array(0)});
    launch(piece, "sweep", tiles - stalled, {from, from, to, to, size, zero, zero, piece.array(0)});
  };

  // KEEPS_ORIGINS makes even the first pass stable, so that every key has one right place.
  engine.run(routine_of({cl_source::group, of_32_bits, "#define KEEPS_ORIGINS\n", cl_source::rank,
                         cl_source::sort_keys, cl_source::onesweep},
                        sweep_once),
             Grid{1}, inout(table), in(keys), inout(moved));

  std::vector<std::uint32_t> expected(keys.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](std::uint32_t k) { return keys[k] % 256; });
  for (std::uint32_t& k : expected) k = k < stalled * tile ? 0 : keys[k];
  EXPECT_TRUE(identical(moved, expected));
}

}  // namespace
}  // namespace tandem::test
