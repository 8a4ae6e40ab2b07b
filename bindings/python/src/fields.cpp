#include "fields.hpp"

#include <string>
#include <vector>

#include "call.hpp"

namespace tandem::python {
namespace {

/// As the analysis lists a kernel's. A field of raw bytes is left out.
void flatten(const py::dtype& dtype, const std::string& path, std::size_t offset,
             std::vector<Field>& fields) {
  const auto element = dtype.attr("base").cast<py::dtype>();
  const auto size = static_cast<std::size_t>(dtype.itemsize());
  if (!element.has_fields()) {
    if (element.kind() == 'V' || element.kind() == 'S') return;
    const Scalar scalar = to_host_type(element).scalar;
    fields.push_back({path, offset, scalar, size / size_of(scalar)});
  } else if (!dtype.has_fields()) {
    const auto step = static_cast<std::size_t>(element.itemsize());
    for (std::size_t at = 0; at < size; at += step) {
      flatten(element, path + "[" + std::to_string(at / step) + "]", offset + at, fields);
    }
  } else {
    for (const py::handle name : dtype.attr("names")) {
      const py::tuple field = dtype.attr("fields")[name];
      flatten(field[0].cast<py::dtype>(),
              path + (path.empty() ? "" : ".") + name.cast<std::string>(),
              offset + field[1].cast<std::size_t>(), fields);
    }
  }
}

}  // namespace

void check_record(const py::dtype& dtype, const Type& type) {
  if (!dtype.has_fields()) return;
  std::vector<Field> fields;
  flatten(dtype, "", 0, fields);
  check_fields(fields, type);
}

}  // namespace tandem::python
