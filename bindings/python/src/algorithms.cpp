// tandem/untyped.hpp, for the functions in algorithms.py.
#include <optional>
#include <string>
#include <utility>

#include "call.hpp"
#include "tandem/engine.hpp"
#include "tandem/untyped.hpp"

namespace tandem::python {
namespace {

using untyped::Query;

Scalar to_scalar(const py::dtype& dtype) {
  const HostType type = to_host_type(dtype);
  return type.size == size_of(type.scalar) ? type.scalar : Scalar::none;
}

/// From a `tandem.Function`.
Function to_function(py::handle given) {
  Function function(given.attr("text").cast<std::string>());
  const auto definitions = given.attr("definitions").cast<std::string>();
  if (!definitions.empty()) function.definitions.push_back(definitions);
  for (const auto& [name, value] : py::dict(given.attr("captures"))) {
    function.captures.push_back({name.cast<std::string>(), to_value(value)});
  }
  return function;
}

/// From a name, or a `tandem.Operator`.
Operator to_operator(py::handle given) {
  if (py::isinstance<py::str>(given)) return to_reduction(given.cast<std::string>());
  return {to_function(given.attr("function")), to_value(given.attr("identity"))};
}

void define_queries(py::module_& module) {
  // A query points into what its call has lent, and only that call runs it.
  py::class_<Query>(module, "Query")
      .def_static("indices", &Query::indices)
      .def("zip", &Query::zip)
      .def("map",
           [](const Query& query, py::handle function, const py::dtype& dtype) {
             return query.map(to_function(function), to_scalar(dtype));
           })
      .def("filter",
           [](const Query& query, py::handle test) { return query.filter(to_function(test)); })
      .def("skip", &Query::skip)
      .def("take", &Query::take)
      .def("adjacent", &Query::adjacent);
}

py::object reduce_query(Call& call, Engine& engine, const Query& query, py::handle op) {
  const Operator combine = to_operator(op);
  return to_number(
      call.run([&](auto& how) { return untyped::reduce(engine, how, query, combine); }).value);
}

std::uint64_t count_query(Call& call, Engine& engine, const Query& query) {
  return call.run([&](auto& how) { return untyped::count(engine, how, query); }).value;
}

py::object find_extremes(Call& call, Engine& engine, const Query& query) {
  const auto found =
      call.run([&](auto& how) { return untyped::min_max(engine, how, query); }).value;
  if (!found) return py::none();
  return py::make_tuple(to_number(found->min), to_number(found->max), found->min_position,
                        found->max_position);
}

Report store_query(Call& call, Engine& engine, const Query& query, py::handle output) {
  const Memory to = call.lend(output, Direction::out);
  return call.run([&](auto& how) { return untyped::store(engine, how, query, to); });
}

std::uint64_t copy_query(Call& call, Engine& engine, const Query& query, py::handle output) {
  const Memory to = call.lend(output, Direction::out);
  return call.run([&](auto& how) { return untyped::copy(engine, how, query, to); }).value;
}

py::array collect_query(Call& call, Engine& engine, const Query& query) {
  py::array result;
  call.run([&](auto& how) {
    return untyped::collect(engine, how, query, [&](std::uint64_t count) {
      const py::gil_scoped_acquire held;
      result = py::array(to_dtype(query.type()), py::array::ShapeContainer{count});
      return result.mutable_data();
    });
  });
  return result;
}

Report scan_query(Call& call, Engine& engine, const Query& query, py::handle output, bool inclusive,
                  py::handle op, py::handle initial) {
  const Memory to = call.lend(output, Direction::out);
  const Operator combine = to_operator(op);
  const auto first = initial.is_none() ? std::nullopt : std::optional(to_value(initial));
  const auto kind = inclusive ? untyped::Scan::inclusive : untyped::Scan::exclusive;
  return call.run(
      [&](auto& how) { return untyped::scan(engine, how, query, to, kind, combine, first); });
}

Report count_bins(Call& call, Engine& engine, const Query& query, py::handle counts, double low,
                  double high) {
  const Memory to = call.lend(counts, Direction::out);
  return call.run([&](auto& how) { return untyped::histogram(engine, how, query, to, low, high); });
}

Report sort_keys(Call& call, Engine& engine, py::handle keys, py::handle values, bool descending) {
  const Memory sorted = call.lend(keys, Direction::inout);
  std::optional<Memory> followers;
  if (!values.is_none()) followers = call.lend(values, Direction::inout);
  const Order order = descending ? Order::descending : Order::ascending;
  return call.run([&](auto& how) { return untyped::sort(engine, how, sorted, followers, order); });
}

template <auto algorithm>
Report write_from_value(Call& call, Engine& engine, py::handle output, py::handle number) {
  const Memory to = call.lend(output, Direction::out);
  const Value value = to_value(number);
  return call.run([&](auto& how) { return algorithm(engine, how, to, value); });
}

Report write_random(Call& call, Engine& engine, py::handle output, bool normal,
                    std::uint64_t seed) {
  const Memory to = call.lend(output, Direction::out);
  const auto law = normal ? untyped::Distribution::normal : untyped::Distribution::uniform;
  return call.run([&](auto& how) { return untyped::random(engine, how, to, law, seed); });
}

}  // namespace

void define_algorithms(py::module_& module) {
  define_queries(module);
  py::class_<Call>(module, "Call")
      .def(py::init<const py::dict&>())
      .def("load",
           [](Call& call, py::handle data) { return Query::from(call.lend(data, Direction::in)); })
      .def("reduce", &reduce_query)
      .def("count", &count_query)
      .def("min_max", &find_extremes)
      .def("store", &store_query)
      .def("copy", &copy_query)
      .def("collect", &collect_query)
      .def("scan", &scan_query)
      .def("histogram", &count_bins)
      .def("sort", &sort_keys)
      .def("fill", &write_from_value<untyped::fill>)
      .def("iota", &write_from_value<untyped::iota>)
      .def("random", &write_random);
}

}  // namespace tandem::python
