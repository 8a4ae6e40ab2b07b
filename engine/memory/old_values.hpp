#pragma once
#include <cstdint>
#include <memory>
#include <optional>

#include "memory/transfer_batch.hpp"

namespace tandem::memory {

/// A second copy, on the device, of an array that kernels may write anywhere. A device compares its
/// own memory many times faster than it could send it, so only the blocks that changed come back.
class OldValues {
 public:
  /// For the first `bytes` of a buffer. Empty if the device has no memory to spare.
  [[nodiscard]] static std::optional<OldValues> try_allocate(DeviceContext& context,
                                                             std::uint64_t bytes);

  /// Enqueues the copy on the kernels' queue, where the buffer must be ready. False if the
  /// driver turns out to have no room for it.
  [[nodiscard]] bool keep(const cl::Buffer& buffer, TransferBatch& batch) const;
  /// Waits for the batch, and returns the blocks of the buffer that differ from the copy.
  [[nodiscard]] ByteSet changes(const cl::Buffer& buffer, TransferBatch& batch) const;

 private:
  OldValues(DeviceContext& context, std::uint64_t bytes);

  DeviceContext* context_;
  std::uint64_t bytes_;
  std::uint64_t blocks_;  ///< Whole ones. The rest always counts as changed.
  std::shared_ptr<const Allocation> copy_;
  std::shared_ptr<const Allocation> flags_;
};

}  // namespace tandem::memory
