#pragma once
// Drivers do not survive `fork`: the child has their locks and handles, but none of their threads.
// So a child that was forked after the first use of a driver may neither use nor free anything.
#include <memory>
#include <utility>

namespace tandem::platform {

/// Call before using a driver. From then on, `is_forked_child` is true in children of this process.
/// Throws as `refuse_forked_child` does.
void watch_for_fork();

/// One atomic load.
[[nodiscard]] bool is_forked_child();

/// Throws DeviceError if `is_forked_child`.
void refuse_forked_child();

/// The same object, under an owner that never frees it in a forked child.
template <class T>
[[nodiscard]] std::shared_ptr<T> leaked_after_fork(std::shared_ptr<T> object) {
  T* const address = object.get();
  return {address, [owner = new std::shared_ptr<T>(std::move(object))](T*) {
            if (!is_forked_child()) delete owner;
          }};
}

}  // namespace tandem::platform
