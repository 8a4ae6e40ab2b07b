#include "arguments.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <utility>

#include "fields.hpp"
#include "image.hpp"
#include "tandem/untyped.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;

/// What `in_`, `out` and `inout` make. Its data is lent only to a command, so it may be reused.
struct Declared {
  py::object data;
  Memory promise;      ///< Only its direction and reach are set.
  py::object partner;  ///< The function of `touches`, or the counter of `appended`.
  std::optional<PixelFormat> format;

  [[nodiscard]] Declared with(Memory next) const {
    return {data, std::move(next), partner, format};
  }
};

}  // namespace
}  // namespace tandem::python

template <>
class pybind11::detail::type_caster<tandem::python::Declared>
    : public tandem::python::BoxedCaster<tandem::python::Declared> {};

namespace tandem::python {
namespace {

/// As `operator.index`: an int, or a NumPy integer.
py::int_ to_index(py::handle number) {
  PyObject* const index = PyNumber_Index(number.ptr());
  if (!index) throw py::error_already_set();
  return py::reinterpret_steal<py::int_>(index);
}

Grid::Extent to_extent(Objects numbers, std::uint64_t rest) {
  if (numbers.empty() || numbers.size() > 3) {
    throw ArgumentError("A grid has 1 to 3 dimensions. Give that many numbers.");
  }
  Grid::Extent extent{{rest, rest, rest}, 0};
  for (const py::handle number : numbers) {
    extent.values[extent.dimensions++] = PyLong_AsUnsignedLongLong(to_index(number).ptr());
    if (!PyErr_Occurred()) continue;
    PyErr_Clear();
    throw ArgumentError("A grid size or offset is negative, or passes 2^64. Check its arithmetic.");
  }
  return extent;
}

Grid grid_of(Objects size) { return {to_extent(size, 1), {{1, 1, 1}, 0}, {}}; }

/// The function is only borrowed, since the engine's threads could not free it without the GIL.
Touches to_touches(py::handle function, unsigned dimensions) {
  return [=](const Piece& piece) {
    const WithGil held;
    try {
      py::tuple ids(dimensions);
      for (unsigned d = 0; d < dimensions; ++d) {
        ids[d] =
            py::handle(reinterpret_cast<PyObject*>(&PyRange_Type))(piece.begin[d], piece.end[d]);
      }
      std::vector<Elements> ranges;
      for (const py::handle range : function(*ids)) {
        const auto [begin, end] = range.cast<std::pair<std::uint64_t, std::uint64_t>>();
        ranges.push_back({begin, end});
      }
      return ranges;
    } catch (const std::exception& error) {
      throw ArgumentError(
          std::string("A touches function must give (begin, end) pairs of counts, but failed: ") +
          error.what());
    }
  };
}

/// Python's own numbers have no width, so they take the parameter's, where they fit.
std::string bytes_as(py::handle number, const Type& type) {
  if (type.scalar == Scalar::none || type.scalar == Scalar::f16 ||
      (!is_floating(type.scalar) && !PyIndex_Check(number.ptr()))) {
    throw ArgumentError("the kernel takes " + type.name + ", which cannot hold " +
                        std::string(py::repr(number)) + ". Pass a NumPy value of that type.");
  }
  return untyped::convert(to_value(number), {type.scalar, size_of(type.scalar)}, "the value").bytes;
}

/// The engine lets bytes and vectors differ in signedness, for languages that lack unsigned types.
Value to_numpy_value(py::handle given, const Type& type) {
  Value value = to_value(given);
  const Scalar scalar = value.type.scalar;
  const std::size_t size = size_of(scalar);
  if (scalar == Scalar::none) {
    check_record(py::array::ensure(given).dtype(), type);
  } else if (scalar != type.scalar && size == size_of(type.scalar) && !is_floating(scalar) &&
             !is_floating(type.scalar)) {
    for (std::size_t at = 0; at < std::min(value.bytes.size(), type.lanes * size); at += size) {
      std::ignore = untyped::convert({value.bytes.substr(at, size), {scalar, size}},
                                     {type.scalar, size}, "the value");
    }
  }
  return value;
}

/// A NumPy scalar of the parameter's own type needs no check, and no array made of it.
bool is_numpy_scalar_of(py::handle given, const Type& type) {
  static std::array<PyObject*, static_cast<std::size_t>(Scalar::f64) + 1> classes{};
  if (type.scalar == Scalar::none || type.lanes != 1) return false;
  PyObject*& known = classes[static_cast<std::size_t>(type.scalar)];
  if (!known) known = py::object(to_dtype(type.scalar).attr("type")).release().ptr();
  return py::type::handle_of(given).ptr() == known;
}

Value bytes_of_scalar(py::handle given, const Type& type) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(given.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw py::error_already_set();
  Value value{{static_cast<const char*>(buffer.buf), type.size}, {type.scalar, type.size}};
  PyBuffer_Release(&buffer);
  return value;
}

Value to_parameter_value(py::handle given, const Type& type) {
  if (is_numpy_scalar_of(given, type)) return bytes_of_scalar(given, type);
  const bool number = PyFloat_CheckExact(given.ptr()) || PyLong_Check(given.ptr());
  if (!number && !PyTuple_Check(given.ptr()) && !PyList_Check(given.ptr()))
    return to_numpy_value(given, type);
  if ((number ? 1 : py::len(given)) != type.lanes) {
    throw ArgumentError("the kernel takes " + type.name + ". Pass " + std::to_string(type.lanes) +
                        " numbers.");
  }
  Value value{number ? bytes_as(given, type) : "", {type.scalar, type.size}};
  if (!number) {
    for (const py::handle lane : given) value.bytes += bytes_as(lane, type);
  }
  value.bytes.resize(type.size);  // Three lanes take the room of four.
  return value;
}

std::size_t position_of(const py::object& counter, Objects arguments) {
  if (py::isinstance<py::int_>(counter)) return counter.cast<std::size_t>();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Declared* const declared = Boxed<Declared>::find(arguments[i]);
    if (counter.is(py::handle(arguments[i])) || (declared && declared->data.is(counter))) return i;
  }
  throw ArgumentError("its counter is not an argument of this run. Pass the same object as both.");
}

Argument to_launch_argument(Call& call, py::handle given, const Parameter& parameter,
                            const Grid& grid, Objects all) {
  if (given.is_none()) return nullptr;
  const Declared* const declared = Boxed<Declared>::find(given);
  if (parameter.kind == Parameter::Kind::value) {
    if (declared) {
      throw ArgumentError("the kernel takes a value here. Pass it without in_, out or inout.");
    }
    return to_parameter_value(given, parameter.type);
  }
  if (parameter.kind == Parameter::Kind::sampler) {
    if (const auto* const sampler = find_instance<Sampler>(given)) return *sampler;
    throw ArgumentError("the kernel takes a sampler here. Pass a tandem.Sampler.");
  }
  if (declared) {
    if (declared->format && !is_image(parameter)) {
      throw ArgumentError("the kernel takes no image here. Pass it without image().");
    }
    const Direction direction = declared->promise.direction;
    Memory memory = is_image(parameter) ? lend_image(call, declared->data, direction, parameter,
                                                     declared->format.value_or(PixelFormat{}))
                                        : call.lend(declared->data, direction, &parameter.type);
    memory.reach = declared->promise.reach;
    if (memory.reach.kind == Reach::Kind::custom) {
      call.keep(declared->partner);
      memory.reach.touches = to_touches(declared->partner, grid.size().dimensions);
    } else if (memory.reach.kind == Reach::Kind::appended) {
      memory.reach.counter_index = position_of(declared->partner, all);
    }
    return memory;
  }
  // OpenCL C states which way an image travels.
  if (is_image(parameter))
    return lend_image(call, given, parameter.read_only ? Direction::in : Direction::out, parameter,
                      {});
  if (parameter.kind == Parameter::Kind::local) {
    if (const auto* const local = find_instance<Local>(given)) return *local;
    throw ArgumentError("the kernel takes __local memory here. Pass tandem.local(dtype, count).");
  }
  throw ArgumentError("the kernel takes an array here, not a bare " + type_name(given) +
                      ". Pass in_(a), out(a) or inout(a).");
}

template <Direction direction>
py::object declare(py::handle /*module*/, Objects given, py::handle keywords) {
  const bool by_name = keywords && py::len(keywords) == 1 && keywords.contains("data");
  if (given.size() + by_name != 1 || (keywords && !by_name))
    throw py::type_error("in_, out and inout take one array, as in in_(a).");
  return Boxed<Declared>::make(
      {by_name ? py::object(keywords["data"]) : py::reinterpret_borrow<py::object>(given[0]),
       {.direction = direction}});
}

}  // namespace

Objects items_of(py::handle tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()),
          static_cast<std::size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

Grid to_grid(py::handle items) {
  if (PyTuple_Check(items.ptr())) return grid_of(items_of(items));
  if (PyIndex_Check(items.ptr()) || !py::isinstance<Grid>(items)) return grid_of({&items.ptr(), 1});
  return items.cast<Grid>();
}

std::vector<Argument> to_arguments(Call& call, const std::string& name,
                                   const std::vector<Parameter>& parameters, const Grid& grid,
                                   Objects given) {
  // With a wrong count they stay unconverted, for the engine to refuse.
  if (given.size() != parameters.size()) return std::vector<Argument>(given.size(), nullptr);
  std::vector<Argument> arguments;
  arguments.reserve(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    try {
      arguments.push_back(to_launch_argument(call, given[i], parameters[i], grid, given));
    } catch (const ArgumentError& error) {
      throw ArgumentError("Kernel '" + name + "': argument " + std::to_string(i + 1) + " ('" +
                          parameters[i].name + "'): " + error.what());
    }
  }
  return arguments;
}

void define_arguments(py::module_& module) {
  using Count = std::uint64_t;
  using Self = const Declared&;
  using Class = Boxed<Declared>;
  Class::define(module, "Memory", "tandem._core.Memory");
  Class::def(
      "per_item", [](Self a, Count k) { return a.with(a.promise.per_item(k)); }, "k"_a = 1);
  Class::def(
      "per_row", [](Self a, Count k) { return a.with(a.promise.per_row(k)); }, "pitch"_a);
  Class::def(
      "per_group", [](Self a, Count k) { return a.with(a.promise.per_group(k)); }, "k"_a = 1);
  Class::def(
      "halo", [](Self a, Count r) { return a.with(a.promise.halo(r)); }, "radius"_a);
  Class::def(
      "wrapping_halo", [](Self a, Count r) { return a.with(a.promise.wrapping_halo(r)); },
      "radius"_a);
  Class::def(
      "planes", [](Self a, Count n, Count s) { return a.with(a.promise.planes(n, s)); }, "count"_a,
      "stride"_a);
  Class::def(
      "reduced",
      [](Self a, std::string_view op) { return a.with(a.promise.reduced(to_reduction(op))); },
      "op"_a);
  Class::def(
      "touches",
      [](Self a, const py::function& f) {
        return Declared{a.data, a.promise.touches({}), f, a.format};
      },
      "function"_a);
  Class::def(
      "appended",
      [](Self a, const py::object& counter, Count k) {
        return Declared{a.data, a.promise.appended(0, k), counter, a.format};
      },
      "counter"_a, "k"_a = 1);
  Class::def(
      "image",
      [](Self a, std::string_view order, bool packed, bool normalized) {
        return Declared{a.data, a.promise, a.partner, PixelFormat(order, packed, normalized)};
      },
      "order"_a = "rgba", py::kw_only(), "packed"_a = false, "normalized"_a = false);
  define_fast<declare<Direction::in>>(module, "in_", "in_(data)\n--\n\nAn array that is read.");
  define_fast<declare<Direction::out>>(module, "out", "out(data)\n--\n\nAn array that is written.");
  define_fast<declare<Direction::inout>>(module, "inout",
                                         "inout(data)\n--\n\nAn array that is read and written.");

  const py::class_<Local> local_class(module, "Local");
  module.def(
      "local",
      [](const py::object& dtype, std::size_t count) {
        return Local{count, to_host_type(py::dtype::from_args(dtype))};
      },
      "dtype"_a, "count"_a);

  py::class_<Grid>(module, "Grid")
      .def(py::init([](const py::args& size) { return grid_of(items_of(size)); }))
      .def("local",
           [](const Grid& grid, const py::args& size) {
             return Grid(grid.size(), to_extent(items_of(size), 1), grid.first_item());
           })
      .def("offset", [](const Grid& grid, const py::args& first) {
        return Grid(grid.size(), grid.local_size(), to_extent(items_of(first), 0));
      });
}

}  // namespace tandem::python
