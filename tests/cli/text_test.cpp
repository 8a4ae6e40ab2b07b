#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "cli/json.hpp"
#include "cli/numbers.hpp"
#include "cli/reach.hpp"
#include "refusal.hpp"

namespace tandem::cli {
namespace {

template <class T>
T parsed(std::string_view text, Scalar scalar) {
  const std::string bytes = parse_number(text, scalar);
  EXPECT_EQ(bytes.size(), sizeof(T));
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

auto parsing(const char* text, Scalar scalar) {
  return [=] { return parse_number(text, scalar); };
}

Reach reach_from(std::string_view text) {
  const Parameter parameters[] = {{"hits"}, {"Count"}};
  return parse_reach(text, parameters);
}

TEST(Numbers, ReachBothEndsOfTheirTypeAndNoFurther) {
  EXPECT_EQ(parsed<std::int8_t>("-128", Scalar::i8), -128);
  EXPECT_EQ(parsed<std::uint16_t>("0xFFFF", Scalar::u16), 65535);
  EXPECT_EQ(parsed<std::int64_t>("-9223372036854775808", Scalar::i64), INT64_MIN);
  EXPECT_EQ(parsed<std::uint64_t>("+18446744073709551615", Scalar::u64), UINT64_MAX);
  EXPECT_THAT(parsing("-129", Scalar::i8), Refuses("from -128 to 127"));
  EXPECT_THAT(parsing("2147483648", Scalar::i32), Refuses("does not fit in int"));
  EXPECT_THAT(parsing("-1", Scalar::u32), Refuses("does not fit in uint"));
  EXPECT_THAT(parsing("18446744073709551616", Scalar::u64), Refuses("does not fit in ulong"));
  EXPECT_THAT(parsing("16777217", Scalar::f32), Refuses("would make it 16777216"));
  EXPECT_THAT(parsing("-9007199254740993", Scalar::f64), Refuses("it -9007199254740992"));
  EXPECT_THAT(parsing("2049", Scalar::f16), Refuses("would make it 2048"));
  EXPECT_EQ(parse_number("16777217.0", Scalar::f32), parse_number("016777216", Scalar::f32));
  EXPECT_THAT(parsing("1e39", Scalar::f32), Refuses("does not fit in float"));
  EXPECT_THAT(parsing("65520", Scalar::f16), Refuses("does not fit in half"));
  EXPECT_THAT(parsing("1e-9", Scalar::f16), Refuses("does not fit in half"));
}

TEST(Numbers, AreNeverReadInPart) {
  for (const char* text : {"", "1.5", "12abc", "--1", "0x", "1 2"}) {
    EXPECT_THAT(parsing(text, Scalar::i32), Refuses("not a whole number")) << text;
  }
  for (const char* text : {"", "1.5.2", "+-1", "1e", "f"}) {
    EXPECT_THAT(parsing(text, Scalar::f32), Refuses("not a number")) << text;
  }
}

TEST(Numbers, MayBeWrittenAsInAKernel) {
  EXPECT_EQ(parsed<float>("0.1f", Scalar::f32), 0.1F);
  EXPECT_EQ(parsed<double>("-.5e-3", Scalar::f64), -.5e-3);
  EXPECT_EQ(parsed<float>("-inf", Scalar::f32), -INFINITY);
}

TEST(Numbers, NameEveryFiniteHalfAndRoundTiesToEven) {
  const auto value = [](int bits) {
    return bits < 1024 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, bits / 1024 - 25);
  };
  const auto half = [](double x) {
    return parsed<std::uint16_t>(fmt::format("{:#}", x), Scalar::f16);
  };
  for (int bits = 1; bits < 0x7C00; ++bits) {
    ASSERT_EQ(half(-value(bits)), 0x8000 | bits);
    if (bits == 0x7BFF) break;
    ASSERT_EQ(half((value(bits) + value(bits + 1)) / 2), bits + bits % 2);
  }
}

TEST(ReachText, GivesEachPartToItsField) {
  const Reach reach = reach_from("Row:640+2/3x307200");

  EXPECT_EQ(reach.kind, Reach::Kind::row);
  EXPECT_EQ(reach.step, 640);
  EXPECT_EQ(reach.halo, 2);
  EXPECT_EQ(reach.planes, 3);
  EXPECT_EQ(reach.plane_stride, 307200);
}

TEST(ReachText, KnowsEveryForm) {
  EXPECT_EQ(reach_from("item").step, 1);
  EXPECT_EQ(reach_from("item/2x8+1").halo, 1);
  EXPECT_EQ(reach_from("group:4").kind, Reach::Kind::group);
  EXPECT_EQ(reach_from("none").kind, Reach::Kind::anything);
  EXPECT_EQ(reach_from("append:Count").counter_index, 1);
  EXPECT_EQ(reach_from("append:Count:3").step, 3);
  EXPECT_EQ(reach_from("min").reduction, Reduction::min);
  EXPECT_EQ(reach_from("max").reduction, Reduction::max);
  EXPECT_EQ(reach_from("or").reduction, Reduction::bit_or);
  EXPECT_EQ(reach_from("and").reduction, Reduction::bit_and);
}

TEST(ReachText, RefusesAnythingElse) {
  for (const char* text : {"", "row", "items", "item:1:2", "sum+1", "item+1+2", "item/3"}) {
    EXPECT_THAT([&] { reach_from(text); }, Refuses("is not a reach")) << text;
  }
  EXPECT_THAT([] { reach_from("item:-1"); }, Refuses("does not fit"));
  EXPECT_THAT([] { reach_from("append:count"); }, Refuses("unknown parameter 'count'"));
}

TEST(Json, SurvivesNamesThatAreNotUtf8) {
  const Device devices[] = {{.name = "Radeon\xAE \"X\"\n"}};

  EXPECT_THAT(to_json(devices), testing::HasSubstr("\"Radeon\xEF\xBF\xBD \\\"X\\\"\\n\""));
}

}  // namespace
}  // namespace tandem::cli
