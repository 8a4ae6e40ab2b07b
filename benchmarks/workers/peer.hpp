#pragma once
// What the OpenCL peers share. Each works as a careful user would: built once, buffers kept.
#include "workers/worker.hpp"

namespace bench {

/// A peer's copies of a task's arrays. Transfers may return before they have finished.
struct Mirror {
  std::function<void(Slot)> upload;
  std::function<void(Slot, std::size_t count)> download;
  std::function<void()> finish;
};

/// Puts the transfers that the task's place needs around `compute`, which works on the copies.
/// Gives nothing for an empty `compute`, or for Tandem's own pinned arrays.
std::optional<Work> through(const Mirror& mirror, Task& task, const Call& compute);

}  // namespace bench
