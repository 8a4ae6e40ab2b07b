#pragma once
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <vector>

#include "memory/device_memory.hpp"
#include "memory/host.hpp"
#include "memory/marker.hpp"
#include "memory/pinned.hpp"
#include "platform/context.hpp"

namespace tandem::memory {

/// An opened device: its queues, its memory, and the pinned memory that feeds it. A device that
/// fails gets a new context, while the old one lives on for the Arrays that have data there.
struct DeviceContext {
  enum class Health { working, failed, hung };

  /// Opens the device. The last owner waits for its commands to end, for a bounded time.
  [[nodiscard]] static std::shared_ptr<DeviceContext> open(
      const platform::Device& device, std::shared_ptr<Host> host, std::uint64_t budget,
      std::shared_ptr<const platform::Cache> cache);

  DeviceContext(const platform::Device& description, std::shared_ptr<Host> host_side,
                std::uint64_t budget, std::shared_ptr<const platform::Cache> cache);

  [[nodiscard]] bool is_cpu() const { return device.info.kind == DeviceKind::cpu; }
  [[nodiscard]] Health health() const { return health_; }
  [[nodiscard]] bool working() const { return health_ == Health::working; }
  /// Takes the context out of use. `in_reach` is memory that a hung command may yet touch.
  void retire(Health cause, std::span<const std::shared_ptr<const Pinned>> in_reach = {});

  const platform::Device device;
  const std::shared_ptr<Host> host;
  const platform::Context opencl;

  /// Set for CPU devices: PoCL's `basic` one deadlocks if two threads enqueue at once.
  const std::shared_ptr<std::mutex> serialiser;
  // One queue for each stage, so that the stages of different pieces overlap.
  const Queue uploads;
  const Queue kernels;
  const Queue downloads;
  /// For pinning alone, which blocks and so must never stand behind a hung command.
  const Queue pinning;
  /// Held from setting a kernel's arguments until it is enqueued.
  std::mutex launching;
  /// Passed for an array of which a piece touches nothing. Made when needed, under `launching`.
  cl::Buffer stand_in;
  /// The same for each kind of sampler.
  std::map<unsigned, cl::Sampler> samplers;
  /// The launch in hand, under `launching`.
  KernelLaunch launch;

  DeviceMemory memory;
  StagingPool outbound;
  StagingPool inbound;
  Marker marker;

  /// Pieces that their launch has gone on without, and that still occupy the device.
  std::atomic<int> stragglers = 0;
  /// When the balanced pieces that are on it count as hung; zero if there are none.
  std::atomic<double> busy_until = 0;

  /// Commands that are queued without waiting take tickets, which count up from 1. Those up to this
  /// one are known to have succeeded.
  std::atomic<std::uint64_t> confirmed_ticket = 0;
  std::atomic<std::uint64_t> last_ticket = 0;
  /// A command failed behind those. They have no events, so the failure may have been theirs.
  std::atomic<bool> failed_behind_tickets = false;
  /// Shared by the downloads that may yet set that.
  std::shared_mutex reading_behind_tickets;

 private:
  std::atomic<Health> health_ = Health::working;
  std::mutex retiring_;
  std::vector<std::shared_ptr<const Pinned>> in_reach_;
};

}  // namespace tandem::memory
