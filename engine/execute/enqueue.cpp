#include "execute/enqueue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "execute/check.hpp"

namespace tandem::execute {
namespace {

/// PoCL compiles separately for grids narrower than this.
constexpr std::uint64_t small_grid_extent = 65535;
constexpr std::size_t stand_in_bytes = 128;
constexpr cl_uint id_vectors = sizeof(analysis::PieceIds) / sizeof(analysis::PieceIds::Vector);

cl::NDRange nd_range(const Triple& extent, unsigned dimensions) {
  if (dimensions == 1) return {extent[0]};
  if (dimensions == 2) return {extent[0], extent[1]};
  return {extent[0], extent[1], extent[2]};
}

}  // namespace

KernelCall::KernelCall(BuiltKernel& kernel)
    : kernel_(kernel),
      next_shift_(static_cast<cl_uint>(kernel.facts.parameters.size()) + id_vectors) {}

void KernelCall::add(DevicePointer pointer) {
  const Parameter::Kind kind = kernel_.facts.parameters[next_].kind;
  kernel_.handle.setArg(next_++, sizeof(cl_mem), pointer.buffer ? &pointer.buffer : nullptr);
  if (kernel_.rewritten && (kind == Parameter::Kind::global || kind == Parameter::Kind::constant)) {
    kernel_.handle.setArg(next_shift_++, cl_long{pointer.offset});
  } else if (pointer.offset != 0) {
    throw ArgumentError(fmt::format("Kernel '{}' {}, so it cannot take part of a buffer.",
                                    kernel_.facts.name, kernel_.facts.obstacle));
  }
}

void KernelCall::add(const Value& value) {
  const cl_int status =
      clSetKernelArg(kernel_.handle(), next_, value.bytes.size(), value.bytes.data());
  if (status == CL_INVALID_ARG_SIZE) {  // Only where the analysis could not size the type.
    throw ArgumentError(fmt::format(
        "Kernel '{}': {}: its type is not {} bytes on the device. Match the kernel's layout.",
        kernel_.facts.name, name_argument(kernel_.facts.parameters, next_), value.bytes.size()));
  }
  if (status != CL_SUCCESS) throw cl::Error(status, "clSetKernelArg");
  ++next_;
}

void KernelCall::add(const Local& local) {
  kernel_.handle.setArg(next_++, local.count * local.type.size, nullptr);
}

void KernelCall::add(const cl::Sampler& sampler) { kernel_.handle.setArg(next_++, sampler); }

Enqueued KernelCall::enqueue(memory::Link& link, const Shape& shape, const Piece& piece) {
  const Triple group = shape.group_on(link.device, kernel_.max_group_items);
  const analysis::PieceIds ids = shape.ids(piece, group);
  if (kernel_.rewritten && kernel_.ids_set != ids) {
    kernel_.ids_set.reset();
    for (const auto& vector : ids.in_order()) kernel_.handle.setArg(next_++, vector);
    kernel_.ids_set = ids;
  }

  Triple size;
  for (unsigned d = 0; d < 3; ++d) size[d] = memory::round_up(ids.items[d], group[d]);
  const unsigned dimensions = shape.dimensions;
  Enqueued enqueued{link.kernels.run(
      kernel_.handle, kernel_.rewritten ? cl::NullRange : nd_range(shape.offset, dimensions),
      nd_range(size, dimensions),
      shape.grouping == Shape::Grouping::by_driver ? cl::NullRange : nd_range(group, dimensions))};

  // A GPU's driver has nothing left to compile, but may load the code on the first launch.
  std::array<std::size_t, 4> form{};
  if (link.device.info.kind == DeviceKind::cpu) {
    form = {group[0], group[1], group[2],
            *std::max_element(size.begin(), size.end()) >= small_grid_extent};
  }
  auto& forms = kernel_.forms_launched;
  enqueued.first_of_its_form = std::find(forms.begin(), forms.end(), form) == forms.end();
  if (enqueued.first_of_its_form) forms.push_back(form);
  return enqueued;
}

DevicePointer locate(std::size_t argument, std::span<Placement* const> placements) {
  for (const Placement* placement : placements) {
    for (const Binding::Use& use : placement->binding().uses) {
      if (use.index != argument) continue;
      return {placement->image() ? placement->image()->handle()() : placement->buffer()(),
              use.zero() - placement->origin()};
    }
  }
  return {};
}

Enqueued enqueue_piece(const Launch& launch, memory::Link& link, BuiltKernel& kernel,
                       const Piece& piece, std::span<Placement* const> placements) {
  KernelCall call(kernel);
  std::vector<cl::Sampler> samplers;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    if (const auto* value = std::get_if<Value>(&argument)) {
      call.add(*value);
    } else if (const auto* local = std::get_if<Local>(&argument)) {
      call.add(*local);
    } else if (const auto* sampler = std::get_if<Sampler>(&argument)) {
      call.add(samplers.emplace_back(make_sampler(link, *sampler)));
    } else {
      DevicePointer pointer = locate(i, placements);
      // The kernel may test for null, which only an empty array is.
      const auto* const memory = std::get_if<Memory>(&argument);
      if (!pointer.buffer && memory && memory->whole_bytes() != 0) {
        if (!link.stand_in())
          link.stand_in = {link.context.handle, CL_MEM_READ_WRITE, stand_in_bytes};
        pointer.buffer = link.stand_in();
      }
      call.add(pointer);
    }
  }
  return call.enqueue(link, launch.shape, piece);
}

}  // namespace tandem::execute
