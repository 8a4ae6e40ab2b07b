#pragma once
#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "memory/kernel_launch.hpp"

namespace tandem::memory {

/// Lets kernels that each fill only a part of a GPU run at once, while its in-order queue still
/// behaves as if they ran in turn. Thread-safe.
///
/// The first such kernel opens a fork, with a marker in the main queue. Later ones that share no
/// written buffer with it go to other queues, where they wait only for that marker. Any other
/// command joins the fork: the main queue first waits for the others.
class SideQueues {
 public:
  /// A buffer or an image. Two queues may not use one at once, even in different parts, unless both
  /// only read it.
  struct Use {
    cl_mem memory = nullptr;
    bool writes = false;
  };

  explicit SideQueues(cl::CommandQueue main) { lanes_.front().queue = std::move(main); }

  /// Enqueues a kernel behind the commands that it depends on. Throws as KernelLaunch does.
  [[nodiscard]] cl::Event run(const KernelLaunch& launch, std::span<const Use> uses);
  /// Opens a queue that profiles, which could slow every launch if the main one did. False if the
  /// driver refuses.
  [[nodiscard]] bool can_time();
  /// Enqueues a kernel on that queue, in a fork of its own that is joined at once.
  [[nodiscard]] cl::Event run_timed(const KernelLaunch& launch);
  /// The marker of the latest fork. Only for the thread that calls `run`.
  [[nodiscard]] const cl::Event& fork() const { return fork_.front(); }
  void flush();
  /// Makes the main queue wait for the kernels so far, before a command that touches no memory.
  void catch_up();
  /// The same before any other command, which later kernels then wait for too.
  void join();

 private:
  struct Lane {
    cl::CommandQueue queue;  ///< Made when it is first needed.
    std::vector<Use> uses;   ///< Since the fork.
    cl::Event unjoined;      ///< Its last kernel, unless the main queue waits for that already.
  };

  [[nodiscard]] Lane& lane_for(std::span<const Use> uses);
  void hold_main_back();
  void close_fork();

  std::mutex mutex_;
  std::atomic<bool> forked_ = false;
  std::vector<cl::Event> fork_;  ///< The marker.
  std::array<Lane, 4> lanes_;    ///< The first is the main queue.
  std::size_t next_lane_ = 0;
  cl::CommandQueue timed_;
};

}  // namespace tandem::memory
