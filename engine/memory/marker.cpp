#include "memory/marker.hpp"

#include <algorithm>
#include <bit>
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
      compare_ = cl::Kernel(program, "compare");
      seek_ = cl::Kernel(program, "seek");
    } catch (const BuildError&) {
      refused_ = true;  // Outputs are then uploaded, which is slower and just as right.
    }
  }
  return !refused_;
}

cl::Event Marker::plant(const Queue& queue, const cl::Buffer& buffer, const Runs& runs) {
  return enqueue(queue, plant_, buffer, runs, word_);
}

cl::Event Marker::reset(const Queue& queue, const cl::Buffer& flags, std::uint64_t words) {
  return enqueue(queue, plant_, flags, {{0, words * sizeof(cl_uint)}}, 0);
}

cl::Event Marker::seek(const Queue& queue, const cl::Buffer& buffer, const Runs& runs,
                       const cl::Buffer& found) {
  seek_.setArg(6, found);
  return enqueue(queue, seek_, buffer, runs, word_);
}

cl::Event Marker::compare(const Queue& queue, const cl::Buffer& buffer, const cl::Buffer& old,
                          std::uint64_t bytes, const cl::Buffer& changed) {
  compare_.setArg(6, changed);
  compare_.setArg(7, old);
  return enqueue(queue, compare_, buffer, {{0, bytes}},
                 static_cast<cl_uint>(std::countr_zero(block_bytes / sizeof(cl_uint))));
}

cl::Event Marker::enqueue(const Queue& queue, cl::Kernel& kernel, const cl::Buffer& buffer,
                          const Runs& runs, cl_uint word) const {
  const cl_ulong words = runs.first.size() / sizeof(cl_uint);
  kernel.setArg(0, buffer);
  kernel.setArg(1, cl_ulong{runs.first.begin / sizeof(cl_uint)});
  kernel.setArg(2, words);
  kernel.setArg(3, cl_ulong{runs.stride / sizeof(cl_uint)});
  kernel.setArg(4, cl_ulong{runs.count});
  kernel.setArg(5, word);
  // A GPU wants a few words for each item. On a CPU, striding would walk across the cache.
  const std::uint64_t per_item = device_.info.kind == DeviceKind::cpu ? 1 : 8;
  const std::size_t group = std::min<std::size_t>(256, device_.max_group_extent[0]);
  const std::size_t items =
      round_up(std::clamp<std::uint64_t>(divide_up(words, per_item), 1, 1024 * MiB), group);
  return queue.run(kernel, cl::NullRange, {items, std::min<std::size_t>(runs.count, 32768)},
                   {group, 1});
}

}  // namespace tandem::memory
