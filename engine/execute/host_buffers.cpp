#include "execute/host_buffers.hpp"

#include <algorithm>
#include <utility>

#include "execute/placement.hpp"

namespace tandem::runtime {

HostBuffers::Entry HostBuffers::entry_for(const memory::DeviceContext& context,
                                          const Operand& operand,
                                          std::span<const Argument> arguments) {
  // What one kernel reads of an Array, the next is likely to write. A coherent device can have a
  // second buffer for that, which leaves other devices free to read the Array meanwhile.
  return {memory::addresses_of(operand.host(arguments) + operand.extent.origin,
                               {0, operand.extent.bytes}),
          operand.written() ||
              (operand.memory(arguments).array && operand.is_whole && !context.opencl.coherent)};
}

bool HostBuffers::any_in_use() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [](const Entry& entry) { return !entry.buffer.expired(); });
}

bool HostBuffers::clashes(const memory::DeviceContext& context, const Operand& operand,
                          std::span<const Argument> arguments) {
  if (context.opencl.coherent) return false;
  const Entry wanted = entry_for(context, operand, arguments);
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    const bool serves = entry.addresses == wanted.addresses && entry.writable == wanted.writable;
    return !serves && (entry.writable || wanted.writable) &&
           entry.addresses.overlaps(wanted.addresses) && !entry.buffer.expired();
  });
}

std::shared_ptr<const cl::Buffer> HostBuffers::wrap(const memory::DeviceContext& context,
                                                    const Operand& operand,
                                                    std::span<const Argument> arguments) {
  Entry wanted = entry_for(context, operand, arguments);
  wanted.to_be_written = operand.written() && !context.opencl.coherent;
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.addresses != wanted.addresses || entry.writable != wanted.writable) continue;
    if (auto buffer = entry.buffer.lock()) {
      entry.to_be_written = wanted.to_be_written;
      return buffer;
    }
  }
  auto buffer = std::make_shared<const cl::Buffer>(
      wrap_host_memory(context, operand.host(arguments) + operand.extent.origin,
                       operand.extent.bytes, wanted.writable));
  if ((*buffer)() == nullptr) throw memory::OutOfMemory("its driver cannot share that memory");
  std::erase_if(entries_, [](const Entry& entry) { return entry.buffer.expired(); });
  wanted.buffer = buffer;
  entries_.push_back(std::move(wanted));
  return buffer;
}

void HostBuffers::note_queued() {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    if (std::exchange(entry.to_be_written, false)) unsynchronised_ = entry.written = true;
  }
}

void HostBuffers::synchronise(const memory::DeviceContext& context) {
  if (!unsynchronised_) return;
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    const std::shared_ptr<const cl::Buffer> buffer = entry.buffer.lock();
    if (!buffer || !entry.written) continue;
    // With no event of its own, a failure shows in the command that follows.
    void* mapped = nullptr;
    context.kernels.enqueue([&](const cl::CommandQueue& queue, cl::Event*) {
      mapped = queue.enqueueMapBuffer(*buffer, CL_FALSE, CL_MAP_READ, 0, entry.addresses.size());
    });
    context.kernels.enqueue([&](const cl::CommandQueue& queue, cl::Event*) {
      queue.enqueueUnmapMemObject(*buffer, mapped);
    });
    entry.written = false;
  }
  unsynchronised_ = false;
}

void HostBuffers::forget() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
  unsynchronised_ = false;
}

}  // namespace tandem::runtime
