// The rows of an image that a piece reads and writes, under every kind of sampler.
#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

constexpr const char* sampling_source = R"(
kernel void resample(read_only image2d_t from, sampler_t sampler, float2 scale, float2 shift,
                     write_only image2d_t to) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(to, at, read_imagef(from, sampler, convert_float2(at) * scale + shift));
}
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void flipped_blur(read_only image2d_t from, write_only image2d_t to) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= get_image_dim(to))) return;
  float4 sum = 0;
  for (int k = -1; k <= 1; ++k) sum += read_imagef(from, edge, at + (int2)(0, k));
  write_imagef(to, (int2)(at.x, get_image_height(to) - 1 - at.y), sum);
}
)";

class InferredImages : public testing::Test {
 protected:
  static constexpr std::size_t columns = 16;
  static constexpr std::size_t rows = 250;
  static constexpr ImageShape shape{.width = columns, .height = rows, .channels = 4};
  static constexpr double bytes = columns * rows * 4 * sizeof(float);

  Engine& engine = Engines::on(Path::staged);
  const RunOptions halves{.split = {1, 1}};
  /// Each pixel is 1 more than its row.
  const std::vector<float> picture = tabulate(4 * columns * rows, [](std::size_t i) {
    const std::size_t row = i / (4 * columns);
    return static_cast<float>(row + 1);
  });
  std::vector<float> result = std::vector<float>(picture.size());
};

TEST_F(InferredImages, EachDeviceGetsItsRowsAndAFilledImageIsNotUploaded) {
  const Report report =
      engine.run(engine.compile(sampling_source, "flipped_blur"), halves,
                 Grid{16, 256}.local(16, 4), in(picture).image(shape), out(result).image(shape));

  EXPECT_TRUE(same(result, tabulate(result.size(), [](std::size_t i) {
                     const std::size_t row = rows - i / (4 * columns);
                     return static_cast<float>(std::max<std::size_t>(row - 1, 1) + row +
                                               std::min(row + 1, rows));
                   })));
  EXPECT_LE(bytes_in(report), 1.1 * bytes);
  EXPECT_EQ(bytes_out(report), bytes);
}

TEST_F(InferredImages, APieceThatLiesWhollyOutsideItsImagesStillRuns) {
  const Kernel blur = engine.compile(sampling_source, "flipped_blur");
  const Grid too_tall{columns, 4 * rows};
  std::vector<float> expected = result;
  engine.run(blur, halves, Grid{columns, rows}, in(picture).image(shape),
             out(expected).image(shape));
  const Array<float> from(engine, picture);
  Array<float> to(engine, picture.size());

  // The later launches repeat a plan.
  for (int launch = 0; launch < 12; ++launch) {
    std::ranges::fill(result, 0.0F);
    engine.run(blur, halves, too_tall, in(picture).image(shape), out(result).image(shape));
    ASSERT_TRUE(same(result, expected));
    engine.enqueue(blur, halves, too_tall, in(from).image(shape), out(to).image(shape));
  }
  engine.enqueue_copy(to, result);
  engine.finish();

  EXPECT_TRUE(same(result, expected));
  engine.run(blur, Grid{columns, rows}.offset(0, rows), in(picture).image(shape),
             out(result).image(shape));
  EXPECT_TRUE(same(result, expected));
}

TEST_F(InferredImages, EverySamplerReadsOnlyRowsOfItsReach) {
  using Edge = Sampler::Edge;
  const Kernel resample = engine.compile(sampling_source, "resample");
  // Devices round coordinates and weights differently, so each does the same rows in both engines.
  EngineOptions options = options_for(Path::staged);
  options.infer_reaches = false;
  Engine plain(options);
  const Kernel plain_resample = plain.compile(sampling_source, "resample");
  std::vector<float> expected = result;
  for (const Edge edge : {Edge::clamp_to_edge, Edge::clamp, Edge::repeat, Edge::mirrored_repeat}) {
    for (const Sampler::Filter filter : {Sampler::Filter::nearest, Sampler::Filter::linear}) {
      for (const auto& [scale, shift] :
           {std::pair{1.0F, 0.0F}, {1.0F, 30.25F}, {0.7F, -20.5F}, {-1.0F, 200.0F}}) {
        const Sampler sampler{edge != Edge::clamp, edge, filter};
        const float unit = sampler.normalized_coordinates ? 1.0F / rows : 1.0F;
        const std::array scales{0.0F, scale * unit};
        const std::array shifts{0.5F, shift * unit};
        plain.run(plain_resample, halves, Grid{columns, rows}, in(picture).image(shape), sampler,
                  scales, shifts, out(expected).image(shape));

        const Report report =
            engine.run(resample, halves, Grid{columns, rows}, in(picture).image(shape), sampler,
                       scales, shifts, out(result).image(shape));

        SCOPED_TRACE(testing::Message() << static_cast<int>(edge) << " " << static_cast<int>(filter)
                                        << " " << scale << " " << shift);
        EXPECT_TRUE(same(result, expected));
        EXPECT_LE(bytes_in(report), 1.3 * bytes);
      }
    }
  }
}

}  // namespace
}  // namespace tandem::test
