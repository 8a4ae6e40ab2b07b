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
/// The methods that take a queue only enqueue, and need `DeviceContext::launching` held. Ranges are
/// whole words.
class Marker {
 public:
  static constexpr std::uint64_t block_bytes = 4096;

  Marker(const platform::Device& device, const platform::Context& context,
         std::shared_ptr<const platform::Cache> cache);

  /// Builds the kernels on first use. False if the device's compiler refuses them.
  [[nodiscard]] bool prepare();

  [[nodiscard]] cl::Event plant(const Queue& queue, const cl::Buffer& buffer, const Runs& runs);
  /// Zeroes the first words of `flags`.
  [[nodiscard]] cl::Event reset(const Queue& queue, const cl::Buffer& flags,
                                std::uint64_t words = 1);
  /// Sets the first word of `found` if the marker survives in `runs`.
  [[nodiscard]] cl::Event seek(const Queue& queue, const cl::Buffer& buffer, const Runs& runs,
                               const cl::Buffer& found);
  /// Sets a word of `changed` for each block in which the first `bytes` of two buffers differ.
  [[nodiscard]] cl::Event compare(const Queue& queue, const cl::Buffer& buffer,
                                  const cl::Buffer& old, std::uint64_t bytes,
                                  const cl::Buffer& changed);

  [[nodiscard]] std::uint32_t word() const { return word_; }

 private:
  [[nodiscard]] cl::Event enqueue(const Queue& queue, cl::Kernel& kernel, const cl::Buffer& buffer,
                                  const Runs& runs, cl_uint word) const;

  const platform::Device& device_;
  const platform::Context& context_;
  const std::shared_ptr<const platform::Cache> cache_;
  const cl_uint word_;
  std::mutex mutex_;
  bool refused_ = false;

  cl::Kernel plant_;
  cl::Kernel compare_;
  cl::Kernel seek_;
};

}  // namespace tandem::memory
