#include "analysis/index_writer.hpp"

#include <fmt/format.h>

namespace tandem::analysis {

const char* const index_helpers = R"(
  constant int offsets[] = {0, 1, -1, 2};
  constant char2 steps[3] = {(char2)(0, 1), (char2)(1, 0), (char2)(-1, -1)};
  typedef struct { int x; uint y; short2 near; } Place;
  int below(int i, int n) { return i < n ? i : n - 1; }
  uint as_unsigned(uint i) { return i; }
  long column(STATE) { return get_global_id(0); }
  int mirror(int i, int n) { if (i < 0) return -i; if (i >= n) return 2 * n - 2 - i; return i; }
  int first_above(int i) { for (int k = 0; k < 4; ++k) if (k * 2 > i) return k; return -1; }
  int low_sum(int i) {
    int sum = 0;
    for (int k = 0; k < 2; ++k) { uchar low; low = i + k; sum += low; }
    return sum;
  }
  Place place_of(int x, int y) { Place at = {x, y}; at.near = (short2)(1, -1); return at; }
  void add_to(int* sum, int more) { *sum += more; }
  void touch_run(STATE, global int* at, int count) { while (count-- > 0) TOUCH(*at++); }
)";

namespace {

class IndexWriter {
 public:
  explicit IndexWriter(std::mt19937& random) : random_(random) {}

  std::string body() {
    start_ = pick({"x",
                   "x",
                   "3 * x",
                   "y * w + x",
                   "y * w + x",
                   "y * w",
                   "x + 40",
                   "x - 2",
                   "y",
                   "2 * (y * (long)get_global_size(0) + x)",
                   "(y + 20) * w + x",
                   "x * h + y",
                   "4 * get_group_id(0)",
                   "(h - 1 - y) * w + x",
                   "w - 1 - x",
                   "x / 2",
                   "x * 3 / 4",
                   "y / 2 * w + x / 2",
                   "(y + 1) % h * w + (x + w - 1) % w",
                   "x / 8 * 10 + x % 8",
                   "x % 8 * 64 + x / 8",
                   "mad24((int)y, w, (int)x)",
                   "8 * x",
                   "get_group_id(0) * 16 + get_local_id(0)",
                   "((x >> 2) << 3 | (x & 3))"});
    is_plain_ = random_() % 3 == 0;
    std::string text = fill("@T x = @G; @T y = get_global_id(1); @U t = @E; @U s = @E; int r = 0;");
    for (auto count = is_plain_ ? 1 : 1 + random_() % 2; count > 0; --count) text += fill("@S");
    return text;
  }

 private:
  const char* pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Replaces each `@` and letter with a random phrase of that kind, and `$` with the start.
  std::string fill(std::string_view pattern, int depth = 0) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      text += pattern[at] == '@'   ? fill(phrase(pattern[++at], depth), depth + 1)
              : pattern[at] == '$' ? "(" + start_ + ")"
                                   : std::string(1, pattern[at]);
    }
    return text;
  }

  std::string condition(bool ends) {
    if (!ends)
      return pick({"(@C && @C)", "(@C || @C)", "!(@C)", "((@C) & (@C))",
                   "all((int2)(@V, @V) < (int2)(w, h))", "any((uint2)(@V, @V) >= (uint2)(w, h))"});
    if (random_() % 6 == 0)
      return pick({"data[x & 63] > 0", "@V % 2 == 0", "(@V & 2) != 0", "(float)x < 9.5f"});
    return fmt::format("@V {} {}", pick({"<", "<", "<=", ">", ">=", "==", "!="}),
                       pick({"w", "w - 1", "h", "@N"}));
  }

  std::string expression(bool ends) {
    if (ends) return pick({"@N", "@N", "0", "0", "(@T)get_local_id(0)", "(@V - x)"});
    return pick({"(@E + @E)",
                 "(@E - @E)",
                 "@E * @N",
                 "(@C ? @E : @E)",
                 "(@U)(@E)",
                 "-(@E)",
                 "~(@E)",
                 "((long)min((int)(x + @E), w - 1) - x)",
                 "(max((long)(x - @E), 0L) - x)",
                 "(clamp((int)(y + @E), 0, h - 1) - (int)y)",
                 "((uint)(@E) << 1)",
                 "((int)(@E) >> 1)",
                 "((w + @N) / -h)",
                 "((@V) % 3)",
                 "((@E) / @D)",
                 "((@E) % @D)",
                 "((@E) & @M)",
                 "((@E) | @M)",
                 "((@V) ^ @M) - x",
                 "(mad24((int)x, 2, (int)(char)(@E)) - 2 * (long)x)",
                 "abs((int)(@E))",
                 "(((@V) >> 1) & 1)",
                 "(below(x + @E, w) - column(PASSED))",
                 "(as_unsigned(x + @E) - (long)x)",
                 "((x + w + @E) % w - x)",
                 "(mirror(x + @E, w) - x)",
                 "(mirror(y + @E, h) - y) * w",
                 "offsets[(@E) & 3]",
                 "steps[(uint)(@V) % 3].y",
                 "first_above(@E)",
                 "(low_sum(@V) & 1)",
                 "data[(@V) & 63]",
                 "select((int)(@E), (int)(@E), (int)(@C))",
                 "(@C)",
                 "((int2)(@E, @E) + (int2)(@E)).yx.x",
                 "((int2)(@V, @E) < (int2)(w, 1)).s1",
                 "convert_uchar_sat((int)(@E))",
                 "min((uint)(@E), 3u)",
                 "place_of(@E, @E).x",
                 "((long)place_of(x, y).y - y)",
                 "((int)((int)x * @F) - x)",
                 "(convert_int_rtn(((int)x + 0.5f) * @F) - x)",
                 "hadd((int)(@E), 1)",
                 "(int)ceil(@F * (int)(@E))",
                 "(int)floor(-@F * 4)",
                 "(int)round(@F * 2)",
                 "sub_sat((uchar)(@E), (uchar)1)",
                 "abs_diff((int)(@E), 1)",
                 "(@E) * (@E)",
                 "(1 << ((@E) & 3))",
                 "(@N, @E)",
                 "(bool)(@E)"});
  }

  std::string statement(bool ends) {
    if (ends) {
      return pick({"TOUCH(p[$]);", "TOUCH(p[$]);", "TOUCH(p[$ + @E]);", "TOUCH(p[$ + t]);",
                   "TOUCH(p[$ + t]);", "TOUCH(p[$ + s]);", "TOUCH(p[$ + r]);",
                   "TOUCH(*(p + $ - t));", "TOUCH(((global char*)p)[$ + t]);",
                   "TOUCH(((global int2*)p)[$]);", "TOUCH(p[t * w * h + $]);",
                   "touch_run(PASSED, p + $, @N);",
                   "TOUCH(*(global int*)((global uchar*)p + 4 * $ + 4 * t));"});
    }
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): the long ones take two lines
    return pick(
        {"if (@C) { @S }",
         "if (@C) { @S } else { @S }",
         "if (@C) return; @S",
         "@S @S",
         "if (x >= w || y >= h) return; @S",
         "if (x < w) { @S }",
         "if (get_local_id(0) == 0) { @S }",
         "if (@C) { @S return; }",
         "r += 1; @S",
         "s = @E; @S",
         "if (@C) s -= @E; @S",
         "add_to(&r, @E); @S",
         "if (@C) s++; else s = t; @S",
         "{ int t = @N; while (t < 3) { @S t += 2; } } @S",
         "for (int u = 0; u < 2; ++u) { @S --s; } @S",
         "do { if (@C) break; @S } while (0);",
         "for (@U t = 0; t < 3; ++t) { @S }",
         "for (@U t = 0; t < 3; ++t) { @S }",
         "for (int t = -1; t <= 2; t += 2) { @S }",
         "for (int u = 2; u > (int)@N; --u) { int t = u; if (@C) continue; @S }",
         "{ int u; for (u = @N; u < 3; u++) { int t = u; @S if (@C) break; } r = u; } @S",
         "{ uint u = 3; while (u--) { uint t = u; @S } }",
         "{ int t = 0; do { @S } while (++t != 3); }",
         "for (int t = 4; t > 0; t >>= 1) { @S }",
         "for (uchar t = 1; t != 0; t <<= 3) { @S }",
         "for (uchar t = 254; t != 1; ++t) { @S }",
         "for (int u = 0; u < 3; ++u) { @S if (@C) ++r; }",
         "for (int u = 0; u < 3; ++u) { @S add_to(&r, 2); }",
         "for (int u = 0; u < 2; ++u) for (int v = 0; v < 2; ++v, ++r) { @S }",
         "for (int u = 0; u < data[x & 63]; ++u) { int t = u; @S }",
         "for (int u = x; u < 3 * w; u += get_global_size(0)) TOUCH(p[u + @E]);",
         "for (int u = 4 * x, end = min(u + 4, 3 * w); u < end; ++u) TOUCH(p[u]);",
         "for (global int *at = p + $, *end = at + 3; at < end; ++at) { TOUCH(*at); }",
         "{ global int* at = p + $; for (int u = 0; u < 3; ++u) { TOUCH(*at); at += @N; } "
         "TOUCH(*at); }",
         "{ global int* at = @C ? p + $ : p + 1; TOUCH(at[t]); }",
         "{ int near[3] = {@E, @E, @E}; for (int u = 0; u < 3; ++u) { int t = near[u]; @S } }",
         "{ int near[2] = {0, 1}; near[x & 1] = @E; int t = near[0]; @S }",
         "{ int2 at = (int2)(x, y); at.x += @E; at = clamp(at, (int2)(0), (int2)(w - 1, h - 1)); "
         "TOUCH(p[at.y * w + at.x]); }",
         "{ Place at = place_of(x, y); if (@C) at.x += at.near.y; TOUCH(p[at.y * w + at.x]); }",
         "{ int near[3]; for (int u = 0; u < 3; ++u) near[u] = u * @E; int t = near[(uint)(@V) % "
         "3]; @S }",
         "{ int near[3] = {0, 0, 0}; for (int u = 0; u < 3; ++u) { if (@C) break; near[u] = u; "
         "++r; } int t = near[1]; @S }",
         "switch (w & 1) { case 0: @S break; default: @S }",
         "switch ((int)(@V) % 4) { case 0: r = 1; case 1: { @S } break; default: r += 2; case 3: { "
         "@S } } @S",
         "{ if (@C) goto @L; @S @K: ; } @S"});
    // NOLINTEND(bugprone-suspicious-missing-comma)
  }

  std::string phrase(char kind, int depth) {
    const bool ends = depth + random_() % 4 > (is_plain_ && kind != 'S' ? 1 : 3);
    switch (kind) {
      case 'T':
        return pick({"int", "int", "int", "uint", "long", "size_t"});
      case 'U':
        return pick({"@T", "@T", "@T", "short", "uchar"});
      case 'G':
        return pick(
            {"get_global_id(0)", "get_global_id(0)", "get_group_id(0) * 4 + get_local_id(0)"});
      case 'N':
        return pick({"0", "1", "2", "-1", "1u", "3L"});
      case 'D':
        return pick({"2", "3", "4u", "-2", "w"});
      case 'M':
        return pick({"1", "3", "6", "~3", "5u", "0x55"});
      case 'F':
        return pick({"1.0f", "0.999f", "1.25f", "0.5f", "((float)w / (w + 1))"});
      case 'V':
        return pick({"x", "x", "y", "x + @N", "get_local_id(0)", "x + y"});
      case 'L':
        open_labels_.push_back(fmt::format("label{}", labels_++));
        return open_labels_.back();
      case 'K': {
        const std::string label = open_labels_.back();
        open_labels_.pop_back();
        return label;
      }
      case 'C':
        return condition(ends);
      case 'E':
        return "(" + expression(ends) + ")";
      default:
        return "{ " + statement(ends) + " }";
    }
  }

  std::mt19937& random_;
  std::string start_;
  bool is_plain_ = false;  ///< Its expressions are short, so that more can be proved.
  int labels_ = 0;
  std::vector<std::string> open_labels_;
};

}  // namespace

std::string random_index_body(std::mt19937& random) { return IndexWriter(random).body(); }

}  // namespace tandem::analysis
