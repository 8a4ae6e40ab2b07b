#include <cstring>
#include <memory>

#include "peers.hpp"

namespace bench {
namespace {

/// A job's arrays, each with a buffer on one device.
struct DeviceArrays {
  struct Pair {
    tandem::Memory host;
    cl::Buffer buffer;
    cl_uint position;
  };

  DeviceArrays(const Job& job, const cl::Device& device) : context(device), queue(context, device) {
    for (cl_uint i = 0; i < job.arguments.size(); ++i) {
      if (const auto* host = std::get_if<tandem::Memory>(&job.arguments[i])) {
        auto& pairs = host->direction == tandem::Direction::in ? inputs : outputs;
        pairs.push_back({*host, cl::Buffer(context, CL_MEM_READ_WRITE, host->bytes), i});
      }
    }
  }

  void start_upload() const {
    for (const Pair& pair : inputs) {
      queue.enqueueWriteBuffer(pair.buffer, CL_FALSE, 0, pair.host.bytes, pair.host.data);
    }
  }

  void download(const cl::CommandQueue& on) const {
    for (const Pair& pair : outputs) {
      on.enqueueReadBuffer(pair.buffer, CL_TRUE, 0, pair.host.bytes, pair.host.data);
    }
  }

  cl::Context context;
  cl::CommandQueue queue;
  std::vector<Pair> inputs;
  std::vector<Pair> outputs;
};

/// For one-dimensional jobs whose arguments are all arrays->
struct PlainLaunch : DeviceArrays {
  PlainLaunch(const Job& job, const cl::Device& device)
      : DeviceArrays(job, device), items(job.items()) {
    const cl::Program program(context, std::string(job.source));
    program.build(job.options.c_str());
    kernel = cl::Kernel(program, job.kernel.c_str());
    for (const Pair& pair : inputs) kernel.setArg(pair.position, pair.buffer);
    for (const Pair& pair : outputs) kernel.setArg(pair.position, pair.buffer);
  }

  void start_kernel() const { queue.enqueueNDRangeKernel(kernel, cl::NullRange, items); }

  cl::NDRange items;
  cl::Kernel kernel;
};

/// With the host's side moved to memory that the driver allocated.
struct PinnedArrays : DeviceArrays {
  PinnedArrays(const Job& job, const cl::Device& device)
      : DeviceArrays(job, device), second_queue(context, device) {
    for (Pair& pair : inputs) pin(pair.host);
    for (Pair& pair : outputs) pin(pair.host);
  }

  PinnedArrays(const PinnedArrays&) = delete;
  PinnedArrays& operator=(const PinnedArrays&) = delete;

  ~PinnedArrays() {
    for (const Pair& pair : pinned) {
      clEnqueueUnmapMemObject(queue(), pair.buffer(), pair.host.data, 0, nullptr, nullptr);
    }
    clFinish(queue());
  }

  void pin(tandem::Memory& host) {
    const cl::Buffer buffer(context, CL_MEM_ALLOC_HOST_PTR, host.bytes);
    void* const data = queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE, 0, host.bytes);
    host.data = static_cast<std::byte*>(std::memcpy(data, host.data, host.bytes));
    pinned.push_back({host, buffer});
  }

  cl::CommandQueue second_queue;
  std::vector<Pair> pinned;
};

}  // namespace

Contender plain_opencl(const Job& job, const cl::Device& device) {
  return contender("opencl", job, [launch = PlainLaunch(job, device)] {
    launch.start_upload();
    launch.start_kernel();
    launch.download(launch.queue);
    return tandem::Report{};
  });
}

Contender raw_launch(const Job& job, const cl::Device& device) {
  const PlainLaunch launch(job, device);
  launch.start_upload();
  const auto call = [launch] {
    launch.start_kernel();
    launch.queue.finish();
    return tandem::Report{};
  };
  const auto call_and_fetch = [launch, call] {
    call();
    launch.download(launch.queue);
    return tandem::Report{};
  };
  return {"raw_launch", call, contender("", job, call_and_fetch).call_and_check};
}

Contender pinned_link(const Job& job, const cl::Device& device) {
  const auto arrays = std::make_shared<PinnedArrays>(job, device);
  const auto call = [arrays] {
    arrays->start_upload();
    arrays->queue.flush();
    arrays->download(arrays->second_queue);
    arrays->queue.finish();
    return tandem::Report{};
  };
  // A buffer that was never written may be "read" without crossing the link.
  for (const auto& pair : arrays->outputs) {
    arrays->queue.enqueueWriteBuffer(pair.buffer, CL_TRUE, 0, pair.host.bytes, pair.host.data);
  }
  return {"pinned_link", call, call};
}

}  // namespace bench
