// Reports, with their pictures and traces.
#include "call.hpp"

namespace tandem::python {

void define_reports(py::module_& module) {
  using namespace py::literals;

  py::class_<Piece>(module, "Piece")
      .def_readonly("begin", &Piece::begin)
      .def_readonly("end", &Piece::end)
      .def("__repr__",
           [](const Piece& p) { return py::str("<Piece {} to {}>").format(p.begin, p.end); });
  py::class_<Activity>(module, "Activity")
      .def_property_readonly("stage", [](const Activity& a) { return to_string(a.stage); })
      .def_readonly("begin_seconds", &Activity::begin_seconds)
      .def_readonly("end_seconds", &Activity::end_seconds)
      .def_readonly("items", &Activity::items);
  py::class_<Decision>(module, "Decision")
      .def_property_readonly("kind", [](const Decision& d) { return to_string(d.kind); })
      .def_readonly("seconds", &Decision::seconds)
      .def_readonly("items", &Decision::items);
  py::class_<DeviceReport>(module, "DeviceReport")
      .def_readonly("id", &DeviceReport::id)
      .def_readonly("name", &DeviceReport::name)
      .def_readonly("items", &DeviceReport::items)
      .def_readonly("bytes_in", &DeviceReport::bytes_in)
      .def_readonly("bytes_out", &DeviceReport::bytes_out)
      .def_readonly("busy_seconds", &DeviceReport::busy_seconds)
      .def_readonly("error", &DeviceReport::error)
      .def_readonly("pieces", &DeviceReport::pieces)
      .def_readonly("timeline", &DeviceReport::timeline)
      .def_readonly("decisions", &DeviceReport::decisions)
      .def("__repr__", [](const DeviceReport& d) {
        return py::str("<DeviceReport {}: {} items>").format(d.name, d.items);
      });
  py::class_<Report>(module, "Report")
      .def_readonly("kernel", &Report::kernel)
      .def_readonly("seconds", &Report::seconds)
      .def_readonly("start_seconds", &Report::start_seconds)
      .def_readonly("expected_seconds", &Report::expected_seconds)
      .def_readonly("reason", &Report::reason)
      .def_property_readonly("limit", [](const Report& report) { return to_string(report.limit); })
      .def_readonly("advice", &Report::advice)
      .def_readonly("devices", &Report::devices)
      .def("__repr__", [](const Report& report) { return to_string(report); })
      .def("_repr_svg_", &to_svg);  // What a notebook shows.
  module.def("to_svg", &to_svg, "report"_a);
  module.def(
      "to_trace", [](const std::vector<Report>& reports) { return to_trace(reports); },
      "reports"_a);
}

}  // namespace tandem::python
