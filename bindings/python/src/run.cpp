// Engines, kernels, grids and arguments.
#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "call.hpp"
#include "fields.hpp"
#include "tandem/engine.hpp"
#include "tandem/untyped.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;

/// What `in_`, `out` and `inout` make. Its data is lent only during a run, so it may be reused.
struct Declared {
  py::object data;
  Memory promise;      ///< Only its direction and reach are set.
  py::object partner;  ///< The function of `touches`, or the counter of `appended`.

  [[nodiscard]] Declared with(Memory next) const { return {data, std::move(next), partner}; }
};

/// As `operator.index`: an int, or a NumPy integer.
py::int_ to_index(py::handle number) {
  PyObject* const index = PyNumber_Index(number.ptr());
  if (!index) throw py::error_already_set();
  return py::reinterpret_steal<py::int_>(index);
}

Grid::Extent to_extent(const py::args& numbers, std::uint64_t rest) {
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

Grid grid_of(const py::args& size) { return {to_extent(size, 1), {{1, 1, 1}, 0}, {}}; }

/// The function is only borrowed, since the engine's threads could not free it without the GIL.
Touches to_touches(py::handle function, unsigned dimensions) {
  return [=, caller = PyThread_get_thread_ident()](const Piece& piece) {
    cancel_at_exit(caller);
    const py::gil_scoped_acquire held;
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

Value to_parameter_value(py::handle given, const Type& type) {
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

std::size_t position_of(const py::object& counter, const py::args& arguments) {
  if (py::isinstance<py::int_>(counter)) return counter.cast<std::size_t>();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const py::object argument = arguments[i];
    if (argument.is(counter) ||
        (py::isinstance<Declared>(argument) && argument.cast<const Declared&>().data.is(counter))) {
      return i;
    }
  }
  throw ArgumentError("its counter is not an argument of this run. Pass the same object as both.");
}

Argument to_launch_argument(Call& call, py::handle given, const Parameter& parameter,
                            const Grid& grid, const py::args& all) {
  if (given.is_none()) return nullptr;
  if (parameter.kind == Parameter::Kind::value) {
    if (!PyNumber_Check(given.ptr()) && py::isinstance<Declared>(given)) {
      throw ArgumentError("the kernel takes a value here. Pass it without in_, out or inout.");
    }
    return to_parameter_value(given, parameter.type);
  }
  if (py::detail::make_caster<Declared> caster; caster.load(given, /*convert=*/false)) {
    const Declared& declared = caster;
    Memory memory = call.lend(declared.data, declared.promise.direction, &parameter.type);
    memory.reach = declared.promise.reach;
    if (memory.reach.kind == Reach::Kind::custom) {
      memory.reach.touches = to_touches(declared.partner, grid.size().dimensions);
    } else if (memory.reach.kind == Reach::Kind::appended) {
      memory.reach.counter_index = position_of(declared.partner, all);
    }
    return memory;
  }
  if (py::isinstance<Local>(given)) return given.cast<Local>();
  throw ArgumentError("the kernel takes an array here, not a bare " + type_name(given) +
                      ". Pass in_(a), out(a), inout(a) or local(dtype, count).");
}

std::vector<Memory> boolean_outputs(const std::vector<Argument>& arguments) {
  std::vector<Memory> outputs;
  for (const Argument& argument : arguments) {
    const auto* memory = std::get_if<Memory>(&argument);
    if (memory && memory->type.boolean && memory->direction != Direction::in)
      outputs.push_back(*memory);
  }
  return outputs;
}

/// A kernel sees bools as bytes, and may have left any value in them. NumPy needs 0 or 1.
void make_boolean(Engine& engine, const Memory& output) {
  if (output.array) {
    untyped::store(engine, {}, untyped::Query::from(output), output);
  } else {
    for (std::byte& one : std::span(output.data, output.bytes))
      one = one == std::byte{0} ? std::byte{0} : std::byte{1};
  }
}

Report run_kernel(Engine& engine, const Kernel& kernel, py::handle items, const py::args& given,
                  const py::kwargs& options) {
  const Grid grid = PyIndex_Check(items.ptr()) || !py::isinstance<Grid>(items)
                        ? grid_of(PyTuple_Check(items.ptr()) ? items.cast<py::tuple>()
                                                             : py::tuple(py::make_tuple(items)))
                        : items.cast<Grid>();
  Call call(options);
  const std::vector<Parameter>& parameters = kernel.parameters();
  // With a wrong count they stay unconverted, for the engine to refuse.
  std::vector<Argument> arguments(given.size(), nullptr);
  for (std::size_t i = 0; i < given.size() && given.size() == parameters.size(); ++i) {
    try {
      arguments[i] = to_launch_argument(call, given[i], parameters[i], grid, given);
    } catch (const ArgumentError& error) {
      throw ArgumentError("Kernel '" + kernel.name() + "': argument " + std::to_string(i + 1) +
                          " ('" + parameters[i].name + "'): " + error.what());
    }
  }
  const std::vector<Memory> booleans = boolean_outputs(arguments);
  return call.run([&](const RunOptions& how) {
    Report report = engine.run_list(kernel, how, grid, std::move(arguments));
    for (const Memory& output : booleans) make_boolean(engine, output);
    return report;
  });
}

void define_arguments(py::module_& module) {
  using Count = std::uint64_t;
  using Self = const Declared&;
  py::class_<Declared>(module, "Memory")
      .def(
          "per_item", [](Self a, Count k) { return a.with(a.promise.per_item(k)); }, "k"_a = 1)
      .def(
          "per_row", [](Self a, Count k) { return a.with(a.promise.per_row(k)); }, "pitch"_a)
      .def(
          "per_group", [](Self a, Count k) { return a.with(a.promise.per_group(k)); }, "k"_a = 1)
      .def(
          "halo", [](Self a, Count r) { return a.with(a.promise.halo(r)); }, "radius"_a)
      .def(
          "planes", [](Self a, Count n, Count s) { return a.with(a.promise.planes(n, s)); },
          "count"_a, "stride"_a)
      .def(
          "reduced",
          [](Self a, std::string_view op) { return a.with(a.promise.reduced(to_reduction(op))); },
          "op"_a)
      .def(
          "touches",
          [](Self a, const py::function& f) {
            return Declared{a.data, a.promise.touches({}), f};
          },
          "function"_a)
      .def(
          "appended",
          [](Self a, const py::object& counter, Count k) {
            return Declared{a.data, a.promise.appended(0, k), counter};
          },
          "counter"_a, "k"_a = 1);
  for (const auto& [name, way] :
       {std::pair{"in_", Direction::in}, {"out", Direction::out}, {"inout", Direction::inout}}) {
    module.def(
        name,
        [way = way](py::object data) {
          return Declared{std::move(data), {.direction = way}};
        },
        "data"_a);
  }

  const py::class_<Local> local_class(module, "Local");
  module.def(
      "local",
      [](const py::object& dtype, std::size_t count) {
        return Local{count, to_host_type(py::dtype::from_args(dtype))};
      },
      "dtype"_a, "count"_a);

  py::class_<Grid>(module, "Grid")
      .def(py::init(&grid_of))
      .def("local",
           [](const Grid& grid, const py::args& size) {
             return Grid(grid.size(), to_extent(size, 1), grid.first_item());
           })
      .def("offset", [](const Grid& grid, const py::args& first) {
        return Grid(grid.size(), grid.local_size(), to_extent(first, 0));
      });
}

}  // namespace

void define_run(py::module_& module) {
  using Released = py::call_guard<WithoutGil>;
  define_arguments(module);

  py::class_<Stop>(module, "Stop")
      .def(py::init())
      .def(
          "request", [](Stop& stop) { stop.request_stop(); }, Released());

  py::class_<Kernel>(module, "Kernel")
      .def_property_readonly("name", &Kernel::name)
      .def("wait_until_built", &Kernel::wait_until_built, Released());

  py::class_<Engine>(module, "Engine")
      .def(py::init([](const std::string& devices, unsigned threads, bool spare_battery,
                       std::uint64_t budget, bool in_place, bool disk_cache, bool infer_reaches) {
             const WithoutGil released;
             return Engine(EngineOptions{.devices = devices,
                                         .max_cpu_threads = threads,
                                         .spare_battery = spare_battery,
                                         .device_memory_budget = budget,
                                         .in_place = in_place,
                                         .disk_cache = disk_cache,
                                         .infer_reaches = infer_reaches});
           }),
           "devices"_a = "", py::kw_only(), "max_cpu_threads"_a = 0, "spare_battery"_a = false,
           "device_memory_budget"_a = 0, "in_place"_a = true, "disk_cache"_a = true,
           "infer_reaches"_a = true)
      .def("devices", &Engine::devices, py::return_value_policy::copy)
      .def(
          "compile",
          py::overload_cast<std::string_view, std::string_view, std::string_view>(&Engine::compile),
          "source"_a, "name"_a, "options"_a = "", Released())
      .def("run", &run_kernel, "kernel"_a, "grid"_a);
}

}  // namespace tandem::python
