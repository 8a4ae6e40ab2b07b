// What is inferred of random index arithmetic, against the addresses that a real compiler computes.
#include <fmt/format.h>

#include "analysis/index_writer.hpp"
#include "analysis/support.hpp"
#include "platform/opencl.hpp"

namespace tandem::analysis {
namespace {

constexpr std::int64_t array_elements = 1 << 22;
/// An item's log has its count, and then the first and last byte of so many of its accesses.
constexpr std::size_t logged_accesses = 127;
constexpr std::size_t log_length = 2 + 2 * logged_accesses;

/// What one item touched.
struct Logged {
  std::array<std::int64_t, 2> id{};
  Interval bytes;
};

/// Runs the bodies on PoCL, with `TOUCH` noting its address.
class Oracle {
 public:
  explicit Oracle(const std::vector<std::string>& bodies) {
    std::string source = fmt::format(R"(
      // PoCL inlines a function that asks for an id, and then takes far longer to build.
      void ask(size_t* ids) {{
        for (int d = 0; d < 2; ++d, ids += 4) {{
          ids[0] = get_global_id(d), ids[1] = get_local_id(d);
          ids[2] = get_group_id(d), ids[3] = get_global_size(d);
        }}
        ids[0] = (ids[-4] - get_global_offset(1)) * ids[-5] + ids[-8] - get_global_offset(0);
      }}
      #define get_global_id(d) ids[4 * d]
      #define get_local_id(d) ids[4 * d + 1]
      #define get_group_id(d) ids[4 * d + 2]
      #define get_global_size(d) ids[4 * d + 3]
      #define STATE global int* p, global long* log, const size_t* ids
      #define PASSED p, log, ids
      #define TOUCH(e) note(log, (long)&(e) - (long)p, sizeof(e))
      __attribute__((noinline)) void note(global long* log, long at, long size) {{
        if (++*log <= {}) vstore2((long2)(at, at + size - 1), *log, log);
      }}
      {})",
                                     logged_accesses, index_helpers);
    std::string calls;
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      source += fmt::format(
          "__attribute__((noinline)) void body{}(STATE, int w, int h, global const int* data) {{ "
          "{} }}\n",
          i, bodies[i]);
      calls += fmt::format("case {0}: body{0}(PASSED, w, h, data); break;\n", i);
    }
    source += fmt::format(R"(
      kernel void k(global long* logs, int w, int h, int which, global const int* data) {{
        global int* p = (global int*)logs;
        size_t ids[9];
        ask(ids);
        global long* log = logs + {} * ids[8];
        *log = 0;
        switch (which) {{ {} }}
      }})",
                          log_length, calls);
    cl::Program program(context_, source);
    program.build("-w -cl-opt-disable");
    kernel_ = cl::Kernel(program, "k");
    std::vector<cl_int> data(64);
    for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<cl_int>(i * i % 5) - 1;
    data_ = cl::Buffer(queue_, data.begin(), data.end(), /*readOnly=*/true);
  }

  /// Nothing if some item's log is full.
  std::optional<std::vector<Logged>> run(int which, const Geometry& grid, int w, int h) {
    const std::size_t items = grid.size[0] * grid.size[1];
    logs_.resize(items * log_length);
    const cl::Buffer buffer(context_, CL_MEM_USE_HOST_PTR, logs_.size() * sizeof(cl_long),
                            logs_.data());
    kernel_.setArg(0, buffer);
    for (cl_uint i = 0; const int scalar : {w, h, which}) kernel_.setArg(++i, scalar);
    kernel_.setArg(4, data_);
    const auto range = [](const auto& extent) { return cl::NDRange(extent[0], extent[1]); };
    queue_.enqueueNDRangeKernel(kernel_, range(grid.offset), range(grid.size), range(grid.group));
    queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, logs_.size() * sizeof(cl_long), logs_.data());

    std::vector<Logged> all;
    for (std::size_t i = 0; i < items; ++i) {
      const cl_long* const log = &logs_[i * log_length];
      if (std::cmp_greater(log[0], logged_accesses)) return {};
      const std::array id{static_cast<std::int64_t>(grid.offset[0] + i % grid.size[0]),
                          static_cast<std::int64_t>(grid.offset[1] + i / grid.size[0])};
      for (cl_long k = 1; k <= log[0]; ++k) all.push_back({id, {log[2 * k], log[2 * k + 1]}});
    }
    return all;
  }

 private:
  cl::Context context_{CL_DEVICE_TYPE_CPU};
  cl::CommandQueue queue_{context_};
  cl::Kernel kernel_;
  cl::Buffer data_;
  std::vector<cl_long> logs_;
};

bool covers(const std::vector<Interval>& ranges, Interval bytes) {
  const auto found = std::ranges::lower_bound(ranges, bytes.high, {}, &Interval::high);
  return found != ranges.end() && found->covers(bytes);
}

/// Each unit's footprint has all that its items touch. If the array is written, no two share a
/// byte, and neither do the two sides of a cut.
void expect_sound(const Footprint& footprint, unsigned d, const std::vector<Logged>& logged) {
  const Interval ids = footprint.grid.items()[d];
  const auto grain =
      static_cast<std::int64_t>(std::max(footprint.cuts[d].grain, footprint.grid.grain[d]));
  std::vector<std::vector<Interval>> units;
  for (std::int64_t first = ids.low; first <= ids.high; first += grain)
    units.push_back(touched_by(footprint, d, {first, first + grain - 1}));
  const std::vector<Interval> all = touched_by(footprint, d, ids);
  for (const auto& [id, bytes] : logged) {
    if (!Interval{0, footprint.array_bytes - 1}.covers(bytes)) continue;
    if (!covers(units[static_cast<std::size_t>((id[d] - ids.low) / grain)], bytes) ||
        !covers(all, bytes))
      FAIL() << "cut " << d << ": item " << id[0] << ", " << id[1] << " touches byte " << bytes.low;
  }
  for (std::int64_t border = ids.low + grain; footprint.is_written && border <= ids.high;
       border += grain) {
    std::vector<Interval> both = touched_by(footprint, d, {ids.low, border - 1});
    std::ranges::copy(touched_by(footprint, d, {border, ids.high}), std::back_inserter(both));
    std::ranges::sort(both, {}, &Interval::low);
    const auto overlap =
        std::ranges::adjacent_find(both, [](Interval a, Interval b) { return b.low <= a.high; });
    ASSERT_EQ(overlap, both.end())
        << "cut " << d << " at " << border << " shares byte " << overlap[1].low;
  }
}

void expect_all_stored(const std::vector<Interval>& stored, std::vector<Logged> logged) {
  if (stored.empty()) return;
  std::ranges::sort(logged, {}, [](const Logged& one) { return one.bytes.low; });
  std::vector<Interval> runs;
  for (const Logged& one : logged) {
    if (runs.empty() || one.bytes.low > runs.back().high + 1) runs.push_back(one.bytes);
    runs.back() = hull(runs.back(), one.bytes);
  }
  for (const Interval run : stored)
    ASSERT_TRUE(covers(runs, run)) << "bytes " << run.low << " to " << run.high;
}

/// How many launches were checked, and in how many of them each thing was proved.
struct Tally {
  int launches = 0;
  int sliced = 0;
  int filled = 0;
  int refused = 0;
};

void check(const KernelFacts& facts, const Geometry& grid, int w, int h,
           const std::vector<Logged>& logged, Tally& tally) {
  const auto [inference, overrun] = FirstBuffer(facts, array_elements, grid, {w, h});
  bool is_sliced = false;
  for (unsigned d = 0; d < grid.dimensions; ++d) {
    if (!inference.why_whole(d).obstacle.empty()) continue;
    expect_sound(*inference.footprint, d, logged);
    is_sliced = !logged.empty();
  }
  expect_all_stored(inference.stored, logged);

  const std::int64_t elements = w * h / 2;
  const Overrun of_short =
      FirstBuffer(facts, static_cast<std::uint64_t>(elements), grid, {w, h}).overrun;
  Interval touched{0, 0};
  for (const Logged& one : logged) touched = hull(touched, one.bytes);
  for (const Overrun& each : {overrun, of_short}) {
    EXPECT_LE(static_cast<std::int64_t>(each.elements_needed), touched.high / 4 + 1);
    EXPECT_GE(each.element_before, floor_div(touched.low, 4));
  }
  ++tally.launches;
  tally.sliced += is_sliced;
  tally.filled += inference.stored.size() == 1 && inference.stored[0].size() > 8;
  tally.refused += of_short.elements_needed != 0;
}

// Pass `--gtest_random_seed=N` for other kernels, and `--gtest_shuffle --gtest_repeat=N` for more.
TEST(GeneratedIndices, StayWithinWhatIsInferredOfThem) {
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed()
                                           : GTEST_FLAG_GET(random_seed);
  std::mt19937 random(static_cast<unsigned>(seed));
  std::vector<std::string> bodies(200);
  for (std::string& body : bodies) body = random_index_body(random);
  Oracle oracle(bodies);

  Tally tally;
  for (int which = 0; const std::string& body : bodies) {
    std::vector<KernelFacts> kernels;
    for (const char* touch : {"(e) = 1", "(void)((e) + 1)"}) {
      kernels.push_back(last_kernel(
          fmt::format("#define STATE int unused\n#define PASSED 0\n#define TOUCH(e) {}\n{}"
                      "kernel void k(global int* p, int w, int h, global const int* data, global "
                      "int* q) {{ q[0] = 0; {} }}",
                      touch, index_helpers, body)));
      ASSERT_EQ(kernels.back().obstacle, "") << body;
    }
    for (Geometry grid :
         {Geometry{1, {128, 1, 1}, {}, {4, 1, 1}}, Geometry{2, {12, 24, 1}, {}, {4, 1, 1}}}) {
      if (random() % 3 == 0) grid.offset = {1 + random() % 2, grid.dimensions - 1, 0};
      const int w = static_cast<int>(grid.size[0] - random() % 2 * (random() % 4));
      const int h = grid.dimensions == 1 ? 1 : static_cast<int>(grid.size[1] - random() % 3);
      const auto logged = oracle.run(which, grid, w, h);
      if (!logged) continue;
      for (const KernelFacts& facts : kernels) {
        SCOPED_TRACE(fmt::format("{}\n{} in {} dimensions from {}, w {}, h {}", body,
                                 facts.parameters[0].read_only ? "read" : "stored", grid.dimensions,
                                 grid.offset[0], w, h));
        check(facts, grid, w, h, *logged, tally);
      }
    }
    ++which;
  }
  fmt::print("{} kernels, {} launches: {} sliced, {} filled, {} refused\n", bodies.size(),
             tally.launches, tally.sliced, tally.filled, tally.refused);
  EXPECT_GT(tally.sliced, 200) << "a quarter of the launches should prove something";
  EXPECT_GT(tally.refused, 100);
  EXPECT_GT(tally.filled, 30);
}

}  // namespace
}  // namespace tandem::analysis
