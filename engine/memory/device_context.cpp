#include "memory/device_context.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace tandem::memory {
namespace {

constexpr double closing_seconds = 5;
constexpr double hung_closing_seconds = 0.05;
/// Keeps the bus busy. Uploads also need one for each thread that copies, and downloads a second
/// set, to be emptied meanwhile.
constexpr std::size_t slots_in_flight = 8;
/// A launch thread needs a core beside the caller's, and the rest of the program needs some too.
constexpr unsigned min_cores_for_launch_thread = 4;

/// Commands may still read and write a context's pinned memory, and draining or releasing a hung
/// queue blocks. So another thread does it, and is left behind if it takes too long.
void close_context(DeviceContext* context) {
  const bool hung = context->health() == DeviceContext::Health::hung;
  const auto closed = std::make_shared<Signal>();
  const auto close = [context, closed] {
    for (const auto* queue : {&context->uploads, &context->kernels, &context->downloads}) {
      clFinish(queue->raw());  // A lost device fails this, and has nothing left to finish.
    }
    delete context;
    closed->raise();
  };
  try {
    std::thread closer(close);
    closed->wait(0, hung ? hung_closing_seconds : closing_seconds) ? closer.join()
                                                                   : closer.detach();
  } catch (const std::system_error&) {
    if (!hung) close();  // There is no thread to leave behind, so a hung context stays open.
  }
}

}  // namespace

std::shared_ptr<DeviceContext> DeviceContext::open(const platform::Device& device,
                                                   std::shared_ptr<Host> host, std::uint64_t budget,
                                                   std::shared_ptr<const platform::Cache> cache) {
  return {new DeviceContext(device, std::move(host), budget, std::move(cache)), close_context};
}

DeviceContext::DeviceContext(const platform::Device& description, std::shared_ptr<Host> host_side,
                             std::uint64_t budget, std::shared_ptr<const platform::Cache> cache)
    : device(description),
      host(std::move(host_side)),
      opencl(platform::open(description)),
      serialiser(device.info.kind == DeviceKind::cpu ? std::make_shared<std::mutex>() : nullptr),
      uploads(opencl, device.handle, serialiser),
      kernels(opencl, device.handle, serialiser,
              !serialiser && host->team().threads() >= min_cores_for_launch_thread),
      downloads(opencl, device.handle, serialiser),
      pinning(opencl, device.handle, serialiser),
      memory(device, opencl.handle, budget),
      outbound(opencl, pinning, host->team().threads() + slots_in_flight),
      inbound(opencl, pinning, 2 * slots_in_flight),
      marker(device, opencl, std::move(cache)) {}

void DeviceContext::retire(Health cause, std::span<const std::shared_ptr<const Pinned>> in_reach) {
  memory.stop_reusing();
  const std::lock_guard lock(retiring_);
  health_ = std::max(health(), cause);
  in_reach_.insert(in_reach_.end(), in_reach.begin(), in_reach.end());
}

}  // namespace tandem::memory
