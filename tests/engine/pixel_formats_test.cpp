// Pixels as photo and video programs store them: RGB, BGRA, padded rows and 32-bit integers.
#include <cstdint>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

constexpr const char* pixels_source = R"(
#define AT (int2)(get_global_id(0), get_global_id(1))
kernel void shift(read_only image2d_t from, write_only image2d_t to) {
  const uint4 p = read_imageui(from, (int2)(AT.x, max(AT.y - 1, 0)));
  write_imageui(to, AT, (uint4)(p.x + 1, p.y + 2, p.z + 3, p.w));
}
// The analysis does not follow `rotate`, so the devices' whole copies are merged.
kernel void shift_unseen(read_only image2d_t from, write_only image2d_t to) {
  const uint4 p = read_imageui(from, (int2)(AT.x, max(AT.y - 1, 0)));
  write_imageui(to, (int2)(AT.x, rotate(AT.y, 0)), (uint4)(p.x + 1, p.y + 2, p.z + 3, p.w));
}
kernel void widen(read_only image2d_t from, write_only image2d_t to) {
  write_imagef(to, AT, read_imagef(from, AT));
}
kernel void either(read_only image2d_t from, global float* to, int as_integers) {
  *to = as_integers ? read_imageui(from, AT).x : read_imagef(from, AT).x;
}
kernel void brighten(global uchar4* pixels, uchar4 by) { pixels[get_global_id(0)] += by; }
)";

using Picture = std::vector<std::uint8_t>;

Picture speckled(std::size_t count, int seed) {
  return tabulate(count, [=](int i) { return static_cast<std::uint8_t>((i % 9973 * seed) % 241); });
}

/// It ends with the last row's pixels.
std::size_t picture_bytes(const ImageShape& shape) {
  const std::size_t row = shape.width * shape.channels;
  return (shape.height - 1) * std::max(shape.row_pitch, row) + row;
}

/// What `shift` leaves in `to`.
Picture shifted_picture(const Picture& from, Picture to, const ImageShape& shape) {
  const std::size_t pitch = std::max(shape.row_pitch, shape.width * shape.channels);
  const int added[2][4] = {{1, 2, 3, 0}, {3, 2, 1, 0}};
  for (std::size_t y = 0; y < shape.height; ++y) {
    for (std::size_t b = 0; b < shape.width * shape.channels; ++b) {
      to[y * pitch + b] = static_cast<std::uint8_t>(
          from[(y == 0 ? 0 : y - 1) * pitch + b] +
          added[shape.order == ImageShape::Order::bgra ? 1 : 0][b % shape.channels]);
    }
  }
  return to;
}

TANDEM_TEST_ON_BOTH_PATHS(PixelFormats);

TEST_P(PixelFormats, EveryOrderAndPitchGivesTheSamePixelsAndKeepsThePadding) {
  for (const char* name : {"shift", "shift_unseen"}) {
    const Kernel kernel = engine.compile(pixels_source, name);
    for (const unsigned channels : {3U, 4U}) {
      for (const ImageShape::Order order : {ImageShape::Order::rgba, ImageShape::Order::bgra}) {
        for (const std::size_t pitch : {0U, 37 * channels + 1, 1000U}) {
          SCOPED_TRACE(testing::Message() << name << " " << channels << " " << pitch);
          const ImageShape shape{
              .width = 37, .height = 64, .channels = channels, .order = order, .row_pitch = pitch};
          const Picture from = speckled(picture_bytes(shape), 7);
          Picture to = speckled(picture_bytes(shape) + pitch, 11);
          const Picture expected = shifted_picture(from, to, shape);

          const Report report =
              engine.run(kernel, halves, Grid{37, 64}, in(from).image(shape), out(to).image(shape));

          EXPECT_TRUE(same(to, expected));
          EXPECT_EQ(devices_used(report), 2U);
        }
      }
    }
  }
}

TEST_P(PixelFormats, EachDeviceGetsOnlyItsRowsOfAFrameLargerThanAStagingSlot) {
  const ImageShape shape{.width = 1001, .height = 1200, .channels = 3, .row_pitch = 3004};
  const Kernel shift = engine.compile(pixels_source, "shift");
  const Picture from = speckled(picture_bytes(shape), 7);
  for (const bool declared : {false, true}) {
    Picture to = speckled(picture_bytes(shape), 11);
    const Picture expected = shifted_picture(from, to, shape);
    const Memory source = in(from).image(shape);
    const Memory target = out(to).image(shape);

    const Report report = engine.run(shift, halves, Grid{1001, 1200},
                                     declared ? source.per_row(1001).halo(1) : source,
                                     declared ? target.per_row(1001) : target);

    EXPECT_TRUE(same(to, expected));
    EXPECT_LE(bytes_in(report), (declared ? 2.1 : 1.1) * static_cast<double>(from.size()));
    EXPECT_EQ(bytes_out(report), to.size());
  }
}

TEST_P(PixelFormats, QueuedFramesInRangesAndArraysKeepWhatADeviceWroteBetweenTheirRows) {
  const ImageShape shape{
      .width = 30, .height = 64, .channels = 3, .order = ImageShape::Order::bgra, .row_pitch = 128};
  const Program program = engine.build(pixels_source);
  const Picture from = speckled(128UL * 64, 7);
  Array<std::uint8_t> array(engine, from.size());
  Picture expected(from.size());
  for (int frame = 0; frame < 12; ++frame) {
    Picture to = speckled(from.size(), frame);
    for (std::uint8_t& byte : expected) ++byte;
    expected = shifted_picture(from, expected, shape);
    const Picture expected_to = shifted_picture(from, to, shape);

    engine.enqueue(program.kernel("brighten"), halves, Grid{from.size() / 4}, inout(array),
                   0x01010101);
    for (const Memory& target : {out(array), out(to)}) {
      engine.enqueue(program.kernel("shift"), halves, Grid{30, 64}, in(from).image(shape),
                     target.image(shape));
    }
    engine.finish();

    ASSERT_TRUE(same(to, expected_to));
  }
  EXPECT_TRUE(same(array.read(), expected));
}

TEST_P(PixelFormats, AKernelSeesRedFirstAndAnAlphaOfOneWhereThereIsNone) {
  const auto seen = [&](const auto& pixel, ImageShape shape) {
    shape.width = shape.height = 1;
    std::vector<float> result(4);
    engine.run(engine.compile(pixels_source, "widen"), Grid{1, 1}, in(pixel).image(shape),
               out(result).image({.width = 1, .height = 1, .channels = 4}));
    return result;
  };
  const auto near = [](float r, float g, float b, float a) {
    return testing::Pointwise(testing::FloatNear(1e-4F), std::vector{r, g, b, a});
  };

  EXPECT_THAT(seen(Picture{255, 51, 0}, {.channels = 3}), near(1, 0.2F, 0, 1));
  EXPECT_THAT(seen(std::vector<std::int8_t>{127, 0, -127}, {.channels = 3}), near(1, 0, -1, 1));
  EXPECT_THAT(seen(std::vector<std::uint16_t>{65535, 0, 0},
                   {.channels = 3, .order = ImageShape::Order::bgra}),
              near(0, 0, 1, 1));
  EXPECT_THAT(seen(std::vector{0.5F, 2.0F, 3.0F}, {.channels = 3}), near(0.5F, 2, 3, 1));
  EXPECT_THAT(seen(std::vector{0x66FF3300U},
                   {.channels = 4, .order = ImageShape::Order::bgra, .packed = true}),
              near(1, 0.2F, 0, 0.4F));
}

TEST_P(PixelFormats, BytesThatAKernelTakesAsFloatsAreNormalizedInEveryLaunch) {
  const Kernel widen = engine.compile(pixels_source, "widen");
  const ImageShape shape{.width = 16, .height = 16, .channels = 4};
  Array<std::uint8_t> resident(engine, 1024);

  for (int frame = 1; frame < 8; ++frame) {
    const Picture from = speckled(1024, frame);
    Picture to(1024);
    engine.enqueue(widen, Grid{16, 16}, in(from).image(shape), out(resident).image(shape));
    engine.run(widen, Grid{16, 16}, in(resident).image(shape), out(to).image(shape));

    EXPECT_TRUE(same(to, from));
  }
}

TEST_P(PixelFormats, AKernelThatTakesPixelsInTwoWaysGetsThemAsTheShapeSays) {
  const auto seen = [&](ImageShape::Values values) {
    const Picture pixel(4, 51);
    std::vector<float> result(1);
    engine.run(engine.compile(pixels_source, "either"), Grid{1, 1},
               in(pixel).image({.width = 1, .height = 1, .channels = 4, .values = values}),
               out(result), int{values == ImageShape::Values::natural});
    return result[0];
  };

  EXPECT_EQ(seen(ImageShape::Values::natural), 51);
  EXPECT_NEAR(seen(ImageShape::Values::normalized), 0.2F, 1e-4F);
}

TEST_P(PixelFormats, TheAdviceNamesAResultThatWasPassedAsAnInput) {
  const ImageShape shape{.width = 4, .height = 4, .channels = 4};
  const Picture from(64);
  const Picture to(64);

  const Report report = engine.run(engine.compile(pixels_source, "shift"), Grid{4, 4},
                                   in(from).image(shape), in(to).image(shape));

  EXPECT_THAT(report.advice, HasSubstr("wrote to 'to' was discarded"));
}

TEST_P(PixelFormats, AnIntegerOf32BitsPassesForAUchar4) {
  std::vector<int> colours(1000, 0x10203040);

  engine.run(engine.compile(pixels_source, "brighten"), halves, Grid{1000}, inout(colours),
             static_cast<int>(0xF10000C1U));

  EXPECT_THAT(colours, Each(0x01203001));
}

TEST_P(PixelFormats, AShapeThatDoesNotSuitItsArrayIsRefusedWithTheRemedy) {
  const auto refusal = [&](auto colours, ImageShape shape, const char* kernel = "shift") {
    shape.width = shape.height = 4;
    Picture to(64);
    try {
      engine.run(engine.compile(pixels_source, kernel), Grid{4, 4}, in(colours).image(shape),
                 out(to).image({.width = 4, .height = 4, .channels = 4}));
    } catch (const ArgumentError& error) {
      return std::string(error.what());
    }
    return std::string();
  };

  EXPECT_THAT(refusal(std::vector<int>(16), {.channels = 4}), HasSubstr("set 'packed'"));
  EXPECT_THAT(refusal(Picture(64), {.channels = 4, .packed = true}), HasSubstr("32-bit integers"));
  EXPECT_THAT(refusal(Picture(64), {.channels = 3}), HasSubstr("give a row pitch"));
  EXPECT_THAT(refusal(Picture(64), {.channels = 3, .row_pitch = 4}), HasSubstr("pitch in bytes"));
  EXPECT_THAT(refusal(Picture(59), {.channels = 3, .row_pitch = 16}), HasSubstr("takes 60 bytes"));
  EXPECT_THAT(refusal(Picture(64), {.channels = 3, .row_pitch = SIZE_MAX}), HasSubstr("holds 64"));
  EXPECT_THAT(refusal(Picture(16), {.order = ImageShape::Order::bgra}),
              HasSubstr("3 or 4 channels"));
  EXPECT_THAT(refusal(std::vector<float>(16), {}), HasSubstr("use read_imagef"));
  EXPECT_THAT(refusal(Picture(16), {.values = ImageShape::Values::normalized}),
              HasSubstr("Pass plain integers"));
  EXPECT_THAT(refusal(std::vector<int>(16), {}, "widen"), HasSubstr("they are 32-bit integers"));
}

}  // namespace
}  // namespace tandem::test
