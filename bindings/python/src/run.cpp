// Engines and kernels, and the calls that run or queue a command.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "call.hpp"
#include "engine.hpp"
#include "event.hpp"
#include "tandem/untyped.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;

std::vector<Memory> boolean_outputs(const std::vector<Argument>& arguments) {
  std::vector<Memory> outputs;
  for (const Argument& argument : arguments) {
    const auto* memory = std::get_if<Memory>(&argument);
    if (memory && memory->type.boolean && memory->direction != Direction::in)
      outputs.push_back(*memory);
  }
  return outputs;
}

/// A kernel sees bools as bytes, and may have left any value in them. NumPy needs 0 or 1.
void make_boolean(Engine& engine, const Memory& output) {
  if (output.array) {
    untyped::store(engine, {}, untyped::Query::from(output), output);
  } else {
    for (std::byte& one : std::span(output.data, output.bytes))
      one = one == std::byte{0} ? std::byte{0} : std::byte{1};
  }
}

/// Calls `enqueue` without the GIL, since it waits if the queue is full or the kernel is not built.
template <class Enqueue>
PythonEvent enqueue_command(PythonEngine& engine, const Call& call, Enqueue enqueue) {
  std::vector<Borrowed> borrowed = call.borrowed();
  PythonEvent result{.backlog = engine.backlog};
  {
    const WithoutGil released;
    result.event = enqueue();
  }
  result.number = engine.backlog->add(result.event, std::move(borrowed));
  return result;
}

/// One launch, with its arguments converted and lent.
class LaunchCall {
 public:
  LaunchCall(PythonEngine& engine, const Kernel& kernel, py::handle grid, Objects arguments,
             py::handle options)
      : engine_(engine),
        kernel_(kernel),
        grid_(to_grid(grid)),
        call_(options),
        arguments_(to_arguments(call_, kernel, grid_, arguments)),
        booleans_(boolean_outputs(arguments_)) {
    const Grid::Extent& size = grid_.size();
    // Copies of a kernel share their parameters.
    engine.backlog->waits.add(&kernel.parameters(), size[0] * size[1] * size[2]);
  }

  Report run() {
    Report report;
    engine_.backlog->waits.time([&](bool expects_brief) {
      report = call_.run_launch(expects_brief, [&](const RunOptions& how) {
        Report result = engine_.run_list(kernel_, how, grid_, std::move(arguments_));
        for (const Memory& output : booleans_) make_boolean(engine_, output);
        return result;
      });
    });
    engine_.backlog->release_ended();
    return report;
  }

  PythonEvent enqueue() {
    if (call_.must_wait() || !booleans_.empty())
      return {.backlog = engine_.backlog, .report = py::cast(run())};
    return enqueue_command(engine_, call_, [&] {
      return engine_.enqueue_list(kernel_, call_.options(), grid_, std::move(arguments_));
    });
  }

 private:
  PythonEngine& engine_;
  const Kernel& kernel_;
  Grid grid_;
  Call call_;
  std::vector<Argument> arguments_;
  std::vector<Memory> booleans_;
};

Report run_kernel(PythonEngine& engine, const Kernel& kernel, py::handle grid,
                  const py::args& arguments, const py::kwargs& options) {
  return LaunchCall(engine, kernel, grid, items_of(arguments), options).run();
}

py::object enqueue_kernel(py::handle self, Objects given, py::handle options) {
  const Kernel* const kernel = given.size() < 2 ? nullptr : find_instance<Kernel>(given[0]);
  if (!kernel) throw py::type_error("enqueue takes a Kernel, a grid and the kernel's arguments.");
  LaunchCall launch(*find_instance<PythonEngine>(self), *kernel, given[1], given.subspan(2),
                    options);
  return Boxed<PythonEvent>::make(launch.enqueue());
}

PythonEvent enqueue_copy(PythonEngine& engine, py::handle source, py::handle target) {
  Call call(/*options=*/{});
  const Memory from = call.lend(source, Direction::in);
  const Memory to = call.lend(target, Direction::out);
  if (to.type.boolean && !from.type.boolean) {
    throw ArgumentError(
        "A copy converts nothing, and only its target holds bools. Use tandem.copy.");
  }
  engine.backlog->waits.add(/*kind=*/nullptr, from.bytes);
  const auto enqueue = [&] { return engine.enqueue_copy(from, to); };
  if (!call.must_wait()) return enqueue_command(engine, call, enqueue);
  return {.backlog = engine.backlog,
          .report = py::cast(call.run([&](const RunOptions&) { return enqueue().report(); }))};
}

}  // namespace

void define_run(py::module_& module) {
  using Released = py::call_guard<WithoutGil>;

  py::class_<Stop>(module, "Stop")
      .def(py::init())
      .def(
          "request", [](Stop& stop) { stop.request_stop(); }, Released());

  py::class_<Kernel>(module, "Kernel")
      .def_property_readonly("name", &Kernel::name)
      .def("wait_until_built", &Kernel::wait_until_built, Released());

  py::class_<PythonEngine> engine_class(module, "Engine");
  engine_class
      .def(py::init([](const std::string& devices, unsigned threads, bool spare_battery,
                       std::uint64_t budget, bool in_place, bool disk_cache, bool infer_reaches) {
             const EngineOptions options{.devices = devices,
                                         .max_cpu_threads = threads,
                                         .spare_battery = spare_battery,
                                         .device_memory_budget = budget,
                                         .in_place = in_place,
                                         .disk_cache = disk_cache,
                                         .infer_reaches = infer_reaches};
             const auto start = [&] {
               const WithoutGil released;
               return Engine(options);
             };
             return std::make_unique<PythonEngine>(start());
           }),
           "devices"_a = "", py::kw_only(), "max_cpu_threads"_a = 0, "spare_battery"_a = false,
           "device_memory_budget"_a = 0, "in_place"_a = true, "disk_cache"_a = true,
           "infer_reaches"_a = true)
      .def("devices", &Engine::devices, py::return_value_policy::copy)
      .def(
          "compile",
          py::overload_cast<std::string_view, std::string_view, std::string_view>(&Engine::compile),
          "source"_a, "name"_a, "options"_a = "", Released())
      .def("run", &run_kernel, "kernel"_a, "grid"_a)
      .def("finish", &PythonEngine::finish_interruptibly);
  define_fast<enqueue_kernel>(engine_class, "enqueue",
                              "enqueue($self, kernel, grid, /, *arguments, **options)\n--\n\n"
                              "Queues what run takes, and returns an Event.");
  engine_class.def("enqueue_copy", &enqueue_copy, "source"_a, "target"_a);
}

}  // namespace tandem::python
