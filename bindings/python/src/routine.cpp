#include "routine.hpp"

#include <memory>
#include <utility>

#include "arguments.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;

/// `tandem.DevicePiece`, which Python may keep for longer than the piece lasts.
struct LentPiece {
  std::weak_ptr<DevicePiece*> piece;

  DevicePiece* operator->() const {
    if (const auto held = piece.lock()) return *held;
    throw ArgumentError(
        "This piece has ended. Use it only in the routine's call that was given it.");
  }
};

DevicePiece::Argument to_piece_argument(py::handle given) {
  if (const auto* const pointer = find_instance<DevicePointer>(given)) return *pointer;
  if (const auto* const local = find_instance<Local>(given)) return *local;
  if (!py::hasattr(given, "dtype")) {
    throw ArgumentError("A routine's kernel cannot be given a " + type_name(given) +
                        ". Pass a DevicePointer, local(dtype, count), or a NumPy scalar of the "
                        "parameter's type.");
  }
  return to_value(given);
}

void enqueue_on_piece(const LentPiece& piece, const std::string& kernel, py::handle items,
                      const py::args& given) {
  const Grid grid = to_grid(items);
  std::vector<DevicePiece::Argument> arguments;
  for (const py::handle argument : given) arguments.push_back(to_piece_argument(argument));
  const WithoutGil released;
  piece->enqueue(kernel, grid, arguments);
}

}  // namespace

Routine PythonRoutine::bound_to(Call& call) const {
  Routine routine = settings;
  routine.enqueue = [this, &call](DevicePiece& piece) {
    const auto held = std::make_shared<DevicePiece*>(&piece);
    call.call_back([&] { function(LentPiece{held}); });
  };
  return routine;
}

void* to_opencl_handle(py::handle object) {
  const py::object address = py::getattr(object, "int_ptr", object);
  if (PyLong_Check(address.ptr())) {
    if (void* const handle = PyLong_AsVoidPtr(address.ptr())) return handle;
    PyErr_Clear();
  }
  throw ArgumentError("This " + type_name(object) +
                      " is no OpenCL handle. Pass a PyOpenCL object, or a handle's address.");
}

void define_routines(py::module_& module) {
  const auto address_of = [](const void* handle) {
    return reinterpret_cast<std::uintptr_t>(handle);
  };

  py::class_<DevicePointer>(module, "DevicePointer")
      .def_property_readonly("buffer", [=](const DevicePointer& p) { return address_of(p.buffer); })
      .def_readonly("offset", &DevicePointer::offset)
      .def("__add__", &DevicePointer::operator+);
  py::class_<LentPiece>(module, "DevicePiece")
      .def_property_readonly("begin", [](const LentPiece& p) { return p->piece().begin; })
      .def_property_readonly("end", [](const LentPiece& p) { return p->piece().end; })
      .def_property_readonly("device", [](const LentPiece& p) { return p->device(); })
      .def_property_readonly("queue", [=](const LentPiece& p) { return address_of(p->queue()); })
      .def(
          "array", [](const LentPiece& p, std::size_t position) { return p->array(position); },
          "position"_a)
      .def("enqueue", &enqueue_on_piece, "kernel"_a, "grid"_a);
  py::class_<PythonRoutine>(module, "Routine")
      .def(py::init([](std::string name, py::function function, std::optional<Program> program,
                       bool divisible, bool fills_outputs) {
             return PythonRoutine{{.name = std::move(name),
                                   .program = std::move(program),
                                   .divisible = divisible,
                                   .fills_outputs = fills_outputs},
                                  std::move(function)};
           }),
           "name"_a, "function"_a, py::kw_only(), "program"_a = py::none(), "divisible"_a = true,
           "fills_outputs"_a = false);
}

}  // namespace tandem::python
