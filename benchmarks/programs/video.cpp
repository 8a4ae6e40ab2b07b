// A stream of NV12 frames in host memory becomes RGBA frames there. Each frame depends on the one
// before. A step is a clip of eight frames.
#include <algorithm>
#include <span>

#include "harness/cases.hpp"
#include "video.cl.hpp"

namespace programs::video {

constexpr int frames = 8;

struct Input {
  int w;
  int h;
  std::size_t nv12_bytes = w * h * 3 / 2;
  std::size_t rgba_bytes = w * h * 4;
  Bytes clip = picture(w, h * 3 / 2 * frames, 1);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::video);
  tandem::Kernel decode = program.kernel("decode");
  tandem::Kernel steady = program.kernel("steady");
  tandem::Kernel outline = program.kernel("outline");
  Array<std::uint8_t> nv12{engine, input.nv12_bytes};
  Array<std::uint8_t> rgba{engine, input.rgba_bytes};
  Array<std::uint8_t> history{engine, input.rgba_bytes};
  Array<std::uint8_t> shown{engine, input.rgba_bytes};
  Bytes output = Bytes(frames * input.rgba_bytes);

  void step() override {
    const int w = input.w;
    const int h = input.h;
    const Grid grid{w, h};
    for (int f = 0; f < frames; ++f) {
      engine.enqueue_copy(std::span(&input.clip[f * nv12.size()], nv12.size()), nv12);
      engine.enqueue(decode, grid, in(nv12), rows(out(rgba), w), w, h);
      engine.enqueue(steady, grid, rows(in(rgba), w), rows(inout(history), w), w);
      engine.enqueue(outline, grid, rows(in(history), w, 1), rows(out(shown), w), w, h);
      engine.enqueue_copy(shown, std::span(&output[f * shown.size()], shown.size()));
    }
    engine.finish();
  }
  void restart() override {
    std::ranges::fill(output, 0);
    std::ranges::fill(history.overwrite(), 0);
  }
  Result result() override { return output; }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::video);
  cl::Buffer nv12 = device.buffer<cl_uchar>(input.nv12_bytes);
  cl::Buffer rgba = device.buffer<cl_uchar>(input.rgba_bytes);
  cl::Buffer history = device.buffer<cl_uchar>(input.rgba_bytes);
  cl::Kernel stages[3] = {kernel_with(program, "decode", nv12, rgba, input.w, input.h),
                          kernel_with(program, "steady", rgba, history, input.w),
                          kernel_with(program, "outline", history, rgba, input.w, input.h)};
  Bytes output = Bytes(frames * input.rgba_bytes);

  void step() override {
    for (int f = 0; f < frames; ++f) {
      device.write(nv12, std::span(&input.clip[f * input.nv12_bytes], input.nv12_bytes));
      for (const cl::Kernel& stage : stages) {
        device.launch(stage, cl::NDRange(input.w, input.h), tile());
      }
      device.read(rgba, std::span(&output[f * input.rgba_bytes], input.rgba_bytes), CL_FALSE);
    }
    device.queue.finish();
  }
  void restart() override {
    std::ranges::fill(output, 0);
    device.queue.enqueueFillBuffer(history, cl_uint{0}, 0, input.rgba_bytes);
  }
  Result result() override { return output; }
};

}  // namespace programs::video

programs::Row programs::measure_video(Machine& machine, Size size) {
  const video::Input input{pick(size, 64, 320, 1280, 2560), pick(size, 48, 240, 720, 1440)};
  return compare_program<video::WithTandem, video::WithOpenCl>(machine, input,
                                                               {.target = host_to_host(size)});
}
