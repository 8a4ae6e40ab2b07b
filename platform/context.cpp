#include "platform/context.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "platform/sub_devices.hpp"

namespace tandem::platform {
namespace {

constexpr std::size_t probe_page_bytes = 4096;

struct alignas(probe_page_bytes) ProbeMemory {
  std::array<unsigned char, 3 * probe_page_bytes> bytes{};
};

/// PoCL 3 to 5 count the uses of compiled code by its hash, over the whole process, and abort if
/// two launches of one kernel overlap and differ in width. So each open context builds with an
/// option that no other has. The lowest free number is taken, so that PoCL's own cache still hits.
std::shared_ptr<const std::string> distinct_option() {
  static std::array<std::atomic<bool>, 1024> taken{};
  const auto slot =
      std::find_if(taken.begin(), taken.end(), [](auto& one) { return !one.exchange(true); });
  if (slot == taken.end()) return nullptr;
  return {new std::string(" -DTANDEM_CONTEXT=" + std::to_string(slot - taken.begin())),
          [slot](const std::string* option) {
            delete option;
            *slot = false;
          }};
}

/// Has the device copy a byte within a buffer over host memory, and looks for it there without
/// mapping. A driver that works on a copy of its own fails: the second round catches one that makes
/// its copy late. A kernel would show the same, but would have to be compiled.
bool works_in_place(const cl::Context& context, const cl::CommandQueue& queue,
                    std::size_t alignment) {
  // Address and size are multiples of `alignment`, and of no larger candidate.
  const auto memory = std::make_unique<ProbeMemory>();
  const std::span bytes = std::span(memory->bytes).subspan(alignment, probe_page_bytes + alignment);
  const cl::Buffer buffer(clCreateBuffer(context(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                         bytes.size(), bytes.data(), nullptr));
  if (buffer() == nullptr) return false;  // Some drivers refuse an address that they cannot share.

  for (unsigned char round = 1; round <= 2; ++round) {
    bytes.front() = round;
    cl::Event copied;
    queue.enqueueCopyBuffer(buffer, buffer, 0, bytes.size() - 1, 1, nullptr, &copied);
    try {
      queue.finish();
    } catch (const cl::Error&) {
      clWaitForEvents(1, &copied());  // The copy must not outlive `memory`.
      throw;
    }
    if (bytes.back() != round) return false;
  }
  return true;
}

}  // namespace

Context open(const Device& device) {
  // No CL_CONTEXT_PLATFORM: Debian's loader refuses a platform that it did not load itself.
  Context context{.handle = device.context() ? device.context : cl::Context(device.handle)};
  if (is_pocl(device.claims)) {
    context.build_options = distinct_option();
    keep_until_exit(device.handle);
    const auto members = context.handle.getInfo<CL_CONTEXT_DEVICES>();
    cl::Device member = device.handle;
    while (member() != nullptr && std::ranges::count(members, member) == 0)
      member = member.getInfo<CL_DEVICE_PARENT_DEVICE>();
    if (member != device.handle) context.copies_images = member;
  }
  // Otherwise Intel's cards allocate video memory, and a second copy on the host for maps.
  if (std::ranges::count(device.extensions, "cl_intel_mem_force_host_memory") != 0)
    context.pinned_flags |= CL_MEM_FORCE_HOST_MEMORY_INTEL;
  // A card may reach host memory over its bus, but far too slowly to work there.
  if (device.info.kind == DeviceKind::dgpu) return context;

  const cl::CommandQueue queue(context.handle, device.handle);
  for (const std::size_t alignment : {std::size_t{1}, std::size_t{64}, probe_page_bytes}) {
    if (works_in_place(context.handle, queue, alignment)) {
      context.in_place_alignment = alignment;
      break;
    }
  }
  context.coherent = device.info.kind == DeviceKind::cpu && context.in_place_alignment == 1;
  return context;
}

}  // namespace tandem::platform
