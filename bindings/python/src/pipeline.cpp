#include "pipeline.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "resident.hpp"
#include "tandem/algorithms.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;
using untyped::Conversion;
using untyped::Query;

/// An array that can be lent again and again, which a list or an iterator cannot.
py::object lasting(py::handle data) {
  if (find_instance<Resident>(data)) return py::reinterpret_borrow<py::object>(data);
  return to_ndarray(data, /*written=*/false);
}

Memory placeholder_for(py::handle data) {
  const py::array array = to_ndarray(data, /*written=*/false);
  return {.bytes = static_cast<std::size_t>(array.nbytes()), .type = to_host_type(array.dtype())};
}

/// Whether a Python float that a function captures can be a `float`. A `double` is slow on most
/// GPUs, and bars some.
bool prefers_float(HostType elements, Scalar result) {
  return elements.scalar != Scalar::f64 && result != Scalar::f64 &&
         (elements.scalar == Scalar::f32 || elements.size <= 2 || result == Scalar::f32);
}

Value to_capture(py::handle value, bool as_float) {
  if (!as_float || !PyFloat_CheckExact(value.ptr())) return to_value(value);
  using Limits = std::numeric_limits<float>;
  const auto real = value.cast<double>();
  const bool in_range = real == 0 || !std::isfinite(real) ||
                        (std::abs(real) >= Limits::min() && std::abs(real) <= Limits::max());
  return in_range ? detail::pack(static_cast<float>(real)) : detail::pack(real);
}

bool is_table(py::handle value) {
  return py::isinstance<py::array>(value) ? py::array::ensure(value).ndim() != 0
                                          : PyObject_HasAttrString(value.ptr(), "__len__") != 0;
}

/// From a text, or a `tandem.Function`, whose tables are appended to `tables`.
Function to_function(py::handle given, bool as_float, std::vector<py::object>& tables) {
  if (py::isinstance<py::str>(given)) return given.cast<std::string_view>();
  const py::object captures = py::getattr(given, "captures", py::none());
  if (captures.is_none()) {
    throw ArgumentError("A " + type_name(given) +
                        " cannot run on a device. Pass OpenCL C, such as '2 * x'.");
  }
  Function function(given.attr("text").cast<std::string>());
  const auto definitions = given.attr("definitions").cast<std::string>();
  if (!definitions.empty()) function.definitions.push_back(definitions);
  for (const auto& [key, value] : py::dict(captures)) {
    const auto name = key.cast<std::string>();
    if (!PyFloat_Check(value.ptr()) && !PyLong_Check(value.ptr()) && is_table(value)) {
      function.tables.push_back({name, placeholder_for(tables.emplace_back(lasting(value)))});
    } else {
      function.captures.push_back({name, to_capture(value, as_float)});
    }
  }
  return function;
}

void lend_for(Call& call, Memory& placeholder, py::handle array) {
  Memory lent = call.lend(array, Direction::in);
  if (lent.bytes != placeholder.bytes || lent.type.scalar != placeholder.type.scalar) {
    throw ArgumentError(
        "An array has changed its size or dtype since its pipeline was made. Make a new pipeline.");
  }
  placeholder = std::move(lent);
}

/// Takes the arrays of the function's tables from `next` on.
void lend_tables(Call& call, Function& function, std::vector<py::object>::const_iterator& next) {
  call.describe(std::hash<std::string>()(function.text));
  for (Function::Table& table : function.tables) lend_for(call, table.elements, *next++);
}

PythonPipeline to_pipeline(py::handle source) {
  if (const PythonPipeline* const pipeline = Boxed<PythonPipeline>::find(source)) return *pipeline;
  const py::object array = lasting(source);
  return {Query::from(placeholder_for(array)), {array}, array};
}

PythonPipeline zipped(const PythonPipeline& first, py::handle other) {
  const PythonPipeline second = to_pipeline(other);
  PythonPipeline result{first.query.zip(second.query), first.arrays,
                        first.shape_owner ? first.shape_owner : second.shape_owner};
  result.arrays.insert(result.arrays.end(), second.arrays.begin(), second.arrays.end());
  return result;
}

py::object from_sources(py::handle /*module*/, Objects sources, py::handle keywords) {
  if (sources.empty() || keywords) throw py::type_error("from_ takes arrays, as in from_(a, b).");
  if (sources.size() == 1 && Boxed<PythonPipeline>::find(sources[0]))
    return py::reinterpret_borrow<py::object>(sources[0]);
  PythonPipeline result = to_pipeline(sources[0]);
  for (const py::handle other : sources.subspan(1)) result = zipped(result, other);
  return Boxed<PythonPipeline>::make(std::move(result));
}

PythonPipeline mapped(const PythonPipeline& self, py::handle function, const py::object& dtype) {
  const HostType own = common_type(self.query);
  const HostType result = dtype.is_none() ? own : to_host_type(py::dtype::from_args(dtype));
  std::vector<py::object> arrays = self.arrays;
  const Function converted = to_function(function, prefers_float(own, result.scalar), arrays);
  return {
      self.query.map(converted, result, dtype.is_none() ? Conversion::checked : Conversion::cast),
      std::move(arrays), self.shape_owner};
}

PythonPipeline filtered(const PythonPipeline& self, py::handle predicate) {
  std::vector<py::object> arrays = self.arrays;
  const Function converted =
      to_function(predicate, prefers_float(common_type(self.query), Scalar::none), arrays);
  return {self.query.filter(converted), std::move(arrays), self.shape_owner};
}

std::uint64_t to_count(py::handle count) {
  const auto index = py::reinterpret_steal<py::object>(PyNumber_Index(count.ptr()));
  if (!index) throw py::error_already_set();
  if (py::detail::make_caster<std::uint64_t> caster; caster.load(index, /*convert=*/false))
    return caster;
  throw ArgumentError(std::string(py::str(index)) +
                      " is no count of elements. Give one from 0 to 2^64 - 1.");
}

}  // namespace

Query to_query(Call& call, py::handle source) {
  const PythonPipeline* const pipeline = Boxed<PythonPipeline>::find(source);
  if (!pipeline) return Query::from(call.lend(source, Direction::in));
  std::vector<Query::Step> steps = pipeline->query.steps();
  auto next = pipeline->arrays.cbegin();
  for (Query::Step& step : steps) {
    if (step.kind == Query::Step::Kind::load) lend_for(call, step.memory, *next++);
    if (step.function) lend_tables(call, *step.function, next);
  }
  call.describe(std::bit_width(pipeline->query.size()));
  return {std::move(steps), pipeline->query.values(), pipeline->query.size()};
}

Operator to_operator(Call& call, py::handle given, HostType elements) {
  if (py::isinstance<py::str>(given)) return to_reduction(given.cast<std::string_view>());
  if (!py::hasattr(given, "function") || !py::hasattr(given, "identity")) {
    throw ArgumentError(std::string(py::repr(given)) +
                        " is no operator. Pass a name such as 'max', or an Operator.");
  }
  std::vector<py::object> tables;
  Function function =
      to_function(given.attr("function"), prefers_float(elements, Scalar::none), tables);
  auto next = tables.cbegin();
  lend_tables(call, function, next);
  return {std::move(function), to_value(given.attr("identity"))};
}

HostType common_type(const Query& query) {
  HostType common = query.element();
  for (const std::size_t value : query.values()) {
    const HostType type = query.steps()[value].type;
    if (type.scalar == common.scalar && type.boolean == common.boolean) continue;
    common = to_host_type(
        py::module_::import("numpy").attr("promote_types")(dtype_of(common), dtype_of(type)));
  }
  return common;
}

py::dtype dtype_of(HostType type) {
  return type.boolean ? py::dtype::of<bool>() : to_dtype(type.scalar);
}

void define_pipelines(py::module_& module) {
  using Self = const PythonPipeline&;
  using Class = Boxed<PythonPipeline>;
  Class::define(module, "Pipeline", "tandem._core.Pipeline");
  Class::def_property("dtype", [](Self self) { return dtype_of(common_type(self.query)); });
  Class::def_property("shape", [](Self self) -> py::object {
    return self.shape_owner ? py::object(self.shape_owner.attr("shape"))
                            : py::make_tuple(self.query.size());
  });
  Class::def("zip", &zipped, "other"_a);
  Class::def("map", &mapped, "function"_a, "dtype"_a = py::none());
  Class::def("filter", &filtered, "predicate"_a);
  Class::def(
      "astype",
      [](Self self, const py::object& dtype) {
        return PythonPipeline{self.query.as(to_host_type(py::dtype::from_args(dtype))), self.arrays,
                              self.shape_owner};
      },
      "dtype"_a);
  Class::def(
      "skip",
      [](Self self, py::handle n) {
        return PythonPipeline{self.query.skip(to_count(n)), self.arrays};
      },
      "count"_a);
  Class::def(
      "take",
      [](Self self, py::handle n) {
        return PythonPipeline{self.query.take(to_count(n)), self.arrays};
      },
      "count"_a);
  Class::def("adjacent", [](Self self) {
    PythonPipeline result{self.query.adjacent(), self.arrays};
    result.arrays.insert(result.arrays.end(), self.arrays.begin(), self.arrays.end());
    return result;
  });
  define_fast<from_sources>(
      module, "from_",
      "from_(source, /, *others)\n--\n\n"
      "The elements of an array in C order, zipped with those of any others.");
  module.def(
      "indices", [](py::handle count) { return PythonPipeline{Query::indices(to_count(count))}; },
      "count"_a, "0, 1, 2 and so on, as uint64, from no memory.");
}

}  // namespace tandem::python
