#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <vector>

#include "tandem/array.hpp"

namespace tandem::python {

using Access = UntypedArray::Access;

/// An ndarray with the dtype, shape and strides of `layout`, over memory that `owner` keeps alive.
[[nodiscard]] pybind11::array view_like(const pybind11::array& layout, const void* data,
                                        pybind11::handle owner);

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

  /// All of the elements, in C order.
  Resident(UntypedArray array, const std::vector<pybind11::ssize_t>& shape,
           const pybind11::dtype& dtype);
  /// Those that `part`, a view of the whole's layout, selects.
  Resident(const Resident& whole, pybind11::array part);

  /// The elements on the host, lent for as long as the result or a view of it lives.
  [[nodiscard]] pybind11::array view(Access access) const;

  /// For a call. While a leftover could write unnoticed, or be made stale, that is the host's
  /// copy as a plain range, which needs no notice; otherwise it is the Array.
  [[nodiscard]] Memory lend(Direction direction);
  void keep_if_in_use(Leftover leftover);

  UntypedArray elements;  ///< From the lowest to the highest, with any gaps that a slice leaves.
  HostType type;
  /// Says where each element lies in the host's memory, so that NumPy can work out slices. It holds
  /// no loan, so its values must not be used.
  pybind11::array layout;

 private:
  void forget_unused();

  /// An Array and its parts share them.
  std::shared_ptr<std::vector<Leftover>> leftovers_ = std::make_shared<std::vector<Leftover>>();
};

void define_arrays(pybind11::module_& module);

}  // namespace tandem::python
