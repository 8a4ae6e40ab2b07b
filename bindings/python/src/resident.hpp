#pragma once
#include <pybind11/pybind11.h>

#include <memory>
#include <vector>

#include "tandem/array.hpp"

namespace tandem::python {

/// The compiled part of `tandem.Array`.
class Resident {
 public:
  /// What is left of a `with` block's view. NumPy cannot revoke a slice or a memoryview of it.
  struct Leftover {
    pybind11::weakref base;  ///< The ndarray that the view and all its slices refer to.
    pybind11::weakref view;
    bool view_was_shared = false;  ///< Something but a variable held it, as a memoryview would.
    bool writable = false;

    /// Whether anything but the view itself, which is now read-only, may reach the memory.
    [[nodiscard]] bool reaches_memory() const;
  };

  Resident(UntypedArray array, HostType element) : elements(std::move(array)), type(element) {}

  [[nodiscard]] Resident subspan(std::size_t first, std::size_t count) const;

  /// For a call. While a leftover could write unnoticed, or be made stale, that is the host's
  /// copy as a plain range, which needs no notice; otherwise it is the Array.
  [[nodiscard]] Memory lend(Direction direction);
  void keep_if_in_use(Leftover leftover);

  UntypedArray elements;
  HostType type;

 private:
  void forget_unused();

  /// An Array and its parts share them.
  std::shared_ptr<std::vector<Leftover>> leftovers_ = std::make_shared<std::vector<Leftover>>();
};

void define_arrays(pybind11::module_& module);

}  // namespace tandem::python
