#pragma once
// A kernel to show that a device, context and program really work.
#include "platform/program.hpp"

namespace tandem::platform {

inline constexpr const char* increment_source =
    "__kernel void increment(__global uchar* bytes) { bytes[get_global_id(0)] += STEP; }";

inline void run_increment(const Device& device, const Context& context, const cl::Program& program,
                          const cl::Buffer& bytes) {
  const cl::CommandQueue queue(context.handle, device.handle);
  cl::Kernel kernel(program, "increment");
  kernel.setArg(0, bytes);
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, {1}, {1});
  queue.finish();
}

/// What the program makes of the number 40.
inline int incremented(const Device& device, const Context& context, const cl::Program& program) {
  cl_uchar value = 40;
  const cl::Buffer buffer(context.handle, CL_MEM_COPY_HOST_PTR, sizeof value, &value);
  run_increment(device, context, program, buffer);
  cl::CommandQueue(context.handle, device.handle).enqueueReadBuffer(buffer, CL_TRUE, 0, 1, &value);
  return value;
}

}  // namespace tandem::platform
