// tandem/untyped.hpp, for the functions in algorithms.py.
#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"
#include "engine.hpp"
#include "pipeline.hpp"
#include "tandem/algorithms.hpp"
#include "tandem/gemm.hpp"

namespace tandem::python {
namespace {

using untyped::Query;

/// What a reduction combines. With a `dtype`, elements are cast to that. Otherwise integers are
/// added in 64 bits, as by NumPy.
Query terms_of(const Query& query, py::handle op, const py::object& dtype) {
  if (!dtype.is_none()) return query.as(to_host_type(py::dtype::from_args(dtype)));
  const HostType type = query.single().element();
  const bool adds = py::isinstance<py::str>(op) && op.cast<std::string_view>() == "sum";
  if (is_floating(type.scalar) || !(adds || type.boolean)) return query;
  const bool is_unsigned = !type.boolean && to_string(type.scalar).starts_with('u');
  return query.as(is_unsigned ? host_type<std::uint64_t> : host_type<std::int64_t>,
                  untyped::Conversion::checked);
}

py::object reduce_query(Call& call, Engine& engine, const Query& query, py::handle op,
                        const py::object& dtype) {
  const Query terms = terms_of(query, op, dtype);
  const Operator combine = to_operator(call, op, terms.element());
  const auto total = dtype.is_none() ? untyped::Conversion::checked : untyped::Conversion::cast;
  return to_number(
      call.run([&](auto& how) { return untyped::reduce(engine, how, terms, combine, total); })
          .value);
}

/// The flat totals of so many lines. `positions` is None, or has room for one for each.
py::array reduce_lines(Call& call, Engine& engine, const Query& query, py::handle op,
                       const py::object& dtype, std::uint64_t lines, std::uint64_t length,
                       std::uint64_t stride, py::handle positions) {
  const Query terms = terms_of(query, op, dtype);
  const Operator combine = to_operator(call, op, terms.element());
  const HostType type = terms.type() == Scalar::f16 ? host_type<float> : terms.element();
  py::array totals(dtype_of(type), py::array::ShapeContainer{lines});
  const Memory to = call.lend(totals, Direction::out);
  const Memory found = positions.is_none() ? Memory{} : call.lend(positions, Direction::out);
  const std::span where(reinterpret_cast<std::int64_t*>(found.data), found.bytes / 8);
  call.run([&](auto& how) {
    return untyped::reduce_axis(engine, how, terms, {length, stride}, combine, to, where);
  });
  return totals;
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
      result = py::array(dtype_of(query.element()), py::array::ShapeContainer{count});
      return result.mutable_data();
    });
  });
  return result;
}

Report scan_query(Call& call, Engine& engine, const Query& query, py::handle output, bool inclusive,
                  py::handle op, py::handle initial) {
  const Memory to = call.lend(output, Direction::out);
  const Operator combine = to_operator(call, op, to.type);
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

Report multiply_matrices(Call& call, Engine& engine, py::handle a, py::handle b, py::handle c,
                         std::array<std::uint64_t, 3> sizes, double alpha, double beta) {
  const Memory left = call.lend(a, Direction::in);
  const Memory right = call.lend(b, Direction::in);
  const Memory result = call.lend(c, Direction::inout);
  const Gemm product{sizes[0], sizes[1], sizes[2], alpha, beta};
  return call.run(
      [&](auto& how) { return untyped::gemm(engine, how, left, right, result, product); });
}

/// What Python passes for a parameter of an algorithm.
template <class T>
using Given = std::conditional_t<std::is_same_v<T, const Query&>, py::handle, T>;

template <class T>
decltype(auto) from_given(Call& call, Given<T>& given) {
  if constexpr (std::is_same_v<T, const Query&>) {
    return to_query(call, given);
  } else {
    return given;
  }
}

/// Takes the options in place of the call, and a source in place of the query, so that an algorithm
/// crosses from Python once.
template <class Result, class... Rest>
auto exported(Result (*algorithm)(Call&, Engine&, Rest...)) {
  return [algorithm](const py::dict& options, PythonEngine& engine, Given<Rest>... rest) {
    Call call(engine, options);
    call.describe(reinterpret_cast<std::uintptr_t>(algorithm));
    return algorithm(call, engine, from_given<Rest>(call, rest)...);
  };
}

}  // namespace

void define_algorithms(py::module_& module) {
  module.def("reduce", exported(&reduce_query));
  module.def("reduce_lines", exported(&reduce_lines));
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
  module.def("gemm", exported(&multiply_matrices));
}

}  // namespace tandem::python
