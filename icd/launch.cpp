// Enqueuing a kernel. What a driver would refuse at once has to be refused here, because the engine
// finds out which members suit a launch only when its turn has come.
#include "icd/issuer.hpp"
#include "icd/kernel.hpp"

namespace tandem::icd {
namespace {

Grid::Extent read_extent(cl_uint dimensions, const std::size_t* numbers, std::uint64_t rest) {
  Grid::Extent extent{{rest, rest, rest}, numbers != nullptr ? dimensions : 0};
  for (cl_uint d = 0; d < extent.dimensions; ++d) extent.values[d] = numbers[d];
  return extent;
}

void check_groups(const Kernel& kernel, const Grid& grid) {
  const auto& required = kernel.built->facts.required_group;
  const bool is_stated = grid.local_size().dimensions != 0;
  if (!is_stated && !required) return;
  const platform::Device& member = kernel.build->context->device;
  std::uint64_t items = 1;
  bool fits_extents = true;
  for (unsigned d = 0; d < 3; ++d) {
    const std::uint64_t size = is_stated ? grid.local_size()[d] : (*required)[d];
    require(size != 0 && grid.size()[d] % size == 0 && (!required || size == (*required)[d]),
            CL_INVALID_WORK_GROUP_SIZE);
    items = memory::times(items, size);
    fits_extents &= size <= member.max_group_extent[d];
  }
  require(items <= kernel.built->largest_group(member), CL_INVALID_WORK_GROUP_SIZE);
  require(fits_extents, CL_INVALID_WORK_ITEM_SIZE);
}

std::vector<Argument> arguments_of(const Kernel& kernel) {
  std::vector<Argument> arguments;
  arguments.reserve(kernel.slots.size());
  for (const Kernel::Slot& slot : kernel.slots) {
    if (slot.value) {
      arguments.push_back(*slot.value);
      continue;
    }
    const std::shared_ptr<const Memory> memory = slot.memory.lock();
    require(memory != nullptr, CL_INVALID_KERNEL_ARGS);
    std::get<Memory>(arguments.emplace_back(*memory)).direction =
        slot.is_protected ? Direction::in : slot.direction;
  }
  return arguments;
}

void enqueue_grid(const Call& call, cl_kernel handle, cl_uint dimensions, const std::size_t* offset,
                  const std::size_t* size, const std::size_t* group) {
  const Kernel& kernel = Kernel::from(handle);
  require_same_context(kernel, call.queue);
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
  std::vector<Argument> arguments = arguments_of(kernel);
  if (size == nullptr || std::count(size, size + dimensions, 0) != 0) return call.enqueue_nothing();
  const Grid grid(read_extent(dimensions, size, 1), read_extent(dimensions, group, 1),
                  read_extent(dimensions, offset, 0));
  for (cl_uint d = 0; d < dimensions; ++d)
    require(grid.first_item()[d] <= SIZE_MAX - size[d], CL_INVALID_GLOBAL_OFFSET);
  check_groups(kernel, grid);
  require(kernel.local_bytes() <= kernel.build->context->device.local_memory_bytes,
          CL_OUT_OF_RESOURCES);

  call.enqueue([&commands = kernel.context->device.commands, state = kernel.state,
                options = kernel.options, grid, arguments = std::move(arguments)]() mutable {
    return commands.enqueue({std::move(state), nullptr, *options, grid, std::move(arguments)});
  });
}

void enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                    const std::size_t* offset, const std::size_t* size, const std::size_t* group,
                    cl_uint count, const cl_event* events, cl_event* out) {
  enqueue_grid({queue, CL_COMMAND_NDRANGE_KERNEL, count, events, out}, kernel, dimensions, offset,
               size, group);
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* events,
                  cl_event* out) {
  const std::size_t one = 1;
  enqueue_grid({queue, CL_COMMAND_TASK, count, events, out}, kernel, 1, nullptr, &one, &one);
}

}  // namespace

void add_launch_entries(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = entry<enqueue_kernel>;
  table.clEnqueueTask = entry<enqueue_task>;
}

}  // namespace tandem::icd
