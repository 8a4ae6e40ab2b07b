// What is inferred of random index arithmetic, against the indices that a real compiler computes.
#include <fmt/format.h>

#include <random>

#include "analysis/support.hpp"
#include "platform/opencl.hpp"

namespace tandem::analysis {
namespace {

constexpr const char* index_helpers = R"(
  int below(int i, int n) { return i < n ? i : n - 1; }
  uint as_unsigned(uint i) { return i; }
  long column(void) { return get_global_id(0); }
)";

/// Writes statements that `TOUCH` elements near the item's own, most of the time.
class IndexWriter {
 public:
  explicit IndexWriter(std::mt19937& random) : random_(random) {}

  std::string body() {
    start_ = pick({"x", "3 * x", "y * w + x", "2 * (y * (long)get_global_size(0) + x)", "y * w",
                   "x + 40", "x - 2", "(y + 20) * w + x", "4 * get_group_id(0)", "y"});
    std::string text = fill("@T x = @G; @T y = get_global_id(1); @T t = @E; @T s = @E;");
    for (auto count = 1 + random_() % 3; count > 0; --count) text += fill("@S");
    return text;
  }

 private:
  const char* pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Replaces each `@` and letter with a random phrase of that kind.
  std::string fill(std::string_view pattern, int depth = 0) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      text += pattern[at] == '@' ? fill(phrase(pattern[++at], depth), depth + 1)
                                 : std::string(1, pattern[at]);
    }
    return text;
  }

  std::string phrase(char kind, int depth) {
    const bool ends = depth + random_() % 4 > 3;
    switch (kind) {
      case 'T':
        return pick({"int", "int", "int", "uint", "long", "size_t"});
      case 'G':
        return pick({"get_global_id(0)", "get_group_id(0) * 4 + get_local_id(0)"});
      case 'N':
        return pick({"0", "1", "2", "-1", "1u", "3L"});
      case 'V':
        return pick({"x", "x", "y", "x + @N", "get_local_id(0)", "x + y"});
      case 'C':
        if (!ends) return pick({"(@C && @C)", "(@C || @C)", "!(@C)", "((@C) & (@C))"});
        return fmt::format("@V {} {}", pick({"<", "<=", ">", ">=", "==", "!="}),
                           pick({"w", "w - 1", "h", "@N"}));
      case 'E':
        if (ends) return pick({"@N", "@N", "0", "(@T)get_local_id(0)", "(@V - x)"});
        return pick({"(@E + @E)", "(@E - @E)", "@E * @N", "(@C ? @E : @E)", "(@T)(@E)", "-(@E)",
                     "((long)min((int)(x + @E), w - 1) - x)", "(max((long)(x - @E), 0L) - x)",
                     "(clamp((int)(y + @E), 0, h - 1) - (int)y)", "((uint)(@E) << 1)",
                     "((w + @N) / -h)", "(@V % 3)", "(mad24((int)x, 2, (int)(@E)) - 2 * (long)x)",
                     "abs((int)(@E))", "((@V >> 1) & 1)", "(below(x + @E, w) - column())",
                     "(as_unsigned(x + @E) - (long)x)"});
      default:
        if (ends) return fmt::format("TOUCH({} + {});", start_, pick({"0", "0", "@E", "t", "s"}));
        return pick(
            {"if (@C) { @S }", "if (@C) { @S } else { @S }", "if (@C) return; @S", "@S @S",
             "if (@C) { @S return; }", "t += 1; @S", "s = @E; @S", "if (@C) s -= @E; @S",
             "if (@C) s++; else s = t; @S", "{ int t = @N; while (t < 3) { @S t += 2; } @S }",
             "for (int u = 0; u < 2; ++u) { @S --s; }", "do { if (@C) break; @S } while (0);",
             "for (@T t = 0; t < 2; ++t) { @S }", "for (int t = -1; t <= 2; t += 2) { @S }",
             "for (int u = 2; u > @N; --u) { int t = u; if (@C) continue; @S }",
             "{ int u; for (u = @N; u < 3; u++) { int t = u; @S if (@C) break; } }",
             "switch (w & 1) { case 0: @S break; default: @S }"});
    }
  }

  std::mt19937& random_;
  std::string start_;
};

/// The lowest and highest index of each item.
using Touched = std::vector<std::array<cl_long, 2>>;
/// The oracle also notes which of so many elements any item touches.
constexpr int noted_elements = 1 << 14;

/// Runs the bodies on PoCL, with `TOUCH` noting its index.
class Oracle {
 public:
  explicit Oracle(const std::vector<std::string>& bodies) {
    std::string source = index_helpers;
    source +=
        "#define TOUCH(e) *own = (long2)(min(own->x, (long)(e)), max(own->y, (long)(e))), "
        "hit[min((ulong)(e), 16384ul)] = 1\n"
        "kernel void k(global long2* all, int w, int h, int which, global char* hit) {\n"
        "global long2* own = all + (get_global_id(1) - get_global_offset(1)) * get_global_size(0) "
        "+ get_global_id(0) - get_global_offset(0);\n";
    for (std::size_t i = 0; i < bodies.size(); ++i)
      source += fmt::format("if (which == {}) {{ {} return; }}\n", i, bodies[i]);
    cl::Program program(context_, source + "}");
    program.build("-w -cl-opt-disable");
    kernel_ = cl::Kernel(program, "k");
  }

  Touched run(int which, const Geometry& grid, int w, int h) {
    Touched touched(grid.size[0] * grid.size[1], {INT64_MAX, INT64_MIN});
    const cl::Buffer buffer(queue_, touched.begin(), touched.end(), /*readOnly=*/false);
    kernel_.setArg(0, buffer);
    for (cl_uint i = 0; const int scalar : {w, h, which}) kernel_.setArg(++i, scalar);
    hit.assign(noted_elements + 1, 0);
    const cl::Buffer hits(queue_, hit.begin(), hit.end(), /*readOnly=*/false);
    kernel_.setArg(4, hits);
    const auto range = [](const auto& extent) { return cl::NDRange(extent[0], extent[1]); };
    queue_.enqueueNDRangeKernel(kernel_, range(grid.offset), range(grid.size), range(grid.group));
    cl::copy(queue_, buffer, touched.begin(), touched.end());
    cl::copy(queue_, hits, hit.begin(), hit.end());
    return touched;
  }

  std::vector<char> hit;  ///< By element, in the last run.

 private:
  cl::Context context_{CL_DEVICE_TYPE_CPU};
  cl::CommandQueue queue_{context_};
  cl::Kernel kernel_;
};

/// The item's own cell, as the reach counts them.
Elements cells_of(const Reach& reach, const Geometry& grid, std::uint64_t x, std::uint64_t y) {
  const auto one = [](std::uint64_t cell) { return Elements{cell, cell + 1}; };
  if (reach.kind == Reach::Kind::group)
    return one(y / grid.group[1] * (grid.size[0] / grid.group[0]) + x / grid.group[0]);
  x += grid.offset[0];
  y += grid.offset[1];
  if (reach.touches) return reach.touches({{x, y, 0}, {x + 1, y + 1, 1}}).front();
  if (reach.kind == Reach::Kind::item) return one(y * grid.size[0] + x);
  return one(grid.dimensions == 1 ? x : y);
}

void expect_sound(const Inference& inference, const Geometry& grid, const Touched& touched) {
  const Reach& reach = inference.reach;
  const auto step = static_cast<cl_long>(reach.step);
  const auto halo = static_cast<cl_long>(reach.halo);
  cl_long highest = -1;
  cl_long lowest = 0;
  for (std::size_t i = 0; i < touched.size(); ++i) {
    const auto [low, high] = touched[i];
    highest = std::max(highest, high);
    lowest = std::min(lowest, low);
    if (!reach.inferred) continue;
    const auto [begin, end] = cells_of(reach, grid, i % grid.size[0], i / grid.size[0]);
    if (high < 0) continue;  // Nothing, or before the array.
    ASSERT_LT(begin, end) << "item " << i;
    ASSERT_GE(std::max<cl_long>(low, 0), (static_cast<cl_long>(begin) - halo) * step)
        << "item " << i;
    ASSERT_LT(high, (static_cast<cl_long>(end) + halo) * step) << "item " << i;
  }
  EXPECT_LE(static_cast<cl_long>(inference.elements_needed) - 1, highest);
  EXPECT_GE(inference.element_before, lowest);
}

// Pass `--gtest_random_seed=N` for other kernels.
TEST(GeneratedIndices, StayWithinWhatIsInferredOfThem) {
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  std::vector<std::string> bodies(200);
  for (std::string& body : bodies) body = IndexWriter(random).body();
  Oracle oracle(bodies);

  int with_reach = 0;
  int with_length = 0;
  int with_fill = 0;
  for (int which = 0; const std::string& body : bodies) {
    for (const Geometry& grid : {Geometry{1, {512, 1, 1}, {0, 0, 0}, {4, 1, 1}},
                                 Geometry{1, {512, 1, 1}, {2, 0, 0}, {4, 1, 1}},
                                 Geometry{2, {12, 256, 1}, {0, 0, 0}, {4, 1, 1}},
                                 Geometry{2, {12, 256, 1}, {1, 2, 0}, {4, 1, 1}}}) {
      const int w = static_cast<int>(grid.size[0] + 1 - random() % 4);
      const int h = static_cast<int>(grid.size[1] + 1 - random() % 4);
      const Touched touched = oracle.run(which, grid, w, h);
      for (const char* touch : {"-DTOUCH(e)=p[e]=1", "-DTOUCH(e)=(void)(p[e]+1)"}) {
        const KernelFacts facts = last_kernel(
            fmt::format(
                "{}kernel void k(global int* p, int w, int h, global int* q) {{ q[0] = 0; {} }}",
                index_helpers, body),
            touch);
        Inference inference = infer_first(facts, 1 << 30, grid, {w, h});
        inference.elements_needed = infer_first(facts, 0, grid, {w, h}).elements_needed;

        SCOPED_TRACE(fmt::format("{}\n{} in {} dimensions from {}, w {}, h {}", body, touch,
                                 grid.dimensions, grid.offset[0], w, h));
        expect_sound(inference, grid, touched);
        for (int e = 0; e < noted_elements; ++e) {
          if (4 * e >= inference.stored.low && 4 * e <= inference.stored.high) {
            ASSERT_TRUE(oracle.hit[e]) << "element " << e << " is not stored";
          }
        }
        with_fill += inference.stored.high > inference.stored.low + 4;
        with_reach += inference.reach.inferred;
        with_length += inference.elements_needed != 0;
      }
    }
    ++which;
  }
  EXPECT_GT(with_reach, 160) << "a tenth of the cases should prove something";
  EXPECT_GT(with_length, 160);
  EXPECT_GT(with_fill, 40);
}

}  // namespace
}  // namespace tandem::analysis
