// tandem/untyped.hpp, for the functions in algorithms.py.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"
#include "engine.hpp"
#include "tandem/algorithms.hpp"

namespace tandem::python {
namespace {

using untyped::Query;

untyped::Conversion to_conversion(py::handle stated) {
  return stated.cast<bool>() ? untyped::Conversion::cast : untyped::Conversion::checked;
}

/// From a text, or a `tandem.Function`.
Function to_function(py::handle given) {
  if (py::isinstance<py::str>(given)) return given.cast<std::string_view>();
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

/// Carries out a `tandem.Pipeline`'s steps on a stack. The query points into what `call` has lent.
Query to_query(Call& call, const py::tuple& steps) {
  std::vector<Query> stack;
  for (const py::handle entry : steps) {
    const auto step = entry.cast<py::tuple>();
    const auto name = step[0].cast<std::string_view>();
    if (name == "load" || name == "indices") {
      stack.push_back(name == "load" ? Query::from(call.lend(step[1], Direction::in))
                                     : Query::indices(step[1].cast<std::uint64_t>()));
      continue;
    }
    Query& top = stack.at(stack.size() - 1);
    if (name == "zip") {
      Query& first = stack.at(stack.size() - 2);
      first = first.zip(top);
      stack.pop_back();
    } else {
      top = name == "map"  ? top.map(to_function(step[1]), to_host_type(step[2].cast<py::dtype>()),
                                     to_conversion(step[3]))
            : name == "as" ? top.as(to_host_type(step[1].cast<py::dtype>()), to_conversion(step[2]))
            : name == "filter" ? top.filter(to_function(step[1]))
            : name == "skip"   ? top.skip(step[1].cast<std::uint64_t>())
            : name == "take"   ? top.take(step[1].cast<std::uint64_t>())
                               : top.adjacent();
    }
  }
  return std::move(stack.at(0));
}

py::object reduce_query(Call& call, Engine& engine, const Query& query, py::handle op,
                        py::handle stated) {
  const Operator combine = to_operator(op);
  const untyped::Conversion total = to_conversion(stated);
  return to_number(
      call.run([&](auto& how) { return untyped::reduce(engine, how, query, combine, total); })
          .value);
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
      const WithGil held;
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

double to_bound(py::handle number) {
  const auto given = number.cast<py::object>();
  return PyIndex_Check(given.ptr()) ? detail::exact_bound(to_value(given))
                                    : static_cast<double>(py::float_(given));
}

Report count_bins(Call& call, Engine& engine, const Query& query, py::handle counts, py::handle low,
                  py::handle high) {
  const Memory to = call.lend(counts, Direction::out);
  const double bounds[] = {to_bound(low), to_bound(high)};
  return call.run(
      [&](auto& how) { return untyped::histogram(engine, how, query, to, bounds[0], bounds[1]); });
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

/// Takes the options in place of the call, and a pipeline's steps in place of the query, so that an
/// algorithm crosses from Python once.
template <class Result, class... Rest>
auto exported(Result (*algorithm)(Call&, Engine&, const Query&, Rest...)) {
  return [algorithm](const py::dict& options, PythonEngine& engine, const py::tuple& steps,
                     Rest... rest) {
    Call call(options);
    return algorithm(call, engine, to_query(call, steps), rest...);
  };
}

template <class... Rest>
auto exported(Report (*algorithm)(Call&, Engine&, py::handle, Rest...)) {
  return
      [algorithm](const py::dict& options, PythonEngine& engine, py::handle output, Rest... rest) {
        Call call(options);
        return algorithm(call, engine, output, rest...);
      };
}

}  // namespace

void define_algorithms(py::module_& module) {
  module.def("reduce", exported(&reduce_query));
  module.def("count", exported(&count_query));
  module.def("min_max", exported(&find_extremes));
  module.def("store", exported(&store_query));
  module.def("copy", exported(&copy_query));
  module.def("collect", exported(&collect_query));
  module.def("scan", exported(&scan_query));
  module.def("histogram", exported(&count_bins));
  module.def("sort", exported(&sort_keys));
  module.def("fill", exported(&write_from_value<untyped::fill>));
  module.def("iota", exported(&write_from_value<untyped::iota>));
  module.def("random", exported(&write_random));
}

}  // namespace tandem::python
