#pragma once
// Pipelines and their functions. Each is converted once, when it is made, and a call only lends its
// arrays.
#include <vector>

#include "boxed.hpp"
#include "call.hpp"
#include "tandem/untyped.hpp"

namespace tandem::python {

/// `tandem.Pipeline`, in a box.
struct PythonPipeline {
  untyped::Query query;  ///< Its loads and tables have their types and sizes, but no addresses.
  std::vector<py::object> arrays;  ///< For each step in turn: its array, or its function's tables.
  py::object shape_owner;          ///< The array whose shape it has; null if it is flat.
};

/// From a Pipeline, or from what `Call::lend` takes. It points into what `call` holds.
[[nodiscard]] untyped::Query to_query(Call& call, py::handle source);
/// From a name, or a `tandem.Operator` on such elements. It points into what `call` holds.
[[nodiscard]] Operator to_operator(Call& call, py::handle given, HostType elements);
/// The type that holds all of an element's values.
[[nodiscard]] HostType common_type(const untyped::Query& query);
/// `to_dtype` that tells a bool from a byte.
[[nodiscard]] py::dtype dtype_of(HostType type);

void define_pipelines(py::module_& module);

}  // namespace tandem::python

template <>
class pybind11::detail::type_caster<tandem::python::PythonPipeline>
    : public tandem::python::BoxedCaster<tandem::python::PythonPipeline> {};
