#pragma once
#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "memory/arithmetic.hpp"
#include "memory/gate.hpp"
#include "memory/queue.hpp"
#include "platform/context.hpp"

namespace tandem::memory {

/// Host memory allocated by a driver, the only kind that its devices copy at the link's full speed.
/// It keeps its context alive.
class Pinned {
 public:
  /// Slow: about a second for each 1.5 GB. Throws cl::Error.
  Pinned(const platform::Context& context, Queue queue, std::size_t bytes);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] bool belongs_to(const cl::Context& context) const {
    return context() == context_();
  }

 private:
  cl::Context context_;
  Queue queue_;
  cl::Buffer buffer_;
  std::byte* data_;
};

/// The pinned slots through which ordinary memory travels in one direction. They are made on demand
/// and kept.
class StagingPool {
 public:
  /// Large enough to hide a transfer's fixed cost, about 15 µs, and small enough to stay in a
  /// cache.
  static constexpr std::size_t slot_bytes = 2 * MiB;

  struct Slot {
    std::unique_ptr<Pinned> memory;
    cl::Event last_use;  ///< The device may touch the slot until this ends.
  };

  struct Return {
    StagingPool* pool;
    void operator()(Slot* slot) const;
  };
  using Loan = std::unique_ptr<Slot, Return>;

  /// Past `soft_limit` slots it waits for one in flight rather than make another. `context` must
  /// outlive it.
  StagingPool(const platform::Context& context, Queue queue, std::size_t soft_limit);

  [[nodiscard]] Loan borrow(const Gate& gate);
  [[nodiscard]] std::size_t slots() const { return slots_; }

 private:
  const platform::Context& context_;
  const Queue queue_;
  const std::size_t soft_limit_;
  std::atomic<std::size_t> slots_ = 0;
  std::mutex mutex_;
  /// Free ones first, then those in flight, in order.
  std::deque<std::unique_ptr<Slot>> returned_;
};

}  // namespace tandem::memory
