#include "execute/kernel_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "execute/group_trials.hpp"
#include "execute/variant_trials.hpp"
#include "launch/check.hpp"
#include "launch/spans.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// PoCL compiles separately for grids narrower than this.
constexpr std::size_t stand_in_bytes = 128;

cl::NDRange nd_range(const Triple& extent, unsigned dimensions) {
  if (dimensions == 1) return {extent[0]};
  if (dimensions == 2) return {extent[0], extent[1]};
  return {extent[0], extent[1], extent[2]};
}

}  // namespace

KernelCall::KernelCall(BuiltKernel& kernel) : kernel_(kernel) {
  kernel_.arguments.resize(kernel.facts.parameters.size());
  kernel_.shifts.resize(kernel.facts.parameters.size());
}

void KernelCall::add(DevicePointer pointer) {
  const Parameter::Kind kind = kernel_.facts.parameters[next_].kind;
  const bool can_shift =
      kernel_.rewritten && (kind == Parameter::Kind::global || kind == Parameter::Kind::constant);
  if (pointer.offset != 0 && !can_shift) {
    throw ArgumentError(fmt::format("Kernel '{}' {}, so it cannot take part of a buffer.",
                                    kernel_.facts.name, kernel_.facts.obstacle));
  }
  kernel_.shifts[next_] = pointer.offset;
  add(sizeof(cl_mem), pointer.buffer ? &pointer.buffer : nullptr);
}

void KernelCall::add(const Value& value) { add_value(std::as_bytes(std::span(value.bytes))); }

void KernelCall::add_value(std::span<const std::byte> bytes) {
  // The kernel keeps its arguments. That is no help for a buffer, whose handle may be reused.
  if (std::ranges::equal(kernel_.arguments[next_].bytes, bytes)) {
    ++next_;
  } else {
    add(bytes.size(), bytes.data());
  }
}

void KernelCall::add(const Local& local) { add(local.count * local.type.size, nullptr); }

void KernelCall::add(const cl::Sampler& sampler) { add(sizeof(cl_sampler), &sampler()); }

void KernelCall::add(std::size_t size, const void* bytes) {
  BuiltKernel::Argument& argument = kernel_.arguments[next_++];
  const auto* const first = static_cast<const std::byte*>(bytes);
  argument.size = size;
  argument.bytes.assign(first, first ? first + size : first);
  argument.is_set = false;
}

void KernelCall::set_own_arguments(memory::KernelLaunch& launch) {
  for (cl_uint index = 0; index < next_; ++index) {
    auto& [size, bytes, is_set] = kernel_.arguments[index];
    if (!std::exchange(is_set, true))
      launch.set_argument(index, size, bytes.empty() ? nullptr : bytes.data());
  }
}

void KernelCall::forget_arguments() {
  for (BuiltKernel::Argument& argument : kernel_.arguments) argument.is_set = false;
  entry().hidden_set.clear();
}

Triple KernelCall::choose_entry(const analysis::PieceIds& ids, std::uint64_t group_items) {
  for (std::size_t i = 0;; ++i) {  // The last entry runs any piece.
    const analysis::Entry& candidate = kernel_.facts.entries[i];
    if (candidate.specialised && group_items > kernel_.entries[i].max_group_items) continue;
    const std::optional<Triple> offset = candidate.offset_for(ids);
    if (!offset) continue;
    if (std::exchange(kernel_.latest_entry, i) != i) forget_arguments();
    return *offset;
  }
}

void KernelCall::set_hidden_arguments(memory::KernelLaunch& launch, const analysis::PieceIds& ids,
                                      const Triple& offset) {
  const std::vector<analysis::Hidden>& hidden = kernel_.facts.entries[kernel_.latest_entry].hidden;
  auto& held = entry().hidden_set;
  held.resize(hidden.size());
  for (cl_uint i = 0; i < hidden.size(); ++i) {
    const std::uint64_t value = hidden[i].value(ids, offset);
    if (std::exchange(held[i], value) == value) continue;
    const auto narrow = static_cast<cl_uint>(value);
    launch.set_argument(
        next_ + i, hidden[i].bytes,
        hidden[i].bytes == sizeof(cl_ulong) ? static_cast<const void*>(&value) : &narrow);
  }
  auto index = static_cast<cl_uint>(next_ + hidden.size());
  for (const analysis::PackingArgument& packing : packings_)
    launch.set_argument(index++, sizeof(packing), &packing);
}

cl::Event KernelCall::send(memory::DeviceContext& context, Route route, Uses uses) {
  try {
    if (route == Route::beside) return context.kernels.run_beside(context.launch, uses);
    if (route == Route::timed) return context.kernels.run_timed(context.launch);
    if (route != Route::launch_thread)
      return context.kernels.run(context.launch, route == Route::with_event);
    context.kernels.run_on_thread(context.launch);
    return {};
  } catch (const memory::KernelLaunch::WrongSize& wrong) {
    forget_arguments();
    // This happens only where the analysis could not size the type.
    throw ArgumentError(fmt::format(
        "Kernel '{}': {}: its type is not {} bytes on the device. Match the kernel's layout.",
        kernel_.facts.name, name_argument(kernel_.facts.parameters, wrong.index), wrong.size));
  } catch (const cl::Error&) {
    forget_arguments();
    throw;
  }
}

Triple KernelCall::usual_group(const memory::DeviceContext& context, const Shape& shape) const {
  Triple group = shape.group_on(context.device, kernel_.max_group_items);
  if (shape.grouping == Shape::Grouping::free) {
    for (unsigned d = 1; d < shape.dimensions; ++d) {
      if (!kernel_.facts.entries.back().guards(d)) group[d] = 1;
    }
  }
  return group;
}

Enqueued KernelCall::enqueue(memory::DeviceContext& context, const Shape& shape, const Piece& piece,
                             Route route, Uses uses) {
  const std::uint64_t items = items_in(piece);
  GroupTrials::Choice shaped{usual_group(context, shape)};
  if (items < TimedTrials::min_items || route == Route::beside)
    return enqueue_in_groups(context, shape, piece, shaped.group, route, uses);

  if (shape.is_tunable && !arguments_.empty() && kernel_.facts.entries.back().guards(1)) {
    if (!kernel_.group_trials) kernel_.group_trials = std::make_shared<GroupTrials>();
    shaped = kernel_.group_trials->choose(context, kernel_, shape, arguments_, items, shaped.group);
  }
  // Shapes are compared on the kernel itself, and variants in the best shape.
  VariantTrials::Choice chosen{.timed_for = shaped.timed_for};
  if (!shaped.timed_for && kernel_.variant_builder) {
    if (!kernel_.variant_trials) kernel_.variant_trials = std::make_shared<VariantTrials>();
    chosen = kernel_.variant_trials->choose(context, kernel_, arguments_,
                                            {items, product(shaped.group)});
  }
  if (chosen.timed_for) route = Route::timed;
  Enqueued enqueued = chosen.variant
                          ? call_of(*chosen.variant)
                                .enqueue_in_groups(context, shape, piece, shaped.group, route, uses)
                          : enqueue_in_groups(context, shape, piece, shaped.group, route, uses);
  if (chosen.timed_for) chosen.timed_for->note_timed(enqueued.event);
  return enqueued;
}

KernelCall KernelCall::call_of(BuiltKernel& variant) const {
  KernelCall call(variant);
  variant.shifts = kernel_.shifts;
  for (const BuiltKernel::Argument& argument : std::span(kernel_.arguments).first(next_)) {
    if (kernel_.facts.parameters[call.next_].kind == Parameter::Kind::value) {
      call.add_value(argument.bytes);
    } else {
      call.add(argument.size, argument.bytes.empty() ? nullptr : argument.bytes.data());
    }
  }
  return call;
}

Enqueued KernelCall::enqueue_in_groups(memory::DeviceContext& context, const Shape& shape,
                                       const Piece& piece, const Triple& group, Route route,
                                       Uses uses) {
  analysis::PieceIds ids = shape.ids(piece, group);
  ids.shifts = kernel_.shifts;
  const Triple offset = kernel_.rewritten ? choose_entry(ids, product(group)) : shape.offset;

  const Triple& size = ids.launched;
  const unsigned dimensions = shape.dimensions;
  memory::KernelLaunch& launch = context.launch;
  launch.reset(entry().handle());
  set_own_arguments(launch);
  if (kernel_.rewritten) set_hidden_arguments(launch, ids, offset);
  launch.offset = offset == Triple{} ? cl::NullRange : nd_range(offset, dimensions);
  launch.size = nd_range(size, dimensions);
  launch.group =
      shape.grouping == Shape::Grouping::by_driver ? cl::NullRange : nd_range(group, dimensions);
  Enqueued enqueued{.event = send(context, route, uses),
                    .has_forked = route == Route::beside || route == Route::timed};

  // A GPU's driver has nothing left to compile, but may load the code on the first launch.
  std::array<std::size_t, 4> form{};
  if (context.device.info.kind == DeviceKind::cpu) {
    form = {group[0], group[1], group[2],
            *std::max_element(size.begin(), size.end()) >= wide_extent};
  }
  auto& forms = entry().forms_launched;
  enqueued.first_of_its_form = std::find(forms.begin(), forms.end(), form) == forms.end();
  if (enqueued.first_of_its_form) forms.push_back(form);
  return enqueued;
}

ArrayLocation locate(std::size_t argument, std::span<Placement* const> placements) {
  for (const Placement* placement : placements) {
    for (const Binding::Use& use : placement->binding().uses) {
      if (use.index != argument) continue;
      if (placement->image()) return {{placement->image()->handle()()}};
      return {{placement->buffer()(), use.zero() - placement->origin()},
              placement->packing().seen_from(use.zero())};
    }
  }
  return {};
}

void KernelCall::add(memory::DeviceContext& context, const Argument& argument,
                     const ArrayLocation& location) {
  if (const auto* value = std::get_if<Value>(&argument)) return add(*value);
  if (const auto* local = std::get_if<Local>(&argument)) return add(*local);
  if (const auto* sampler = std::get_if<Sampler>(&argument))
    return add(sampler_on(context, *sampler));
  DevicePointer pointer = location.pointer;
  if (std::ranges::binary_search(kernel_.packed_arguments, next_)) {
    const auto [period, gap, phase] = location.packing;
    packings_.push_back(analysis::packing_argument(packings_.size(), period, gap, phase,
                                                   std::exchange(pointer.offset, 0)));
  }
  // The kernel may test for null, which only an empty array is.
  const auto* const memory = std::get_if<Memory>(&argument);
  if (!pointer.buffer && memory && memory->whole_bytes() != 0) {
    if (!context.stand_in())
      context.stand_in = {context.opencl.handle, CL_MEM_READ_WRITE, stand_in_bytes};
    pointer.buffer = context.stand_in();
  }
  // The user's own text takes no offset. Only a lenient launch has one, where sub-buffers overlap.
  if (!kernel_.rewritten && pointer.offset > 0) {
    cl::Buffer whole(pointer.buffer, /*retainObject=*/true);
    const cl_buffer_region region{static_cast<std::size_t>(pointer.offset), memory->bytes};
    pointer = {
        parts_.emplace_back(whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region))()};
  }
  add(pointer);
}

Enqueued enqueue_piece(const Launch& launch, Build& build, BuiltKernel& kernel, const Piece& piece,
                       std::span<Placement* const> placements, std::size_t first_argument) {
  const std::size_t count = kernel.facts.parameters.size();
  std::vector<unsigned> packed;
  if (std::ranges::any_of(placements, [](const Placement* one) { return !!one->packing(); }))
    packed = packable_arguments(launch, first_argument, count);
  KernelCall call(packed.empty() ? kernel : *build.packed_form(kernel.facts.name, packed).kernel);
  call.add_all(*build.context, std::span(launch.arguments).subspan(first_argument, count),
               [&](std::size_t i) { return locate(first_argument + i, placements); });
  return call.enqueue(*build.context, launch.shape, piece);
}

}  // namespace tandem::runtime
