#include "memory/pinned.hpp"

#include <utility>

namespace tandem::memory {
namespace {

/// A command that has failed no longer touches its slot. Its owner reports the failure.
bool has_ended(const cl::Event& command) {
  return command.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE;
}

}  // namespace

Pinned::Pinned(const platform::Context& context, Queue queue, std::size_t bytes)
    : context_(context.handle),
      queue_(std::move(queue)),
      buffer_(context_, CL_MEM_READ_WRITE | context.pinned_flags, bytes),
      data_(static_cast<std::byte*>(queue_.map(buffer_, CL_MAP_READ | CL_MAP_WRITE, 0, bytes))) {}

Pinned::~Pinned() {
  try {
    queue_.outlast(queue_.unmap(buffer_, data_));
  } catch (const cl::Error&) {
    // A lost device frees the mapping with its context.
  }
}

StagingPool::StagingPool(const platform::Context& context, Queue queue, std::size_t soft_limit)
    : context_(context), queue_(std::move(queue)), soft_limit_(soft_limit) {}

StagingPool::Loan StagingPool::borrow(const Gate& gate) {
  std::unique_lock lock(mutex_);
  if (!returned_.empty()) {
    const cl::Event& use = returned_.front()->last_use;
    const bool free = use() == nullptr || has_ended(use);
    if (free || slots_ >= soft_limit_) {
      Loan loan(returned_.front().release(), Return{this});
      returned_.pop_front();
      lock.unlock();
      if (!free) {
        // Small uploads are sent together, so this one may not have been yet.
        loan->last_use.getInfo<CL_EVENT_COMMAND_QUEUE>().flush();
        gate.await(loan->last_use);
      }
      loan->last_use = {};
      return loan;
    }
  }
  ++slots_;
  lock.unlock();
  auto slot = std::make_unique<Slot>(Slot{std::make_unique<Pinned>(context_, queue_, slot_bytes)});
  return {slot.release(), Return{this}};
}

void StagingPool::Return::operator()(Slot* slot) const {
  const std::lock_guard lock(pool->mutex_);
  auto& returned = pool->returned_;
  returned.emplace(slot->last_use() == nullptr ? returned.begin() : returned.end(), slot);
}

}  // namespace tandem::memory
