// Four filters on a photograph, from host memory to host memory. A step is one photograph.
#include <algorithm>

#include "harness/cases.hpp"
#include "photo.cl.hpp"

namespace programs::photo {

constexpr float contrast = 0.6f;

struct Input {
  int w;
  int h;
  Bytes pixels = picture(w, h, 4);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::photo);
  tandem::Kernel denoise = program.kernel("denoise");
  tandem::Kernel sharpen = program.kernel("sharpen");
  tandem::Kernel tone = program.kernel("tone");
  tandem::Kernel vignette = program.kernel("vignette");
  Array<std::uint8_t> a{engine, input.pixels.size()};
  Array<std::uint8_t> b{engine, input.pixels.size()};
  Bytes output = Bytes(input.pixels.size());

  void step() override {
    const int w = input.w;
    const int h = input.h;
    const Grid grid{w, h};
    engine.enqueue(denoise, grid, rows(in(input.pixels), w, 1), rows(out(a), w), w, h);
    engine.enqueue(sharpen, grid, rows(in(a), w, 1), rows(out(b), w), w, h);
    engine.enqueue(tone, grid, rows(in(b), w), rows(out(a), w), w, contrast);
    engine.enqueue(vignette, grid, rows(in(a), w), rows(out(output), w), w, h);
    engine.finish();
  }
  void restart() override { std::ranges::fill(output, 0); }
  Result result() override { return output; }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::photo);
  cl::Buffer a = device.buffer<cl_uchar>(input.pixels.size());
  cl::Buffer b = device.buffer<cl_uchar>(input.pixels.size());
  cl::Kernel filters[4] = {kernel_with(program, "denoise", a, b, input.w, input.h),
                           kernel_with(program, "sharpen", b, a, input.w, input.h),
                           kernel_with(program, "tone", a, b, input.w, contrast),
                           kernel_with(program, "vignette", b, a, input.w, input.h)};
  Bytes output = Bytes(input.pixels.size());

  void step() override {
    device.write(a, input.pixels);
    for (const cl::Kernel& filter : filters) {
      device.launch(filter, cl::NDRange(input.w, input.h), tile());
    }
    device.read(a, output);
  }
  void restart() override { std::ranges::fill(output, 0); }
  Result result() override { return output; }
};

}  // namespace programs::photo

programs::Row programs::measure_photo(Machine& machine, Size size) {
  const int side = pick(size, 64, 256, 1024, 4096);
  return compare_program<photo::WithTandem, photo::WithOpenCl>(
      machine, photo::Input{side, side}, {.target = host_to_host(size), .tolerance = 0.01});
}
