#pragma once
#include <cstdint>
#include <memory>
#include <mutex>

#include "memory/byte_set.hpp"
#include "memory/queue.hpp"
#include "platform/program.hpp"

namespace tandem::memory {

/// Saves the upload of an `out` argument. Elements that the kernel does not write must keep their
/// values, so the device's slice is filled with a random word instead of the old values. If none of
/// it survives the kernel, the old values were not needed; otherwise the piece is run again with
/// them. A kernel that happens to write the word costs time, never correctness.
///
/// `plant`, `reset` and `seek` only enqueue, and need `DeviceContext::launching` held. Ranges are
/// whole words.
class Marker {
 public:
  Marker(const platform::Device& device, const platform::Context& context,
         std::shared_ptr<const platform::Cache> cache);

  /// Builds the kernels on first use. False if the device's compiler refuses them.
  [[nodiscard]] bool prepare();

  [[nodiscard]] cl::Event plant(const Queue& queue, const cl::Buffer& buffer, Bytes range);
  /// Zeroes the first word of `found`.
  [[nodiscard]] cl::Event reset(const Queue& queue, const cl::Buffer& found);
  /// Sets it if the marker survives in `range`.
  [[nodiscard]] cl::Event seek(const Queue& queue, const cl::Buffer& buffer, Bytes range,
                               const cl::Buffer& found);

  [[nodiscard]] std::uint32_t word() const { return word_; }

 private:
  [[nodiscard]] cl::Event enqueue(const Queue& queue, cl::Kernel& kernel, const cl::Buffer& buffer,
                                  Bytes range, cl_uint word) const;

  const platform::Device& device_;
  const platform::Context& context_;
  const std::shared_ptr<const platform::Cache> cache_;
  const cl_uint word_;
  std::mutex mutex_;
  bool refused_ = false;

  cl::Kernel plant_;
  cl::Kernel seek_;
};

}  // namespace tandem::memory
