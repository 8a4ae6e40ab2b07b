#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "memory/kernel_launch.hpp"
#include "memory/signal.hpp"

namespace tandem::memory {

/// A thread that makes one queue's kernel launches, in order. A driver takes about 4 µs of the
/// host's time for a launch, and the engine about half as much, so a run of short kernels is bound
/// by the sum unless the two overlap.
///
/// One thread at a time may add launches. Any other command for that queue must `drain` first.
class LaunchThread {
 public:
  explicit LaunchThread(cl::CommandQueue queue) : queue_(std::move(queue)) {}
  ~LaunchThread();

  /// Whether it would take a launch at once. If not, it is woken, which takes as long as several
  /// launches, so the caller had better make this one itself.
  [[nodiscard]] bool wake();
  /// Swaps the launch with a spare one. Waits if very many are ahead of it.
  void push(KernelLaunch& launch);
  /// Returns when the driver has all that were pushed. Throws cl::Error if it has refused one, in
  /// which case none after it is made, now or later.
  void drain() const {
    if (const std::uint64_t target = pushed_; made_ != target || failure_ != CL_SUCCESS)
      wait_for(target);
  }

 private:
  static constexpr std::size_t capacity = 256;
  static constexpr std::size_t cache_line_bytes = 64;

  void wait_for(std::uint64_t count) const;
  void run();
  [[nodiscard]] bool await_launch(std::uint64_t made);
  void make(const KernelLaunch& launch);

  const cl::CommandQueue queue_;
  std::array<KernelLaunch, capacity> ring_;
  // Each thread writes its own cache line.
  std::atomic<std::uint64_t> pushed_ = 0;
  [[maybe_unused]] std::array<std::byte, cache_line_bytes> gap_{};
  std::atomic<std::uint64_t> made_ = 0;
  [[maybe_unused]] std::array<std::byte, cache_line_bytes> second_gap_{};
  std::atomic<cl_int> failure_ = CL_SUCCESS;
  std::atomic<bool> awake_ = false;
  std::atomic<bool> closing_ = false;
  Signal wanted_;
  std::thread thread_;
};

}  // namespace tandem::memory
