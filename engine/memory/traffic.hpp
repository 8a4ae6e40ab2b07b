#pragma once
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/device.hpp"

namespace tandem::memory {

/// The bytes that one launch has copied to and from each of its engine's devices.
class Traffic {
 public:
  struct Count {
    std::atomic<std::uint64_t> in = 0;
    std::atomic<std::uint64_t> out = 0;
  };

  explicit Traffic(std::span<const Device> devices) : devices_(devices), counts_(devices.size()) {}

  /// Null for another engine's device, from which an Array may still be fetched.
  [[nodiscard]] Count* of(const Device& device) {
    for (std::size_t d = 0; d < devices_.size(); ++d) {
      if (devices_[d].id == device.id) return &counts_[d];
    }
    return nullptr;
  }

 private:
  std::span<const Device> devices_;
  std::vector<Count> counts_;
};

}  // namespace tandem::memory
