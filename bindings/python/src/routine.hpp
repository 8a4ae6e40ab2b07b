#pragma once
// Work that the user's own function enqueues, and the handles of other OpenCL libraries.
#include "call.hpp"
#include "tandem/routine.hpp"

namespace tandem::python {

/// `tandem.Routine`.
struct PythonRoutine {
  Routine settings;  ///< All but `enqueue`.
  py::function function;

  /// For one `call.run`, which raises what the function raises.
  [[nodiscard]] Routine bound_to(Call& call) const;
};

/// From a PyOpenCL object, which has it as `int_ptr`, or from an address.
[[nodiscard]] void* to_opencl_handle(py::handle object);

void define_routines(py::module_& module);

}  // namespace tandem::python
