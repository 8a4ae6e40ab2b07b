// The ray tracer as an ordinary OpenCL program for one device. It neither includes nor links
// Tandem: `tandem exec -- plain_opencl` is what spreads it over all devices.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <fmt/format.h>

#include <CL/opencl.hpp>
#include <vector>

#include "ray_scene.hpp"
#include "raytracer.cl.hpp"
#include "sample.hpp"

/// The first GPU, or else the first device.
static cl::Device choose_device() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl_device_type type :
       {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (const cl::Platform& platform : platforms) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platform(), type, 1, &device, nullptr) == CL_SUCCESS)
        return cl::Device(device);
    }
  }
  throw std::runtime_error("There is no OpenCL device. Run `tandem doctor` to learn why.");
}

static void plain_opencl(std::size_t side) {
  sample::check_side(side);
  const cl::Device device = choose_device();
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  const cl::Program program(context, std::string(tandem::cl_source::raytracer), /*build=*/true);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, int, int, int> trace(program, "trace");
  cl::KernelFunctor<cl::Buffer, cl::Buffer, int> develop(program, "develop");

  std::vector<float> scene = sample::make_spheres();
  std::vector<cl_uchar> pixels(4 * side * side);
  const cl::Buffer spheres(context, CL_MEM_COPY_HOST_PTR, scene.size() * sizeof(float),
                           scene.data());
  const cl::Buffer light(context, CL_MEM_READ_WRITE, pixels.size() * sizeof(float));
  const cl::Buffer developed(context, CL_MEM_WRITE_ONLY, pixels.size());
  const cl::EnqueueArgs grid(queue, cl::NDRange(side, side));
  int frame = 0;
  const auto render = [&] {
    trace(grid, spheres, light, scene.size() / 4, side, frame++);
    develop(grid, light, developed, side);
    queue.enqueueReadBuffer(developed, CL_TRUE, 0, pixels.size(), pixels.data());
  };

  std::vector<double> times;
  sample::time_frames(12, 0.5, times, render);  // The first frames are slower.
  times.clear();
  sample::time_frames(6, 0.75, times, render);
  fmt::print("{:10.2f} ms for a frame on {}\n", 1000 * sample::median(times),
             device.getInfo<CL_DEVICE_NAME>());
  // Every frame adds 1 to a pixel's fourth channel.
  std::vector<float> sums(pixels.size());
  queue.enqueueReadBuffer(light, CL_TRUE, 0, sums.size() * sizeof(float), sums.data());
  for (std::size_t i = 3; i < sums.size(); i += 4) {
    if (sums[i] != frame) throw std::runtime_error("A pixel did not get one path in each frame.");
  }
}

int main(int argc, char** argv) { return sample::start(argc, argv, "SIDE", 1024, plain_opencl); }
