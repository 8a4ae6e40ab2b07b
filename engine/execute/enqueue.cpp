#include "execute/enqueue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "execute/check.hpp"

namespace tandem::execute {
namespace {

/// PoCL compiles separately for grids narrower than this.
constexpr std::uint64_t small_grid_extent = 65535;

cl::NDRange nd_range(const Triple& extent, unsigned dimensions) {
  if (dimensions == 1) return {extent[0]};
  if (dimensions == 2) return {extent[0], extent[1]};
  return {extent[0], extent[1], extent[2]};
}

/// Sets an array argument, and returns the shift that makes its pointer stand for the whole array.
cl_long set_array(cl::Kernel& kernel, cl_uint index, std::span<Placement* const> placements) {
  for (const Placement* placement : placements) {
    for (const Binding::Use& use : placement->binding().uses) {
      if (use.index != index) continue;
      const cl_mem handle =
          placement->image() ? placement->image()->handle()() : placement->buffer()();
      kernel.setArg(index, sizeof(cl_mem), &handle);
      return static_cast<cl_long>(use.base) - placement->origin();
    }
  }
  kernel.setArg(index, sizeof(cl_mem), nullptr);
  return 0;
}

void set_value(const Launch& launch, cl::Kernel& kernel, cl_uint index, const Value& value) {
  const cl_int status = clSetKernelArg(kernel(), index, value.bytes.size(), value.bytes.data());
  if (status == CL_INVALID_ARG_SIZE) {  // Only where the analysis could not size the type.
    throw ArgumentError(fmt::format(
        "Kernel '{}': {}: its type is not {} bytes on the device. Match the kernel's layout.",
        launch.kernel->name(), name_argument(launch.parameters(), index), value.bytes.size()));
  }
  if (status != CL_SUCCESS) throw cl::Error(status, "clSetKernelArg");
}

}  // namespace

Enqueued enqueue_piece(const Launch& launch, memory::Link& link, BuiltKernel& kernel,
                       const Piece& piece, std::span<Placement* const> placements) {
  const Shape& shape = launch.shape;
  const analysis::PieceIds ids = shape.ids(piece);
  const auto count = static_cast<cl_uint>(launch.arguments.size());
  cl_uint hidden = count;
  if (kernel.rewritten) {
    for (const auto* vector : {&ids.first_item, &ids.items, &ids.first_group, &ids.global_size,
                               &ids.group_count, &ids.global_offset}) {
      kernel.handle.setArg(hidden++, sizeof(*vector), vector);
    }
  }

  std::vector<cl::Sampler> samplers;
  for (cl_uint i = 0; i < count; ++i) {
    const Argument& argument = launch.arguments[i];
    if (const auto* value = std::get_if<Value>(&argument)) {
      set_value(launch, kernel.handle, i, *value);
    } else if (const auto* local = std::get_if<Local>(&argument)) {
      kernel.handle.setArg(i, local->count * local->type.size, nullptr);
    } else if (const auto* sampler = std::get_if<Sampler>(&argument)) {
      kernel.handle.setArg(i, samplers.emplace_back(make_sampler(link, *sampler)));
    } else {
      const cl_long shift = set_array(kernel.handle, i, placements);
      const Parameter::Kind kind = launch.parameters()[i].kind;
      if (kernel.rewritten &&
          (kind == Parameter::Kind::global || kind == Parameter::Kind::constant)) {
        kernel.handle.setArg(hidden++, shift);
      }
    }
  }

  const Triple group = shape.group_on(link.device, kernel.max_group_items);
  Triple size;
  for (unsigned d = 0; d < 3; ++d) size[d] = memory::round_up(ids.items[d], group[d]);
  const unsigned dimensions = shape.dimensions;
  Enqueued enqueued;
  enqueued.event = link.kernels.run(
      kernel.handle, kernel.rewritten ? cl::NullRange : nd_range(shape.offset, dimensions),
      nd_range(size, dimensions),
      shape.grouping == Shape::Grouping::by_driver ? cl::NullRange : nd_range(group, dimensions));

  const bool large = *std::max_element(size.begin(), size.end()) >= small_grid_extent;
  const std::array<std::size_t, 4> form{group[0], group[1], group[2], large};
  auto& forms = kernel.forms_launched;
  enqueued.first_of_its_form = std::find(forms.begin(), forms.end(), form) == forms.end();
  if (enqueued.first_of_its_form) forms.push_back(form);
  return enqueued;
}

}  // namespace tandem::execute
