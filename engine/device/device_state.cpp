#include "device/device_state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tandem::runtime {
namespace {

constexpr double first_rest_seconds = 0.25;
constexpr double longest_rest_seconds = 60;

std::uint64_t budget_of(const platform::Device& device, std::uint64_t stated) {
  const std::uint64_t memory = device.info.memory_bytes;
  return stated != 0 ? std::min(stated, memory) : memory - memory / 10;
}

}  // namespace

DeviceState::DeviceState(platform::Device device, const EngineOptions& options, bool may_sleep,
                         std::shared_ptr<memory::Host> host,
                         std::shared_ptr<const platform::Cache> cache, memory::Signal& freed)
    : device_(std::move(device)),
      budget_(budget_of(device_, options.device_memory_budget)),
      may_sleep_(may_sleep),
      host_(std::move(host)),
      cache_(std::move(cache)),
      device_lock_(freed) {}

std::shared_ptr<memory::DeviceContext> DeviceState::context() {
  woken_ = true;
  const std::lock_guard lock(opening_);
  if (!context_ || !context_->working()) {
    context_ = memory::DeviceContext::open(device_, host_, budget_, cache_);
  }
  return context_;
}

void DeviceState::failed(std::string cause) {
  const double rest = std::ldexp(first_rest_seconds, std::min(failures_++, 16));
  rested_at_ = memory::now() + std::min(rest, longest_rest_seconds);
  const std::lock_guard lock(failure_mutex_);
  last_failure_ = std::move(cause);
}

bool DeviceState::resting() const { return recovering() && memory::now() < rested_at_; }

std::string DeviceState::last_failure() {
  const std::lock_guard lock(failure_mutex_);
  return last_failure_;
}

}  // namespace tandem::runtime
