// Ways to index that are common in real programs. Each must move little more than it touches.
#include <fmt/format.h>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

constexpr int width = 256;
constexpr int height = 192;
constexpr int pixels = width * height;

struct Idiom {
  const char* name;
  Grid grid;
  /// The least that two devices can move, in pictures of `pixels` elements.
  double reads = 1;
  double writes = 1;
  const char* body;
  bool fills = true;  ///< Otherwise what it writes is uploaded too.
};

const std::vector<Idiom>& idioms() {
  const auto line = [](int items) { return Grid{items}.local(64); };
  const auto plane = [](int w, int h) { return Grid{w, h}.local(16, 4); };
  const Grid all = plane(width, height);
  static const std::vector<Idiom> list{
      {"byte steps, several rows each", plane(width, height / 4), 1, 1, R"(
        int from = mad24(4 * y, 4 * w, mad24(x, (int)sizeof(int), 0)), to = from;
        for (int row = 4 * y, end = min(h, 4 * y + 4); row < end; ++row, from += 4 * w, to += 4 * w)
          *(global int*)((global uchar*)b + to) = *(global const int*)((global const uchar*)a + from);)"},
      {"a step inside the loop's guard", plane(width, height / 4), 1, 1, R"(
        int row = 4 * y, at = row * w + x;
        for (int k = 0; k < 4; ++k) if (row < h) { b[at] = a[at]; ++row; at += w; })"},
      {"reflected borders", all, 1, 1, R"(
        int sum = 0;
        for (int k = -2; k <= 2; ++k) sum += a[reflect(y + k, h) * w + reflect(x + k, w)];
        b[y * w + x] = sum;)"},
      {"borders reflected by a loop", all, 1, 1, R"(
        int row = y - 2;
        do { row = row < 0 ? -row - 1 : row >= h ? 2 * h - 1 - row : row; } while (row < 0 || row >= h);
        b[y * w + x] = a[row * w + x];)"},
      {"two rows swapped by each item", plane(width, height / 2), 1, 1, R"(
        int top = y * w + x, bottom = (h - 1 - y) * w + x;
        b[top] = a[bottom]; b[bottom] = a[top];)"},
      {"a smaller picture, by a float scale", plane(width / 2, height / 2), 1, 0.25, R"(
        float scale = (float)h / get_global_size(1), fy = (y + 0.5f) * scale - 0.5f;
        int row = clamp((int)floor(fy), 0, h - 2);
        b[y * (w / 2) + x] = a[row * w + 2 * x] + a[(row + 1) * w + 2 * x];)"},
      {"a larger picture, by an integer ratio", all, 0.75, 1,
       "b[y * w + x] = a[y * 3 / 4 * w + x];"},
      {"luma with half-size chroma behind it", all, 1.5, 1, R"(
        b[y * w + x] = a[y * w + x] + a[n + (y >> 1) * w + (x & ~1)];)"},
      {"chroma written by every other row", all, 1, 1.5, R"(
        b[y * w + x] = a[y * w + x];
        if (y % 2 == 0) b[n + y / 2 * w + x] = 128;)"},
      {"two fields woven together", all, 1, 1,
       "b[y * w + x] = a[(y & 1) * (n / 2) + y / 2 * w + x];"},
      {"blocks of 8 by 8", plane(width / 8, height / 8), 1, 1, R"(
        int2 corner = (int2)(x, y) << 3;
        for (int k = 0; k < 64; ++k) {
          int2 at = corner + (int2)(k & 7, k >> 3);
          b[at.y * w + at.x] = a[(corner.y + (k & 7)) * w + corner.x + (k >> 3)];
        })"},
      {"a region of interest in a struct", plane(width, height / 2), 0.5, 0.5, R"(
        Region region = {(int2)(0, h / 4), w};
        b[index_in(&region, x, y)] = a[index_in(&region, x, y)];)"},
      {"a tile with its apron, loaded by the group", all, 1, 1, R"(
        int own = get_local_id(1) * 16 + get_local_id(0), sum = 0;
        for (int k = own; k < 18 * 6; k += 64) {
          int2 at = (int2)(get_group_id(0) * 16 + k % 18 - 1, get_group_id(1) * 4 + k / 18 - 1);
          at = clamp(at, 0, (int2)(w - 1, h - 1));
          sum += a[at.y * w + at.x];
        }
        b[y * w + x] = sum;)"},
      {"a dilated filter", all, 1, 1, R"(
        int sum = 0;
        for (int k = 0; k < 3; ++k) sum += a[clamp(y + ((k - 1) << (w >> 7)), 0, h - 1) * w + x];
        b[y * w + x] = sum;)"},
      {"a running sum down each column", line(width), 1, 1, R"(
        a += x; b += x;
        for (int row = 0, sum = 0; row < h; ++row, a += w, b += w) *b = sum += *a;)"},
      {"a running sum back along each row", line(height), 1, 1, R"(
        int sum = 0;
        for (int k = w; k-- > 0;) b[x * w + k] = sum += a[x * w + k];)"},
      {"neighbours from a private table", line(pixels), 1, 1, R"(
        int near[] = {-w - 1, -w, -1, 1, w, w + 1}, sum = 0;
        for (int k = 0; k < 6; ++k) if ((uint)(x + near[k]) < n) sum += a[x + near[k]];
        b[x] = sum;)"},
      {"a flat id with edges of its own", line(pixels), 1, 1, R"(
        int row = x / w, column = x - row * w;
        if (row == 0 || row == h - 1 || column == 0 || column == w - 1) { b[x] = a[x]; return; }
        b[x] = a[x - w] + a[x + w] + a[x - 1] + a[x + 1];)"},
      {"a flat id over padded rows", line((width - 64) * height), 1, 1, R"(
        int at = x / (w - 64) * w + x % (w - 64);
        b[at] = a[at];)",
       false},
      {"a column of layers for each item", plane(width, height / 4), 1, 1, R"(
        int at = y * w + x, below = a[at];
        for (int layer = 0; layer < 4; ++layer, at += n / 4) { b[at] = a[at] + below; below = a[at]; })"},
      {"a periodic lattice", plane(width, height / 3), 1, 1, R"(
        for (int q = 0; q < 3; ++q) {
          int from = (y - shifts[q] + h / 3) % (h / 3) * w + (x + shifts[q] + w) % w;
          b[q * (n / 3) + y * w + x] = a[q * (n / 3) + from];
        })"},
      {"one colour of a chessboard", plane(width / 2, height), 1, 1, R"(
        int at = y * w + 2 * x + (y & 1);
        b[at] = a[at];)",
       false},
      {"butterflies", line(pixels / 2), 1, 1, R"(
        int span = w / 8, low = x & (span - 1), at = (x << 1) - low;
        b[at] = a[at] + a[at + span]; b[at + span] = a[at] - a[at + span];)"},
      {"features in planes", line(pixels / 8), 1, 0.125, R"(
        int sum = 0, f = 0;
        while (f < 8) sum += a[f++ * (n / 8) + x];
        b[x] = sum;)"},
      {"a share of the array for each group", line(64 * 16), 1, 1, R"(
        int share = (n + get_num_groups(0) - 1) / get_num_groups(0), first = get_group_id(0) * share;
        for (int k = first + get_local_id(0); k < min(first + share, n); k += get_local_size(0))
          b[k] = a[k];)"},
      {"a transpose", all, 1, 1, "b[x * h + y] = a[y * w + x];"},
      {"a quarter turn", all, 1, 1, "b[(w - 1 - x) * h + y] = a[y * w + x];"},
      {"rows by the first id", plane(height, width), 1, 1, "b[x * w + y] = a[x * w + y];"}};
  return list;
}

/// One kernel has them all, so that they share a build.
std::string idioms_source() {
  std::string source = R"(
    constant int shifts[] = {0, 1, -1};
    typedef struct { int2 corner; int pitch; } Region;
    int index_in(const Region* r, int x, int y) { return (r->corner.y + y) * r->pitch + r->corner.x + x; }
    int reflect(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }
    kernel void k(global const int* a, global int* b, int w, int h, int which) {
      const int x = get_global_id(0), y = get_global_id(1), n = w * h;
      switch (which) {)";
  for (std::size_t i = 0; i < idioms().size(); ++i)
    source += fmt::format("\ncase {}: {{ {} }} break;", i, idioms()[i].body);
  return source + "}}";
}

TEST(Idioms, MoveLittleMoreThanTheyTouch) {
  Engine& engine = Engines::on(Path::staged);
  const Kernel kernel = engine.compile(idioms_source(), "k");
  Engine plain({.devices = widest_cpu().id, .infer_reaches = false});
  const Kernel plain_kernel = plain.compile(idioms_source(), "k");
  for (int which = 0; const Idiom& idiom : idioms()) {
    const auto length = [](double pictures) {
      return static_cast<std::size_t>(std::max(pictures, 1.0) * pixels);
    };
    const auto a = tabulate(length(idiom.reads), [](int i) { return i % 1009 * 7; });
    std::vector<int> expected(length(idiom.writes), -1);
    std::vector<int> b = expected;
    plain.run(plain_kernel, idiom.grid, in(a), inout(expected), width, height, which);

    const Report report =
        engine.run(kernel, {.split = {1, 1}}, idiom.grid, in(a), out(b), width, height, which++);

    const double picture = pixels * sizeof(int);
    EXPECT_TRUE(same(b, expected)) << idiom.name;
    EXPECT_EQ(devices_used(report), 2U) << idiom.name;
    EXPECT_LE(bytes_in(report) / picture, 1.1 * (idiom.reads + (idiom.fills ? 0 : idiom.writes)))
        << idiom.name;
    EXPECT_LE(bytes_out(report) / picture, 1.1 * idiom.writes) << idiom.name;
  }
}

}  // namespace
}  // namespace tandem::test
