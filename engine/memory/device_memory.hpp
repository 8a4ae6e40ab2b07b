#pragma once
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "memory/device_image.hpp"
#include "platform/discovery.hpp"

namespace tandem::memory {

class DeviceMemory;

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Whether the driver may have failed only for lack of memory.
[[nodiscard]] bool is_out_of_memory(const cl::Error& error);

struct Allocation {  // NOLINT(bugprone-exception-escape): CLHPP's release may throw.
  cl::Buffer buffer;
  std::uint64_t bytes = 0;
  std::shared_ptr<const DeviceImage> image;  ///< In place of the buffer.
};

/// Something that keeps data on a device between launches.
class Evictable {
 public:
  virtual ~Evictable() = default;
  /// Saves and gives up what it holds there, unless a launch is using it.
  virtual void evict(const DeviceMemory& memory) = 0;
};

/// One device's memory, held to a budget. Buffers and images are kept for reuse.
class DeviceMemory {
 public:
  DeviceMemory(const platform::Device& device, cl::Context context, std::uint64_t budget);

  /// At least `bytes`, with any contents. Makes room by dropping idle buffers, then by evicting
  /// kept data, least recently used first. Throws OutOfMemory. The buffer must not outlive this.
  [[nodiscard]] std::shared_ptr<const Allocation> allocate(std::uint64_t bytes) {
    return allocate(bytes, nullptr);
  }
  /// The same for an image.
  [[nodiscard]] std::shared_ptr<const Allocation> allocate(const ImageLayout& image) {
    return allocate(image.bytes(), &image);
  }

  /// Whether a buffer of this size would leave half of the budget free, with nothing evicted.
  [[nodiscard]] bool has_room_for(std::uint64_t bytes);

  /// Records that its data here has just been used, which decides what is evicted first.
  void note_use(const std::weak_ptr<Evictable>& evictable);

  /// Frees all that can be freed: the driver has less memory than the budget allows.
  void make_room();

  /// After a failure, a command that could not be waited for may still be using an idle buffer.
  void stop_reusing();

 private:
  [[nodiscard]] std::shared_ptr<const Allocation> allocate(std::uint64_t bytes,
                                                           const ImageLayout* image);
  [[nodiscard]] bool take(std::uint64_t bytes, const ImageLayout* image, Allocation& allocation);
  void give_back(Allocation allocation);
  void drop_oldest_idle();
  [[nodiscard]] std::vector<std::weak_ptr<Evictable>> evictables();

  const cl::Context context_;
  const std::uint64_t budget_;
  const std::uint64_t max_allocation_;
  const std::uint64_t max_constant_;
  const std::uint64_t max_idle_;

  std::mutex mutex_;
  std::uint64_t allocated_bytes_ = 0;  ///< Idle ones included.
  std::uint64_t idle_bytes_ = 0;
  bool reuses_ = true;
  std::vector<Allocation> idle_;                    ///< Oldest first.
  std::list<std::weak_ptr<Evictable>> evictables_;  ///< Least recently used first.
};

}  // namespace tandem::memory
