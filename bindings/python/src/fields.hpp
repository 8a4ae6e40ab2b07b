#pragma once
#include <pybind11/numpy.h>

#include "tandem/parameter.hpp"

namespace tandem::python {

/// `check_fields` for a structured dtype. Any other passes.
void check_record(const pybind11::dtype& dtype, const Type& type);

}  // namespace tandem::python
