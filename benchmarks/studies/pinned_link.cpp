#include "studies/pinned_link.hpp"

#include <cstring>
#include <memory>

namespace bench {
namespace {

/// A job's arrays, each in memory that the driver allocated and on the device.
class PinnedArrays {
 public:
  PinnedArrays(const Job& job, const cl::Device& device)
      : context_(device), up_(context_, device), down_(context_, device) {
    for (const tandem::Argument& argument : job.arguments) {
      const auto& memory = std::get<tandem::Memory>(argument);
      const cl::Buffer pinned(context_, CL_MEM_ALLOC_HOST_PTR, memory.bytes);
      void* const host = up_.enqueueMapBuffer(pinned, CL_TRUE, CL_MAP_WRITE, 0, memory.bytes);
      std::memcpy(host, memory.data, memory.bytes);
      arrays_.push_back({memory, pinned, host, {context_, CL_MEM_READ_WRITE, memory.bytes}});
      // A buffer that was never written may be "read" without crossing the link.
      up_.enqueueWriteBuffer(arrays_.back().there, CL_TRUE, 0, memory.bytes, host);
    }
  }

  PinnedArrays(const PinnedArrays&) = delete;
  PinnedArrays& operator=(const PinnedArrays&) = delete;

  ~PinnedArrays() {
    for (const Array& array : arrays_) {
      clEnqueueUnmapMemObject(up_(), array.pinned(), array.host, 0, nullptr, nullptr);
    }
    clFinish(up_());
  }

  void exchange() const {
    for (const Array& array : arrays_) {
      if (array.memory.direction == tandem::Direction::in) {
        up_.enqueueWriteBuffer(array.there, CL_FALSE, 0, array.memory.bytes, array.host);
        up_.flush();
      } else {
        down_.enqueueReadBuffer(array.there, CL_FALSE, 0, array.memory.bytes, array.host);
      }
    }
    down_.finish();
    up_.finish();
  }

 private:
  struct Array {
    tandem::Memory memory;
    cl::Buffer pinned;
    void* host;
    cl::Buffer there;
  };

  cl::Context context_;
  cl::CommandQueue up_;
  cl::CommandQueue down_;
  std::vector<Array> arrays_;
};

}  // namespace

Contender pinned_link(const Job& job, const cl::Device& device) {
  const auto call = [arrays = std::make_shared<PinnedArrays>(job, device)] {
    arrays->exchange();
    return tandem::Report{};
  };
  return {"pinned_link", call, call};
}

}  // namespace bench
