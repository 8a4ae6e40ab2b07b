#include "execute/device_state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tandem::execute {
namespace {

constexpr double first_rest_seconds = 0.25;
constexpr double longest_rest_seconds = 60;

std::uint64_t budget_of(const platform::Device& device, std::uint64_t stated) {
  const std::uint64_t memory = device.info.memory_bytes;
  return stated != 0 ? std::min(stated, memory) : memory - memory / 10;
}

}  // namespace

Turns::Turn Turns::wait(double expected_seconds, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  book(expected_seconds);
  if (!free()) {
    const auto place = waiting_.insert(waiting_.end(), &lock);
    const bool served =
        changed_.wait(lock, stop, [&] { return !taken_ && place == waiting_.begin(); });
    waiting_.erase(place);
    if (!served) {
      changed_.notify_all();
      return nullptr;
    }
  }
  taken_ = true;
  return Turn(this);
}

Turns::Turn Turns::try_take(double expected_seconds) {
  const std::lock_guard lock(mutex_);
  if (!free()) return nullptr;
  book(expected_seconds);
  taken_ = true;
  return Turn(this);
}

double Turns::busy_seconds() {
  const std::lock_guard lock(mutex_);
  // A launch that has outrun its estimate, or had none, is still in the way.
  return free() ? 0 : std::max(free_at_ - memory::now(), 100e-6);
}

void Turns::book(double expected_seconds) {
  free_at_ = std::max(free() ? 0 : free_at_, memory::now()) + expected_seconds;
}

void Turns::end() {
  const std::lock_guard lock(mutex_);
  taken_ = false;
  if (!waiting_.empty()) changed_.notify_all();
}

DeviceState::DeviceState(platform::Device device, const EngineOptions& options, bool may_sleep,
                         std::shared_ptr<memory::Host> host,
                         std::shared_ptr<const platform::Cache> cache)
    : device_(std::move(device)),
      budget_(budget_of(device_, options.device_memory_budget)),
      may_sleep_(may_sleep),
      host_(std::move(host)),
      cache_(std::move(cache)) {}

std::shared_ptr<memory::Link> DeviceState::link() {
  woken_ = true;
  const std::lock_guard lock(opening_);
  if (!link_ || !link_->working()) {
    link_ = memory::Link::open(device_, host_, budget_, cache_);
  }
  return link_;
}

void DeviceState::failed(std::string cause) {
  const double rest = std::ldexp(first_rest_seconds, std::min(failures_++, 16));
  rested_at_ = memory::now() + std::min(rest, longest_rest_seconds);
  const std::lock_guard lock(failure_mutex_);
  last_failure_ = std::move(cause);
}

bool DeviceState::resting() const { return failures_ > 0 && memory::now() < rested_at_; }

std::string DeviceState::last_failure() {
  const std::lock_guard lock(failure_mutex_);
  return last_failure_;
}

}  // namespace tandem::execute
