#include "fields.hpp"

#include <algorithm>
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

std::size_t end_of(const Field& field) {
  return field.offset + field.count * size_of(field.scalar);
}

std::string spell(const Field& field) {
  return std::string(to_string(field.scalar)) + (field.name.empty() ? "" : " " + field.name) +
         " at byte " + std::to_string(field.offset);
}

bool conflict(const Field& host, const Field& kernel) {
  if (host.name == kernel.name && host.offset != kernel.offset) return true;
  if (end_of(host) <= kernel.offset || end_of(kernel) <= host.offset) return false;
  // A union is listed as an array of bytes, and may hold anything.
  if (kernel.scalar == Scalar::u8 && kernel.count > 1) return false;
  return host.scalar != kernel.scalar || (host.offset - kernel.offset) % size_of(host.scalar) != 0;
}

}  // namespace

void check_fields(const py::dtype& dtype, const Type& type) {
  if (!dtype.has_fields()) return;
  std::vector<Field> given;
  flatten(dtype, "", 0, given);
  // A record of like numbers passes for those numbers, or for vectors of them.
  const std::vector<Field> numbers{
      {"", 0, type.scalar, static_cast<std::size_t>(dtype.itemsize())}};
  for (const Field& kernel : type.scalar == Scalar::none ? type.fields : numbers) {
    const auto host =
        std::ranges::find_if(given, [&](const Field& one) { return conflict(one, kernel); });
    if (host == given.end()) continue;
    throw ArgumentError("the kernel's " + type.name + " has " + spell(kernel) +
                        ", but the dtype has " + spell(*host) +
                        ". Give the dtype the same fields in the same order, with align=True.");
  }
}

}  // namespace tandem::python
