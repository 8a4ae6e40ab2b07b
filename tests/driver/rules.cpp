#include "rules.hpp"

#include <algorithm>
#include <string>
#include <string_view>

namespace emulated {
namespace {

/// The host's memory is compared in this many evenly spaced stretches, both ends among them.
constexpr std::size_t sampled_stretches = 16;
constexpr std::size_t stretch_bytes = 4096;

[[noreturn]] void undefined(const std::string& what) { die("undefined in OpenCL: " + what); }

bool is_kernel(const Command& command) {
  return std::string_view(command.call) == "clEnqueueNDRangeKernel";
}

/// A CPU that shares memory at any address has no cache or copy of its own that could go stale.
bool may_be_cached(const Memory& memory) {
  const DeviceSpec& spec = memory.context->spec();
  return (memory.flags & CL_MEM_USE_HOST_PTR) != 0 &&
         !(spec.type == CL_DEVICE_TYPE_CPU && spec.in_place_alignment == 1);
}

Memory& root_of(Memory& memory) { return memory.parent ? *memory.parent : memory; }

/// The host's bytes that a buffer depends on. A read-only buffer may be widened to whole pages, so
/// its first and last can hold other data, which kernels do not read.
std::span<const std::byte> own_host_bytes(const Memory& memory) {
  constexpr std::size_t page_bytes = 4096;
  const std::size_t odd = memory.read_only() ? page_bytes : 0;
  if (memory.size <= 2 * odd) return {};
  return {memory.host + odd, memory.size - 2 * odd};
}

std::string sample_host(const Memory& memory) {
  const std::span<const std::byte> bytes = own_host_bytes(memory);
  const auto* const first = reinterpret_cast<const char*>(bytes.data());
  if (bytes.size() <= sampled_stretches * stretch_bytes) return {first, first + bytes.size()};
  std::string sample;
  for (std::size_t i = 0; i < sampled_stretches; ++i)
    sample.append(first + (bytes.size() - stretch_bytes) * i / (sampled_stretches - 1),
                  stretch_bytes);
  return sample;
}

void check_host_contents(const Memory& memory) {
  if (may_be_cached(memory) && memory.mappings.empty() && memory.host_sample != sample_host(memory))
    undefined("the host changed the memory of a CL_MEM_USE_HOST_PTR buffer without a map");
}

void merge(Clock& into, const Clock& from) {
  for (const auto& [queue, position] : from) into[queue] = std::max(into[queue], position);
}

template <class Bytes>
bool overlap(const Bytes& a, const Bytes& b) {
  return !a.empty() && !b.empty() && std::less{}(a.data(), b.data() + b.size()) &&
         std::less{}(b.data(), a.data() + a.size());
}

/// Buffers of different devices count too, since they are the same memory.
void check_host_overlap(Memory& memory, bool writes) {
  struct Wrapper {
    std::weak_ptr<Memory> memory;
    const Context* context;
    std::span<const std::byte> all;
    std::span<const std::byte> own;
    bool read_only;
    bool cached;
  };
  static auto* const wrappers = new std::vector<Wrapper>;
  if ((memory.flags & CL_MEM_USE_HOST_PTR) == 0 || std::exchange(memory.used, true)) return;
  std::erase_if(*wrappers, [](const Wrapper& other) {
    const std::shared_ptr<Memory> live = other.memory.lock();
    return !live || live->context->lost();
  });
  const bool read_only = memory.read_only() || (!may_be_cached(memory) && !writes);
  const Wrapper self{memory.weak_from_this(),
                     memory.context.get(),
                     {memory.host, memory.size},
                     own_host_bytes(memory),
                     read_only,
                     may_be_cached(memory)};
  for (const Wrapper& other : *wrappers) {
    if ((self.read_only && other.read_only) || (!self.cached && !other.cached)) continue;
    if (self.context == other.context ? overlap(self.all, other.all) : overlap(self.own, other.own))
      undefined("two CL_MEM_USE_HOST_PTR buffers overlap, and one is writable");
  }
  wrappers->push_back(self);
}

void check_not_mapped(const Command& command, const Access& access) {
  const Memory& memory = *access.memory;
  for (const auto& [address, mapping] : memory.mappings) {
    const std::span<const std::byte> used(memory.host + access.offset, access.size);
    if ((access.writes || mapping.written) && overlap(used, {address, mapping.size}))
      undefined(std::string(command.call) + " uses a buffer that is mapped");
  }
}

bool share_bytes(const Memory::Use& a, const Memory::Use& b) {
  if (a.begin >= b.end || b.begin >= a.end) return false;
  if (a.pitch == 0) return b.pitch == 0 || share_bytes(b, a);
  for (std::size_t at = a.begin; at < a.end; at += a.pitch) {
    const std::size_t first = std::max(at, b.begin);
    const std::size_t end = std::min(at + a.row_bytes, b.end);
    if (first >= end) continue;
    const std::size_t column = b.pitch == 0 ? 0 : (first - b.begin) % b.pitch;
    if (b.pitch == 0 || column < b.row_bytes || column + (end - first) > b.pitch) return true;
  }
  return false;
}

void check_order(const Command& command, const Access& access, const Queue& queue, Clock& clock) {
  const Memory& memory = *access.memory;
  Memory& root = root_of(*access.memory);
  const std::size_t begin = memory.origin + access.offset;
  const Memory::Use use{command.call,        queue.id,      clock[queue.id], begin,
                        begin + access.size, access.writes, access.pitch,    access.row_bytes};
  std::erase_if(root.uses, [&](const Memory::Use& old) {
    const bool superseded = old.queue == use.queue && old.begin == use.begin &&
                            old.end == use.end && old.writes == use.writes &&
                            old.pitch == use.pitch && old.row_bytes == use.row_bytes;
    return superseded || old.position <= queue.context->seen[old.queue];
  });
  for (const Memory::Use& old : root.uses) {
    // To read what a hung device holds is the only way to save it.
    const bool excused = !use.writes && queue.context->hardware().has_hung;
    if (old.position > clock[old.queue] && (old.writes || use.writes) && !excused &&
        share_bytes(old, use))
      undefined(std::string(old.call) + " and " + use.call +
                " use a buffer on two queues at once, and one changes it");
  }
  root.uses.push_back(use);
}

}  // namespace

void check_enqueue(const Queue::Pending& pending) {
  const Command& command = pending.command;
  Queue& queue = *pending.event->queue;
  merge(queue.clock, queue.context->seen);
  for (const auto& event : pending.wait_for) merge(queue.clock, event->clock);
  ++queue.clock[queue.id];
  pending.event->clock = queue.clock;
  for (const Access& access : command.accesses) {
    check_host_overlap(root_of(*access.memory), access.writes);
    if (!command.maps) check_not_mapped(command, access);
    check_order(command, access, queue, queue.clock);
  }
}

void note_seen(const Event& event) { merge(event.queue->context->seen, event.clock); }

void note_host_contents(Memory& memory) {
  Memory& root = root_of(memory);
  if (may_be_cached(root)) root.host_sample = sample_host(root);
}

void check_start(const Command& command) {
  if (!is_kernel(command)) return;
  for (const Access& access : command.accesses) {
    Memory& root = root_of(*access.memory);
    check_host_contents(root);
    root.written_by_kernel = root.written_by_kernel || access.writes;
  }
}

void check_release(const Memory& memory) {
  // A lost context's commands can hold a buffer for a moment longer, but never write it back.
  if (memory.written_by_kernel && !memory.context->lost()) check_host_contents(memory);
}

}  // namespace emulated
