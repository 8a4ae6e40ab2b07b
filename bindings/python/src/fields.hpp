#pragma once
#include <pybind11/numpy.h>

#include "tandem/parameter.hpp"

namespace tandem::python {

/// Throws ArgumentError if a structured dtype has a field where the kernel's type has one of
/// another type, or if the two have a field of one name in different places. The engine itself
/// knows only a struct's size.
void check_fields(const pybind11::dtype& dtype, const Type& type);

}  // namespace tandem::python
