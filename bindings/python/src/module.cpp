// The module, with its errors and devices.
#include "arguments.hpp"
#include "call.hpp"
#include "engine.hpp"
#include "event.hpp"
#include "image.hpp"
#include "pipeline.hpp"
#include "resident.hpp"
#include "routine.hpp"

namespace tandem::python {
namespace {

void define_errors(py::module_& module) {
  const py::handle error = py::register_exception<Error>(module, "Error", PyExc_RuntimeError);
  py::register_exception<ArgumentError>(module, "ArgumentError",
                                        py::make_tuple(error, py::handle(PyExc_ValueError)));
  py::register_exception<BuildError>(module, "BuildError", error);
  py::register_exception<DeviceError>(module, "DeviceError", error);
  py::register_exception<VerifyError>(module, "VerifyError", error);
  py::register_exception<Cancelled>(module, "Cancelled", error);
}

void define_devices(py::module_& module) {
  py::class_<Device>(module, "Device")
      .def_readonly("index", &Device::index)
      .def_readonly("id", &Device::id)
      .def_readonly("name", &Device::name)
      .def_property_readonly("vendor", [](const Device& d) { return to_string(d.vendor); })
      .def_property_readonly("kind", [](const Device& d) { return to_string(d.kind); })
      .def_readonly("platform", &Device::platform)
      .def_readonly("driver_version", &Device::driver_version)
      .def_readonly("memory_bytes", &Device::memory_bytes)
      .def_readonly("compute_units", &Device::compute_units)
      .def_readonly("has_double", &Device::has_double)
      .def_readonly("has_half", &Device::has_half)
      .def_readonly("duplicate_of", &Device::duplicate_of)
      .def("__repr__", [](const Device& d) {
        return py::str("<Device {}: {} ({})>").format(d.index, d.name, to_string(d.kind));
      });
  module.def("list_devices", &list_devices, py::call_guard<WithoutGil>());
}

}  // namespace
}  // namespace tandem::python

PYBIND11_MODULE(_core, module) {
  using namespace tandem::python;
  watch_for_exit(&PythonEngine::settle_at_exit);
  Py_AtExit(&PythonEngine::close_remaining);
  define_errors(module);
  define_devices(module);
  define_reports(module);
  define_arguments(module);
  define_events(module);
  define_samplers(module);
  define_programs(module);
  define_routines(module);
  define_run(module);
  define_arrays(module);
  define_pipelines(module);
  define_algorithms(module);
}
