// An editor's preview, on `image2d_t`. The picture stays on the device. A step rotates it a little
// further, blurs it each way, and reads back a smaller copy.
#include <algorithm>
#include <cmath>

#include "harness/cases.hpp"
#include "images.cl.hpp"

namespace programs::images {

constexpr float radians_per_step = 0.1f;

struct Input {
  std::size_t side;
  std::size_t preview_side;
  float factor = 1.0f * side / preview_side;
  Bytes pixels = picture(side, side, 4);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::images);
  tandem::Kernel turn = program.kernel("turn");
  tandem::Kernel blur = program.kernel("blur");
  tandem::Kernel shrink = program.kernel("shrink");
  Array<std::uint8_t> original{engine, input.pixels};
  Array<std::uint8_t> a{engine, input.pixels.size()};
  Array<std::uint8_t> b{engine, input.pixels.size()};
  Bytes preview = Bytes(4 * input.preview_side * input.preview_side);
  float angle = 0;

  static tandem::ImageShape square(std::size_t side) {
    return {.width = side,
            .height = side,
            .channels = 4,
            .values = tandem::ImageShape::Values::normalized};
  }

  void step() override {
    const tandem::Sampler linear{.filter = tandem::Sampler::Filter::linear};
    const tandem::ImageShape full = square(input.side);
    const Grid grid{input.side, input.side};
    angle += radians_per_step;
    const std::size_t side = input.side;
    const std::size_t small = input.preview_side;
    const auto whole_rows = [&](const Memory& array, int halo = 0) {
      return rows(array.image(full), side, halo);
    };
    engine.enqueue(turn, grid, in(original).image(full), whole_rows(out(a)), linear,
                   std::cos(angle), std::sin(angle));
    engine.enqueue(blur, grid, whole_rows(in(a), 1), whole_rows(out(b)), linear, 1.0f, 0.0f);
    engine.enqueue(blur, grid, whole_rows(in(b), 2), whole_rows(out(a)), linear, 0.0f, 1.0f);
    engine.enqueue(shrink, Grid{small, small}, rows(in(a).image(full), side * side / small, 1),
                   rows(out(preview).image(square(small)), small), linear, input.factor);
    engine.finish();
  }
  void restart() override {
    angle = 0;
    std::ranges::fill(preview, 0);
  }
  Result result() override { return preview; }
};

struct WithOpenCl : OpenClVersion<Input> {
  WithOpenCl(const OpenCl& on, const Input& given) : OpenClVersion(on, given) {
    device.queue.enqueueWriteImage(original, CL_FALSE, {}, {input.side, input.side, 1}, 0, 0,
                                   input.pixels.data());
  }

  cl::Program program = device.build(tandem::cl_source::images);
  cl::Sampler linear{device.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR};
  cl::Image2D original = square(input.side);
  cl::Image2D a = square(input.side);
  cl::Image2D b = square(input.side);
  cl::Image2D shrunk = square(input.preview_side);
  cl::Kernel turn = kernel_with(program, "turn", original, a, linear);
  cl::Kernel blur_across = kernel_with(program, "blur", a, b, linear, 1.0f, 0.0f);
  cl::Kernel blur_down = kernel_with(program, "blur", b, a, linear, 0.0f, 1.0f);
  cl::Kernel shrink = kernel_with(program, "shrink", a, shrunk, linear, input.factor);
  Bytes preview = Bytes(4 * input.preview_side * input.preview_side);
  float angle = 0;

  [[nodiscard]] cl::Image2D square(std::size_t side) const {
    return {device.context, CL_MEM_READ_WRITE, {CL_RGBA, CL_UNORM_INT8}, side, side};
  }

  void step() override {
    const cl::NDRange grid(input.side, input.side);
    angle += radians_per_step;
    turn.setArg(3, std::cos(angle));
    turn.setArg(4, std::sin(angle));
    device.launch(turn, grid, tile());
    device.launch(blur_across, grid, tile());
    device.launch(blur_down, grid, tile());
    device.launch(shrink, {input.preview_side, input.preview_side}, tile());
    device.queue.enqueueReadImage(shrunk, CL_TRUE, {}, {input.preview_side, input.preview_side, 1},
                                  0, 0, preview.data());
  }
  void restart() override {
    angle = 0;
    std::ranges::fill(preview, 0);
  }
  Result result() override { return preview; }
};

}  // namespace programs::images

programs::Row programs::measure_images(Machine& machine, Size size) {
  const images::Input input{
      .side = static_cast<std::size_t>(pick(size, 64, 256, 512, 4096)),
      .preview_side = static_cast<std::size_t>(pick(size, 32, 128, 128, 512))};
  // GPUs filter with weights of few bits, and each of the four passes rounds to a byte.
  return compare_program<images::WithTandem, images::WithOpenCl>(machine, input,
                                                                 {.tolerance = 0.02});
}
