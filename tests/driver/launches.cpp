// Kernel launches: the device's limits, the modelled time, and the real run.
#include <algorithm>

#include "objects.hpp"

namespace emulated {
namespace {

Range checked_range(const Kernel& kernel, cl_uint dimensions, const std::size_t* offset,
                    const std::size_t* global, const std::size_t* local) {
  const DeviceSpec& spec = kernel.program->context->spec();
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
  require(global != nullptr && std::count(global, global + dimensions, 0U) == 0,
          CL_INVALID_GLOBAL_WORK_SIZE);
  Range range{.dimensions = dimensions};
  std::copy_n(global, dimensions, range.global.begin());
  if (offset != nullptr) std::copy_n(offset, dimensions, range.offset.begin());
  if (local != nullptr) {
    std::copy_n(local, dimensions, range.local.begin());
  } else {
    range.local[0] = std::min(spec.max_group_items, spec.max_group_extent[0]);
    while (global[0] % range.local[0] != 0) --range.local[0];
  }

  for (std::size_t i = 0; i < 3; ++i) {
    require(range.local[i] <= spec.max_group_extent[i], CL_INVALID_WORK_ITEM_SIZE);
    require(range.local[i] > 0 && range.global[i] % range.local[i] == 0,
            CL_INVALID_WORK_GROUP_SIZE);
  }
  require(range.local[0] * range.local[1] * range.local[2] <= spec.max_group_items,
          CL_INVALID_WORK_GROUP_SIZE);
  const auto required = value_of<std::array<std::size_t, 3>>(
      ask_pocl_group(kernel.real, CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
  require(required[0] == 0 || (local != nullptr && required == range.local),
          CL_INVALID_WORK_GROUP_SIZE);
  return range;
}

/// The arguments as they are now, whose memory `command` then keeps.
std::vector<PoclArgument> bind_arguments(const Kernel& kernel, Command& command) {
  const DeviceSpec& spec = kernel.program->context->spec();
  std::vector<PoclArgument> arguments;
  for (const Kernel::Parameter& parameter : kernel.parameters) {
    require(parameter.is_set, CL_INVALID_KERNEL_ARGS);
    PoclArgument& argument = arguments.emplace_back(parameter.value);
    if (!parameter.memory) continue;
    const auto memory = parameter.memory->lock();
    require(memory != nullptr, CL_INVALID_KERNEL_ARGS);
    require(parameter.space != CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                memory->size <= spec.max_constant_bytes,
            CL_OUT_OF_RESOURCES);
    const bool writes = !parameter.read_only && !memory->read_only();
    if (writes) memory->cache_writes();
    argument.memory = {memory->data, memory->size};
    argument.image = memory->image;
    command.accesses.push_back({memory, writes});
  }
  require(value_of<cl_ulong>(ask_pocl_group(kernel.real, CL_KERNEL_LOCAL_MEM_SIZE)) <=
              spec.local_memory_bytes,
          CL_OUT_OF_RESOURCES);
  return arguments;
}

KernelSpec cost_of(const Machine& machine, const std::string& name) {
  for (const auto& [part, spec] : machine.spec.kernels)
    if (name.find(part) != std::string::npos) return spec;
  return {};
}

/// Where on its cost curve a launch begins.
std::size_t first_id(const Kernel& kernel, const KernelSpec& cost, const Range& range) {
  cl_ulong passed = 0;
  for (const Kernel::Parameter& parameter : kernel.parameters) {
    const std::vector<char>& bytes = parameter.value.bytes;
    if (parameter.name == cost.offset_parameter && bytes.size() == sizeof passed)
      std::memcpy(&passed, bytes.data(), sizeof passed);
  }
  return range.offset.at(cost.dimension) + passed;
}

std::function<Span(double)> book_launch(Device& device, const Kernel& kernel, const Range& range) {
  const DeviceSpec& spec = device.hardware->spec;
  const KernelSpec cost = cost_of(device.hardware->machine, kernel.name);
  const auto items = static_cast<double>(range.global[0] * range.global[1] * range.global[2]);
  const double rate = spec.items_per_second * device.compute_units / spec.compute_units;
  const double seconds =
      std::max(items, spec.fill_items) *
      cost.mean_cost(first_id(kernel, cost, range), range.global.at(cost.dimension)) / rate;
  return [&device, seconds, name = kernel.name, bytes = items * cost.bytes_per_item](double ready) {
    ++device.hardware->counters.kernels;
    ++device.hardware->counters.kernels_by_name[name];
    return device.hardware->book_kernel(device.cores, ready, seconds, bytes);
  };
}

/// The first half of the work-groups, or the only one.
Range first_half(Range range) {
  for (std::size_t i = 3; i-- > 0;) {
    const std::size_t groups = range.global[i] / range.local[i];
    if (groups < 2) continue;
    range.global[i] = groups / 2 * range.local[i];
    break;
  }
  return range;
}

void enqueue_kernel(cl_command_queue queue_handle, cl_kernel kernel_handle, cl_uint dimensions,
                    const std::size_t* offset, const std::size_t* global, const std::size_t* local,
                    cl_uint count, const cl_event* wait, cl_event* out) {
  Queue& queue = Queue::from(queue_handle);
  const Kernel& kernel = Kernel::from(kernel_handle);
  require(kernel.program->context == queue.context, CL_INVALID_CONTEXT);
  const Range range = checked_range(kernel, dimensions, offset, global, local);
  Command command{.call = "clEnqueueNDRangeKernel"};
  command.book = book_launch(*queue.context->device, kernel, range);
  command.work = [program = kernel.program->build.program, name = kernel.name,
                  arguments = bind_arguments(kernel, command), range](Extent extent) {
    run_on_pocl(program, name, arguments, extent == Extent::half ? first_half(range) : range);
  };
  queue.enqueue(std::move(command), {count, wait, out});
}

}  // namespace

void add_launch_entries(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = entry<enqueue_kernel>;
}

}  // namespace emulated
