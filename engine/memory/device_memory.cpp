#include "memory/device_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "memory/arithmetic.hpp"

namespace tandem::memory {
namespace {

constexpr std::size_t max_idle_buffers = 64;

/// The next of eight sizes in each doubling, so that pieces of similar size share buffers.
std::uint64_t size_class(std::uint64_t bytes) {
  return round_up(bytes, std::max<std::uint64_t>(std::bit_floor(bytes) / 8, 256));
}

}  // namespace

bool is_out_of_memory(const cl::Error& error) {
  return error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY ||
         error.err() == CL_OUT_OF_RESOURCES || error.err() == CL_INVALID_BUFFER_SIZE;
}

DeviceMemory::DeviceMemory(const platform::Device& device, cl::Context context,
                           std::uint64_t budget)
    : context_(std::move(context)),
      budget_(budget),
      max_allocation_(std::min(budget, device.max_allocation_bytes)),
      max_constant_(device.max_constant_bytes),
      max_idle_(device.info.kind == DeviceKind::dgpu ? std::max(budget / 8, 512 * MiB)
                                                     : 256 * MiB) {}

std::shared_ptr<const Allocation> DeviceMemory::allocate(std::uint64_t bytes,
                                                         const ImageLayout* image) {
  Allocation allocation;
  bool found = bytes <= max_allocation_ && take(bytes, image, allocation);
  if (!found && bytes <= max_allocation_) {
    for (const auto& known : evictables()) {
      if (const auto evictable = known.lock()) evictable->evict(*this);
      if ((found = take(bytes, image, allocation))) break;
    }
  }
  if (!found) {
    throw OutOfMemory(
        fmt::format("{} more bytes do not fit in its memory budget of {}", bytes, budget_));
  }
  return {new Allocation(std::move(allocation)),
          [this](Allocation* used) { give_back(std::move(*std::unique_ptr<Allocation>(used))); }};
}

bool DeviceMemory::has_room_for(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  return bytes <= max_allocation_ && allocated_bytes_ - idle_bytes_ + bytes <= budget_ / 2;
}

bool DeviceMemory::take(std::uint64_t bytes, const ImageLayout* image, Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  // What fits in `__constant` memory must not be rounded up past it.
  const std::uint64_t limit = bytes <= max_constant_ ? max_constant_ : max_allocation_;
  // Freeing and allocating stall the device, so a loose fit is better, unless it crowds others out.
  const std::uint64_t largest =
      std::min(limit, std::max(size_class(bytes), std::min(4 * bytes, budget_ / 8)));
  auto fit = idle_.end();
  for (auto idle = idle_.begin(); reuses_ && idle != idle_.end(); ++idle) {
    const bool is_like = image ? idle->image && idle->image->layout() == *image : !idle->image;
    if (is_like && bytes <= idle->bytes &&
        idle->bytes <= (fit == idle_.end() ? largest : fit->bytes))
      fit = idle;
  }
  if (fit != idle_.end()) {
    allocation = std::move(*fit);
    idle_.erase(fit);
    idle_bytes_ -= allocation.bytes;
    return true;
  }

  const std::uint64_t size =
      !image && bytes <= budget_ / 8 ? std::min(limit, size_class(bytes)) : bytes;
  if (allocated_bytes_ - idle_bytes_ + size > budget_) return false;
  while (allocated_bytes_ + size > budget_) drop_oldest_idle();
  allocation = image ? Allocation{{}, size, std::make_shared<const DeviceImage>(context_, *image)}
                     : Allocation{cl::Buffer(context_, CL_MEM_READ_WRITE, size), size};
  allocated_bytes_ += size;
  return true;
}

void DeviceMemory::stop_reusing() {
  const std::lock_guard lock(mutex_);
  reuses_ = false;
}

void DeviceMemory::give_back(Allocation allocation) {
  const std::lock_guard lock(mutex_);
  idle_bytes_ += allocation.bytes;
  idle_.push_back(std::move(allocation));
  while (idle_bytes_ > max_idle_ || idle_.size() > max_idle_buffers) drop_oldest_idle();
}

void DeviceMemory::drop_oldest_idle() {
  const Allocation oldest = std::move(idle_.front());
  idle_.erase(idle_.begin());
  idle_bytes_ -= oldest.bytes;
  allocated_bytes_ -= oldest.bytes;
}

void DeviceMemory::note_use(const std::weak_ptr<Evictable>& evictable) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(evictables_.rbegin(), evictables_.rend(), [&](const auto& other) {
    return !other.owner_before(evictable) && !evictable.owner_before(other);
  });
  if (known != evictables_.rend()) {
    evictables_.splice(evictables_.end(), evictables_, std::next(known).base());
    return;
  }
  evictables_.remove_if([](const std::weak_ptr<Evictable>& other) { return other.expired(); });
  evictables_.push_back(evictable);
}

std::vector<std::weak_ptr<Evictable>> DeviceMemory::evictables() {
  const std::lock_guard lock(mutex_);
  return {evictables_.begin(), evictables_.end()};
}

void DeviceMemory::make_room() {
  for (const auto& known : evictables()) {
    if (const auto evictable = known.lock()) evictable->evict(*this);
  }
  const std::lock_guard lock(mutex_);
  while (!idle_.empty()) drop_oldest_idle();
}

}  // namespace tandem::memory
