// Programs, their kernels, and the kernels' parameters.
#include "call.hpp"

namespace tandem::python {

void define_programs(py::module_& module) {
  using namespace py::literals;

  py::class_<Parameter>(module, "Parameter")
      .def_readonly("name", &Parameter::name)
      .def_property_readonly("kind",
                             [](const Parameter& parameter) {
                               constexpr std::string_view names[] = {
                                   "value",   "global",  "constant",    "local",      "image2d",
                                   "image3d", "sampler", "unsupported", "other_image"};
                               return names[static_cast<int>(parameter.kind)];
                             })
      .def_property_readonly("type", [](const Parameter& p) { return p.type.name; })
      .def_property_readonly("dtype",
                             [](const Parameter& p) -> std::optional<py::dtype> {
                               if (p.type.scalar == Scalar::none) return std::nullopt;
                               return to_dtype(p.type.scalar);
                             })
      .def_property_readonly("size", [](const Parameter& p) { return p.type.size; })
      .def_readonly("read_only", &Parameter::read_only)
      .def("__repr__", [](py::handle self) {
        return py::str("<Parameter {0.name}: {0.kind} {0.type}>").format(self);
      });

  py::class_<Kernel>(module, "Kernel")
      .def_property_readonly("name", &Kernel::name)
      .def("parameters", &Kernel::parameters, py::return_value_policy::copy)
      .def("wait_until_built", [](const Kernel& kernel) {
        from_waiting("interruptibly")(py::cpp_function([kernel] { kernel.wait_until_built(); },
                                                       py::call_guard<WithoutGil>()));
      });

  py::class_<Program>(module, "Program")
      .def("kernel_names", &Program::kernel_names)
      .def("kernel", &Program::kernel, "name"_a, py::call_guard<WithoutGil>());
}

}  // namespace tandem::python
