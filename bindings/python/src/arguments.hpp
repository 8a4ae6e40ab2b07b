#pragma once
// A launch's grid and arguments, from Python's objects.
#include <vector>

#include "boxed.hpp"
#include "call.hpp"
#include "tandem/grid.hpp"
#include "tandem/kernel.hpp"

namespace tandem::python {

/// From a number, a tuple or a Grid.
[[nodiscard]] Grid to_grid(py::handle items);
/// For the kernel of this name. They point into what `call` holds.
[[nodiscard]] std::vector<Argument> to_arguments(Call& call, const std::string& name,
                                                 const std::vector<Parameter>& parameters,
                                                 const Grid& grid, Objects given);
[[nodiscard]] Objects items_of(py::handle tuple);

void define_arguments(py::module_& module);

}  // namespace tandem::python
