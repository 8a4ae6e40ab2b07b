// Plain OpenCL, and CLBlast on it, on one device.
#include "devices.hpp"
#include "workers/peer.hpp"
#ifdef WITH_CLBLAST
// After devices.hpp, which sets the OpenCL version.
#include <clblast.h>
#endif

#include <stdexcept>

// NOLINTBEGIN(bugprone-exception-escape): CLHPP reports a failed release by throwing.
namespace bench {
namespace {

using Buffers = std::array<cl::Buffer, 3>;
using Compute = Call (*)(const cl::CommandQueue&, const Task&, const Buffers&);

Call launch_sample(const cl::CommandQueue& queue, const Task& task, const Buffers& buffers) {
  const auto sample = kernel_of(task);
  if (!sample) return {};
  const cl::Program program(queue.getInfo<CL_QUEUE_CONTEXT>(), std::string(sample->source), true);
  cl::Kernel kernel(program, sample->name);
  cl_uint position = 0;
  for (const Slot slot : every_slot) {
    if (task.counts[slot] > 1) kernel.setArg(position++, buffers[slot]);
  }

  const std::size_t n = task.counts[slot_out];
  if (task.job == "stencil") {
    return with_no_number([=, w = task.width()] {
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, {w, n / w});
    });
  }
  // A prime size would make groups of one item, which costs more than a second launch.
  const std::size_t rest = n > 1 << 16 ? n % 256 : 0;
  return with_no_number([=] {
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, n - rest);
    if (rest != 0) queue.enqueueNDRangeKernel(kernel, n - rest, rest);
  });
}

Prepare on_first_device(Compute compute) {
  const cl::Context context(devices_by_rank().front().handle);
  return [context, queue = cl::CommandQueue(context), compute](Task& task) {
    Buffers buffers;
    for (const Slot slot : every_slot) {
      buffers[slot] = cl::Buffer(context, CL_MEM_READ_WRITE, task.bytes[slot].size());
    }
    const auto upload = [&task, &queue, buffers](Slot slot) {
      const auto& host = task.bytes[slot];
      queue.enqueueWriteBuffer(buffers[slot], CL_FALSE, 0, host.size(), host.data());
    };
    const auto download = [&task, &queue, buffers](Slot slot, std::size_t count) {
      queue.enqueueReadBuffer(buffers[slot], CL_FALSE, 0, count * sizeof(float),
                              task.bytes[slot].data());
    };
    return through({upload, download, [&queue] { queue.finish(); }}, task,
                   compute(queue, task, buffers));
  };
}

}  // namespace

Prepare opencl_worker() { return on_first_device(launch_sample); }

#ifdef WITH_CLBLAST
Prepare clblast_worker() {
  return on_first_device([](const cl::CommandQueue& queue, const Task& task, const Buffers& all) {
    if (task.job != "gemm") return Call{};
    return with_no_number([handle = queue(), all, w = task.width()]() mutable {
      constexpr auto plain = clblast::Transpose::kNo;
      const auto status =
          clblast::Gemm(clblast::Layout::kRowMajor, plain, plain, w, w, w, 1.0F, all[slot_a](), 0,
                        w, all[slot_b](), 0, w, 0.0F, all[slot_out](), 0, w, &handle);
      if (status != clblast::StatusCode::kSuccess) throw std::runtime_error("CLBlast failed.");
    });
  });
}
#endif

}  // namespace bench
// NOLINTEND(bugprone-exception-escape)
