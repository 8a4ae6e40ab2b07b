// The caller's own OpenCL handles, and routines that enqueue on Tandem's queues.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "bindings/c/boundary.hpp"
#include "tandem/routine.hpp"

using namespace tandem;
using namespace tandem::c;

namespace {

Routine to_routine(const tandem_routine& given, std::size_t array_count) {
  if (!given.enqueue) refuse_null("enqueue");
  const auto enqueue = [&given, array_count](DevicePiece& piece) {
    std::vector<tandem_device_pointer> arrays(array_count);
    for (std::size_t position = 0; position < array_count; ++position) {
      const DevicePointer array = piece.array(position);
      arrays[position] = {array.buffer, array.offset};
    }
    const tandem_piece lent{piece.piece().begin.data(), piece.piece().end.data(), piece.device(),
                            piece.queue(), arrays.data()};
    if (const int code = given.enqueue(given.context, &lent); code != 0)
      throw DeviceError(fmt::format("the routine returned the error code {}", code));
  };
  return {.name = std::string(required_text(given.name, "name")),
          .enqueue = enqueue,
          .divisible = !given.indivisible,
          .fills_outputs = given.fills_outputs};
}

}  // namespace

tandem_status tandem_engine_on_devices(_cl_device_id* const* devices, size_t count,
                                       const tandem_engine_options* options,
                                       tandem_engine** engine) {
  return guarded([&] {
    tandem_engine*& result = required(engine, "engine");
    result = new tandem_engine(list_of(devices, count, "devices"), to_engine_options(options));
  });
}

tandem_status tandem_engine_on_context(_cl_context* context, const tandem_engine_options* options,
                                       tandem_engine** engine) {
  return guarded([&] {
    tandem_engine*& result = required(engine, "engine");
    if (!context) refuse_null("context");
    result = new tandem_engine(context, to_engine_options(options));
  });
}

tandem_status tandem_array_adopt(tandem_engine* engine, _cl_mem* buffer, tandem_type type,
                                 size_t element_size, size_t count, tandem_array** array) {
  return guarded([&] {
    tandem_array*& result = required(array, "array");
    if (!buffer) refuse_null("buffer");
    const HostType element = to_host_type(type, element_size);
    result = new tandem_array{{required(engine, "engine"), buffer, count, element.size}, element};
  });
}

tandem_status tandem_array_settle(const tandem_array* array) {
  return guarded([&] { required(array, "array").elements.settle(); });
}

tandem_status tandem_run_routine(tandem_engine* engine, const tandem_run_options* options,
                                 const tandem_routine* routine, const tandem_grid* grid,
                                 const tandem_argument* arguments, size_t argument_count) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return runner.run_list(to_routine(required(routine, "routine"), argument_count), how,
                           to_grid(required(grid, "grid")),
                           to_arguments(arguments, argument_count));
  });
}
