// Programs, their kernels, and the kernels' parameters.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <vector>

#include "bindings/c/boundary.hpp"

using namespace tandem;
using namespace tandem::c;

namespace {

tandem_program* export_program(const Program& program) {
  return new tandem_program{program, program.kernel_names()};
}

tandem_kernel* export_kernel(const Kernel& kernel) {
  constexpr const char* kinds[] = {"value",   "global",  "constant",    "local",      "image2d",
                                   "image3d", "sampler", "unsupported", "other_image"};
  static_assert(std::size(kinds) == static_cast<std::size_t>(Parameter::Kind::other_image) + 1);
  std::vector<tandem_parameter> described;
  for (const Parameter& one : kernel.parameters()) {
    described.push_back({one.name.c_str(), kinds[static_cast<int>(one.kind)], one.type.name.c_str(),
                         static_cast<tandem_type>(one.type.scalar), one.type.lanes, one.type.size,
                         one.read_only});
  }
  return new tandem_kernel{kernel, std::move(described)};
}

}  // namespace

tandem_status tandem_build(tandem_engine* engine, const char* source, const char* build_options,
                           tandem_program** program) {
  return guarded([&] {
    tandem_program*& result = required(program, "program");
    Engine& compiler = required(engine, "engine");
    result = export_program(
        compiler.build(required_text(source, "source"), optional_text(build_options)));
  });
}

tandem_status tandem_build_per_device(tandem_engine* engine, const char* source,
                                      const char* const* build_options, size_t count,
                                      tandem_program** program) {
  return guarded([&] {
    tandem_program*& result = required(program, "program");
    const std::vector<Device>& devices = required(engine, "engine").devices();
    const std::span each = list_of(build_options, count, "build_options");
    if (count != devices.size()) {
      throw ArgumentError(fmt::format(
          "There are {} build options for {} devices. Pass one for each.", count, devices.size()));
    }
    result = export_program(engine->build(required_text(source, "source"), [&](const Device& one) {
      const auto position = std::ranges::find(devices, one.id, &Device::id) - devices.begin();
      return std::string(optional_text(each[position]));
    }));
  });
}

const char* tandem_program_kernel_name(const tandem_program* program, size_t position) {
  const bool exists = program && position < program->kernel_names.size();
  return exists ? program->kernel_names[position].c_str() : nullptr;
}

tandem_status tandem_program_kernel(const tandem_program* program, const char* name,
                                    tandem_kernel** kernel) {
  return guarded([&] {
    tandem_kernel*& result = required(kernel, "kernel");
    result =
        export_kernel(required(program, "program").program.kernel(required_text(name, "name")));
  });
}

void tandem_program_free(tandem_program* program) { delete program; }

tandem_status tandem_compile(tandem_engine* engine, const char* source, const char* name,
                             const char* build_options, tandem_kernel** kernel) {
  return guarded([&] {
    tandem_kernel*& result = required(kernel, "kernel");
    Engine& compiler = required(engine, "engine");
    result =
        export_kernel(compiler.compile(required_text(source, "source"), required_text(name, "name"),
                                       optional_text(build_options)));
  });
}

const tandem_parameter* tandem_kernel_parameter(const tandem_kernel* kernel, size_t position) {
  return kernel && position < kernel->described.size() ? &kernel->described[position] : nullptr;
}

tandem_status tandem_kernel_wait_until_built(const tandem_kernel* kernel) {
  return guarded([&] { required(kernel, "kernel").wait_until_built(); });
}

void tandem_kernel_free(tandem_kernel* kernel) { delete kernel; }

tandem_status tandem_check_fields(const tandem_kernel* kernel, size_t position,
                                  const tandem_field* fields, size_t field_count) {
  return guarded([&] {
    const std::vector<Parameter>& parameters = required(kernel, "kernel").parameters();
    std::vector<Field> given;
    for (const tandem_field& field : list_of(fields, field_count, "fields")) {
      given.push_back({std::string(optional_text(field.name)), field.offset,
                       to_host_type(field.type, 0).scalar, field.count});
    }
    try {
      if (position >= parameters.size())
        throw ArgumentError("there is no such parameter. Pass fewer arguments.");
      check_fields(given, parameters[position].type);
    } catch (const ArgumentError& error) {
      throw ArgumentError(
          fmt::format("Kernel '{}': argument {}: {}", kernel->name(), position + 1, error.what()));
    }
  });
}
