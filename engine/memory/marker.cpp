#include "memory/marker.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "marker.cl.hpp"
#include "memory/arithmetic.hpp"
#include "tandem/error.hpp"

namespace tandem::memory {
namespace {

/// A signalling NaN, which no floating-point operation produces, with a random payload.
cl_uint random_marker() { return 0xFF800001U | (std::random_device()() & 0x003FFFFFU); }

}  // namespace

Marker::Marker(const platform::Device& device, const platform::Context& context,
               std::shared_ptr<const platform::Cache> cache)
    : device_(device), context_(context), cache_(std::move(cache)), word_(random_marker()) {}

bool Marker::prepare() {
  const std::lock_guard lock(mutex_);
  if (!refused_ && seek_() == nullptr) {
    try {
      const cl::Program program =
          platform::build(device_, context_, std::string(cl_source::marker), "", cache_.get());

      plant_ = cl::Kernel(program, "plant");
      seek_ = cl::Kernel(program, "seek");
    } catch (const BuildError&) {
      refused_ = true;  // Outputs are then uploaded, which is slower and just as right.
    }
  }
  return !refused_;
}

cl::Event Marker::plant(const Queue& queue, const cl::Buffer& buffer, Bytes range) {
  return enqueue(queue, plant_, buffer, range, word_);
}

cl::Event Marker::reset(const Queue& queue, const cl::Buffer& found) {
  return enqueue(queue, plant_, found, {0, sizeof(cl_uint)}, 0);
}

cl::Event Marker::seek(const Queue& queue, const cl::Buffer& buffer, Bytes range,
                       const cl::Buffer& found) {
  seek_.setArg(4, found);
  return enqueue(queue, seek_, buffer, range, word_);
}

cl::Event Marker::enqueue(const Queue& queue, cl::Kernel& kernel, const cl::Buffer& buffer,
                          Bytes range, cl_uint word) const {
  const cl_ulong words = range.size() / sizeof(cl_uint);
  kernel.setArg(0, buffer);
  kernel.setArg(1, cl_ulong{range.begin / sizeof(cl_uint)});
  kernel.setArg(2, words);
  kernel.setArg(3, word);
  // A GPU wants a few words for each item. On a CPU, striding would walk across the cache.
  const std::uint64_t per_item = device_.info.kind == DeviceKind::cpu ? 1 : 8;
  const std::size_t group = std::min<std::size_t>(256, device_.max_group_extent[0]);
  const std::size_t items =
      round_up(std::clamp<std::uint64_t>(divide_up(words, per_item), 1, 1024 * MiB), group);
  return queue.run(kernel, cl::NullRange, items, group);
}

}  // namespace tandem::memory
