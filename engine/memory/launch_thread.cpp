#include "memory/launch_thread.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "memory/spin.hpp"

namespace tandem::memory {
namespace {

/// It stays awake through a program's wait for one run of launches, to be ready for the next.
constexpr double awake_seconds = 300e-6;
/// Some drivers start nothing until it is flushed, and NVIDIA's takes 1 µs for that.
constexpr std::uint64_t launches_per_flush = 64;
/// A cache line takes 0.1 µs to come from another core, but several can be on their way at once.
constexpr std::uint64_t launches_per_batch = 16;

}  // namespace

LaunchThread::~LaunchThread() {
  closing_ = true;
  wanted_.raise();
  if (thread_.joinable()) thread_.join();
}

bool LaunchThread::wake() {
  if (awake_) return true;
  wanted_.raise();
  try {
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  } catch (const std::system_error&) {
    // The system has no thread to give, so the caller goes on making its launches itself.
  }
  return false;
}

void LaunchThread::push(KernelLaunch& launch) {
  const std::uint64_t count = pushed_.load(std::memory_order_relaxed);
  // Looking at `made_` takes its cache line from the thread, so that is done for half a ring at
  // once.
  if (count % (capacity / 2) == 0 && count >= capacity) wait_for(count - capacity / 2);
  std::swap(ring_[count % capacity], launch);
  pushed_ = count + 1;
  if (!awake_) wanted_.raise();
}

void LaunchThread::wait_for(std::uint64_t count) const {
  spin_until([&] { return made_ >= count; }, never);
  platform::check_status(failure_, "clEnqueueNDRangeKernel");
}

void LaunchThread::run() {
  awake_ = true;
  for (std::uint64_t made = 0; await_launch(made); made_.store(made, std::memory_order_release)) {
    const std::uint64_t end = std::min<std::uint64_t>(pushed_, made + launches_per_batch);
    for (std::uint64_t next = made; next < end; ++next) ring_[next % capacity].prefetch();
    for (; made < end; ++made) {
      if (failure_ != CL_SUCCESS) continue;
      make(ring_[made % capacity]);
      if (made % launches_per_flush == 0) clFlush(queue_());  // A mark reports any failure.
    }
  }
}

/// False if it is closing.
bool LaunchThread::await_launch(std::uint64_t made) {
  const auto has_launch = [&] { return pushed_ != made; };
  while (!spin_until([&] { return has_launch() || closing_; }, awake_seconds)) {
    const std::uint64_t seen = wanted_.count();
    awake_ = false;
    if (!has_launch() && !closing_) wanted_.wait(seen, never);
    awake_ = true;
  }
  return has_launch();
}

void LaunchThread::make(const KernelLaunch& launch) {
  try {
    launch.enqueue_on(queue_(), nullptr);
  } catch (const cl::Error& error) {
    failure_ = error.err();
  } catch (const KernelLaunch::WrongSize&) {
    failure_ = CL_INVALID_ARG_SIZE;
  }
}

}  // namespace tandem::memory
