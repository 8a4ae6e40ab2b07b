// Finds a palette of 16 colours for a resident picture. The host moves the centroids after each
// iteration. A step is one call, of ten iterations.
#include <array>

#include "harness/cases.hpp"
#include "kmeans.cl.hpp"

namespace programs::kmeans {

constexpr int iterations = 10;
constexpr int clusters = 16;
constexpr int group = 256;
constexpr int per_item = 16;

using Totals = std::array<std::uint32_t, 4 * clusters>;

struct Input {
  int side;
  std::size_t count = side * side;
  Bytes pixels = picture(side, side, 4);

  [[nodiscard]] Floats first_centroids() const {
    Floats centroids(4 * clusters);
    for (int i = 0; i < 4 * clusters; ++i) centroids[i] = pixels[i / 4 * 4 * 251 + i % 4];
    return centroids;
  }
};

void move_centroids(Floats& centroids, const Totals& totals) {
  for (int i = 0; i < 4 * clusters; ++i) {
    if (const double members = totals[i / 4 * 4 + 3]) centroids[i] = totals[i] / members;
  }
}

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::kmeans);
  tandem::Kernel assign = program.kernel("assign");
  tandem::Kernel tally = program.kernel("tally");
  Array<std::uint8_t> pixels{engine, input.pixels};
  Array<std::uint8_t> labels{engine, input.count};
  Floats centroids;

  void step() override {
    const auto blocks = [](const Memory& array) { return array.per_group(per_item * group); };
    const auto summed = [](const Memory& array) { return array.reduced(tandem::Reduction::sum); };
    centroids = input.first_centroids();
    for (int i = 0; i < iterations; ++i) {
      Totals totals{};
      engine.enqueue(assign, Grid{input.count}, items(in(pixels)), in(centroids),
                     items(out(labels)));
      engine.enqueue(tally, Grid{input.count / per_item}.local(group), with(in(pixels), blocks),
                     with(in(labels), blocks), with(inout(totals), summed));
      engine.finish();
      move_centroids(centroids, totals);
    }
  }
  void restart() override { centroids.clear(); }
  Result result() override { return centroids; }
};

struct WithOpenCl : OpenClVersion<Input> {
  WithOpenCl(const OpenCl& on, const Input& given) : OpenClVersion(on, given) {
    device.write(pixels, input.pixels);
  }

  cl::Program program = device.build(tandem::cl_source::kmeans);
  cl::Buffer pixels = device.buffer<cl_uchar4>(input.count);
  cl::Buffer labels = device.buffer<cl_uchar>(input.count);
  cl::Buffer palette = device.buffer<cl_float4>(clusters);
  cl::Buffer sums = device.buffer<Totals>(1);
  cl::Kernel assign = kernel_with(program, "assign", pixels, palette, labels);
  cl::Kernel tally = kernel_with(program, "tally", pixels, labels, sums);
  Floats centroids;

  void step() override {
    centroids = input.first_centroids();
    for (int i = 0; i < iterations; ++i) {
      Totals totals{};
      device.write(palette, centroids);
      device.queue.enqueueFillBuffer(sums, cl_uint{0}, 0, sizeof totals);
      device.launch(assign, input.count, group);
      device.launch(tally, input.count / per_item, group);
      device.read(sums, totals);
      move_centroids(centroids, totals);
    }
  }
  void restart() override { centroids.clear(); }
  Result result() override { return centroids; }
};

}  // namespace programs::kmeans

programs::Row programs::measure_kmeans(Machine& machine, Size size) {
  // Rounding decides the cluster of a colour that lies between two centroids.
  return compare_program<kmeans::WithTandem, kmeans::WithOpenCl>(
      machine, kmeans::Input{pick(size, 64, 256, 1024, 4096)},
      {.tolerance = 2e-3, .is_compute_bound = true});
}
