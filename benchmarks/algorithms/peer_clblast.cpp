#include "peer.hpp"
#include "platform/opencl.hpp"
// After platform/opencl.hpp, which sets the OpenCL version.
#include <clblast.h>

#include <stdexcept>

namespace bench {

Peer clblast_gemm(cl_device_id device, bool resident, std::size_t side, std::span<const float> a,
                  std::span<const float> b, std::span<float> c) {
  const cl::Context context(cl::Device(device, /*retainObject=*/true));
  const cl::CommandQueue queue(context);
  const cl::Buffer a_there(context, CL_MEM_READ_WRITE, a.size_bytes());
  const cl::Buffer b_there(context, CL_MEM_READ_WRITE, b.size_bytes());
  const cl::Buffer c_there(context, CL_MEM_READ_WRITE, c.size_bytes());
  const auto upload = [=] {
    queue.enqueueWriteBuffer(a_there, CL_TRUE, 0, a.size_bytes(), a.data());
    queue.enqueueWriteBuffer(b_there, CL_TRUE, 0, b.size_bytes(), b.data());
  };
  const auto work = [=] {
    cl_command_queue handle = queue();
    const auto status = clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo,
                                      clblast::Transpose::kNo, side, side, side, 1.0F, a_there(), 0,
                                      side, b_there(), 0, side, 0.0F, c_there(), 0, side, &handle);
    if (status != clblast::StatusCode::kSuccess) throw std::runtime_error("CLBlast failed.");
    queue.finish();
  };
  const auto download = [=] {
    queue.enqueueReadBuffer(c_there, CL_TRUE, 0, c.size_bytes(), c.data());
  };
  // NOLINTNEXTLINE(bugprone-exception-escape): CLHPP reports a failed release by throwing.
  if (!resident) return {.run = [=] { upload(), work(), download(); }};
  upload();
  return {.run = work, .fetch = download};
}

}  // namespace bench
