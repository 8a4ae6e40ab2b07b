#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "plan/plan.hpp"

namespace tandem::runtime {

/// The buffers over the host's memory that one device's queued steps are using. Steps in a row
/// share them, because making one is slow on a GPU, and because OpenCL leaves it undefined to use
/// two that overlap. A buffer goes when the last step that uses it has ended. Thread-safe.
class HostBuffers {
 public:
  [[nodiscard]] bool any_in_use();
  /// Whether the operand would need a buffer that overlaps one in use.
  [[nodiscard]] bool clashes(const memory::DeviceContext& context, const Operand& operand,
                             std::span<const Argument> arguments);
  /// Throws OutOfMemory if the driver will not share that memory.
  [[nodiscard]] std::shared_ptr<const cl::Buffer> wrap(const memory::DeviceContext& context,
                                                       const Operand& operand,
                                                       std::span<const Argument> arguments);

  // The rest needs `DeviceContext::launching` held, except to ask.

  /// The kernel for which buffers were last wrapped is in the queue.
  void note_queued();
  /// Whether a kernel's results may be in a cache or a copy of the driver's.
  [[nodiscard]] bool any_unsynchronised() const { return unsynchronised_; }
  /// Enqueues what brings those results to the host's memory.
  void synchronise(const memory::DeviceContext& context);
  void forget();

 private:
  struct Entry {
    memory::Bytes addresses;
    bool writable = false;
    std::weak_ptr<const cl::Buffer> buffer;
    bool to_be_written = false;  ///< By a kernel that is about to be queued.
    bool written = false;        ///< Since the last `synchronise`.
  };

  [[nodiscard]] static Entry entry_for(const memory::DeviceContext& context, const Operand& operand,
                                       std::span<const Argument> arguments);

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<bool> unsynchronised_ = false;
};

}  // namespace tandem::runtime
