#pragma once
#include <mutex>
#include <vector>

#include "icd/object.hpp"

namespace tandem::icd {

/// What a program wants called when an object is gone. Any thread may add one.
template <class Handle>
class DestructorCallbacks {
 public:
  using Function = void(CL_CALLBACK*)(Handle, void*);

  void add(Function function, void* data) {
    require(function != nullptr, CL_INVALID_VALUE);
    const std::lock_guard lock(mutex_);
    callbacks_.emplace(callbacks_.begin(), function, data);
  }
  [[nodiscard]] bool empty() const { return callbacks_.empty(); }
  /// A function that calls them, the latest first, and that may outlive the object.
  [[nodiscard]] auto take(Handle handle) {
    return [handle, callbacks = std::move(callbacks_)] {
      for (const auto& [function, data] : callbacks) function(handle, data);
    };
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<Function, void*>> callbacks_;
};

}  // namespace tandem::icd
