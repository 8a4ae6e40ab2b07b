#pragma once
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstring>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "memory/host_pixels.hpp"
#include "memory/spin.hpp"

namespace tandem::memory {

/// A copy of one row of bytes, or of several.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;  ///< In each row.
  std::size_t rows = 1;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;
  PixelConversion conversion;  ///< If there is one, `bytes` counts those of the host's pixels.

  [[nodiscard]] std::size_t total() const { return bytes * rows; }
  /// Only if `from` may be written.
  [[nodiscard]] Copy reversed() const {
    Copy back{const_cast<std::byte*>(from), to, bytes, rows, from_pitch, to_pitch, conversion};
    back.conversion.to_device = !conversion.to_device;
    return back;
  }
  /// Copies on this thread.
  void run() const {
    for (std::size_t row = 0; row < rows; ++row) {
      if (conversion) {
        conversion.run(to + row * to_pitch, from + row * from_pitch, bytes);
      } else {
        std::memcpy(to + row * to_pitch, from + row * from_pitch, bytes);
      }
    }
  }
};

/// Threads for work on the host's memory: one core moves about a fifth of what a PCIe 5 link
/// carries. Any number of callers share them, and each works on its own job too.
class CopyTeam {
 public:
  /// `threads` counts the caller. The others start when first needed.
  explicit CopyTeam(unsigned threads) : threads_(threads) {}
  ~CopyTeam();

  [[nodiscard]] unsigned threads() const { return threads_; }

  /// Calls `task(0)` to `task(count - 1)` and waits. If one throws, those not begun are skipped and
  /// the exception is rethrown.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

  /// Calls `task(begin, end)` on blocks that cover `[0, bytes)`, cut at multiples of `grain`.
  void for_blocks(std::size_t bytes, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& task);

  void copy(std::span<const Copy> copies);
  void copy(Copy one) { copy({&one, 1}); }

 private:
  struct Job;
  using Lock = std::unique_lock<BriefMutex>;

  void serve();
  void advance(Job& job, Lock& lock);

  const unsigned threads_;
  BriefMutex mutex_;
  std::condition_variable_any wake_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_open_jobs_ = false;
  bool closing_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace tandem::memory
