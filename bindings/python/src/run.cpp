// Engines, and the calls that run or queue a command.
#include <algorithm>
#include <bit>
#include <memory>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "call.hpp"
#include "engine.hpp"
#include "event.hpp"
#include "routine.hpp"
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

/// One launch, with its arguments converted and lent.
class LaunchCall {
 public:
  /// `given` has a Kernel or a Routine, a grid, and the arguments.
  LaunchCall(py::handle engine, Objects given, py::handle options)
      : call_(*find_instance<PythonEngine>(engine), options),
        kernel_(given.size() < 2 ? nullptr : find_instance<Kernel>(given[0])),
        routine_(given.size() < 2 || kernel_ ? nullptr : find_instance<PythonRoutine>(given[0])),
        grid_(kernel_ || routine_ ? to_grid(given[1]) : Grid(0)) {
    if (kernel_) {
      arguments_ =
          to_arguments(call_, kernel_->name(), kernel_->parameters(), grid_, given.subspan(2));
      // Copies of a kernel share their parameters.
      call_.describe(reinterpret_cast<std::uintptr_t>(&kernel_->parameters()));
    } else if (routine_) {
      const std::vector arrays(given.size() - 2, Parameter{"array", Parameter::Kind::global});
      arguments_ = to_arguments(call_, routine_->settings.name, arrays, grid_, given.subspan(2));
      call_.describe(reinterpret_cast<std::uintptr_t>(routine_));
    } else {
      throw py::type_error("A launch takes a Kernel, a grid and the kernel's arguments.");
    }
    const Grid::Extent& size = grid_.size();
    call_.describe(std::bit_width(size[0] * size[1] * size[2]));
    call_.offer_to_host(grid_, arguments_);
    booleans_ = boolean_outputs(arguments_);
  }

  Report run() {
    Engine& engine = call_.engine;
    return call_.run([&](const RunOptions& how) {
      Report result =
          kernel_ ? engine.run_list(*kernel_, how, grid_, std::move(arguments_))
                  : engine.run_list(routine_->bound_to(call_), how, grid_, std::move(arguments_));
      for (const Memory& output : booleans_) make_boolean(engine, output);
      return result;
    });
  }

  PythonEvent enqueue() {
    if (routine_ || call_.must_wait() || !booleans_.empty()) return {.report = py::cast(run())};
    return call_.enqueue([this] {
      return call_.engine.enqueue_list(*kernel_, call_.options(), grid_, std::move(arguments_));
    });
  }

  std::string explain() {
    if (!kernel_) throw py::type_error("A Routine has no source to explain. Pass a Kernel.");
    const WithoutGil released;
    return call_.engine.explain(*kernel_, grid_, std::move(arguments_));
  }

 private:
  Call call_;
  const Kernel* kernel_;
  const PythonRoutine* routine_;
  Grid grid_;
  std::vector<Argument> arguments_;
  std::vector<Memory> booleans_;
};

py::object run_kernel(py::handle self, Objects given, py::handle options) {
  return py::cast(LaunchCall(self, given, options).run());
}

py::object enqueue_kernel(py::handle self, Objects given, py::handle options) {
  return Boxed<PythonEvent>::make(LaunchCall(self, given, options).enqueue());
}

py::object submit_kernel(py::handle self, Objects given, py::handle options) {
  return from_waiting("future_of")(enqueue_kernel(self, given, options));
}

py::object explain_kernel(py::handle self, Objects given, py::handle options) {
  return py::str(LaunchCall(self, given, options).explain());
}

PythonEvent enqueue_copy(PythonEngine& engine, py::handle source, py::handle target) {
  Call call(engine, /*options=*/{});
  const Memory from = call.lend(source, Direction::in);
  const Memory to = call.lend(target, Direction::out);
  if (to.type.boolean && !from.type.boolean) {
    throw ArgumentError(
        "A copy converts nothing, and only its target holds bools. Use tandem.copy.");
  }
  const auto enqueue = [&] { return engine.enqueue_copy(from, to); };
  if (!call.must_wait()) return call.enqueue(enqueue);
  return {.report = py::cast(call.run([&](const RunOptions&) { return enqueue().report(); }))};
}

/// `options` is a text, or a function that gives one for each device.
py::object build_program(const py::object& self, const std::string& source, py::handle options) {
  std::vector<std::string> each;
  for (const Device& device : self.cast<PythonEngine&>().devices()) {
    const bool is_function = PyCallable_Check(options.ptr()) != 0;
    const py::object text = is_function ? options(Device(device)) : options.cast<py::object>();
    if (!py::isinstance<py::str>(text)) {
      throw py::type_error("Build options are one text, such as '-DN=4 -I kernels', not a " +
                           type_name(text) + ".");
    }
    each.push_back(text.cast<std::string>());
  }
  return from_waiting("interruptibly")(py::cpp_function([owner = self, source, each] {
    auto& engine = owner.cast<PythonEngine&>();
    const WithoutGil released;
    return engine.build(
        source, [&](const Device& device) { return each[&device - engine.devices().data()]; });
  }));
}

/// `context` is None, or an OpenCL context whose devices take the place of a selector's.
std::unique_ptr<PythonEngine> make_engine(const EngineOptions& options, py::handle context) {
  auto* const handle =
      static_cast<_cl_context*>(context.is_none() ? nullptr : to_opencl_handle(context));
  const auto start = [&] {
    const WithoutGil released;
    return handle ? Engine(handle, options) : Engine(options);
  };
  return std::make_unique<PythonEngine>(start());
}

}  // namespace

void define_run(py::module_& module) {
  py::class_<Stop>(module, "Stop")
      .def(py::init())
      .def(
          "request", [](Stop& stop) { stop.request_stop(); }, py::call_guard<WithoutGil>());

  py::class_<PythonEngine> engine_class(module, "Engine");
  engine_class
      .def(py::init([](const std::string& devices, unsigned threads, bool spare_battery,
                       std::uint64_t budget, bool in_place, bool disk_cache, bool infer_reaches,
                       bool lenient, bool optimise, py::handle context) {
             return make_engine({.devices = devices,
                                 .max_cpu_threads = threads,
                                 .spare_battery = spare_battery,
                                 .device_memory_budget = budget,
                                 .in_place = in_place,
                                 .disk_cache = disk_cache,
                                 .infer_reaches = infer_reaches,
                                 .lenient = lenient,
                                 .optimise = optimise},
                                context);
           }),
           "devices"_a = "", py::kw_only(), "max_cpu_threads"_a = 0, "spare_battery"_a = false,
           "device_memory_budget"_a = 0, "in_place"_a = true, "disk_cache"_a = true,
           "infer_reaches"_a = true, "lenient"_a = false, "optimise"_a = true,
           "context"_a = py::none())
      .def("devices", &Engine::devices, py::return_value_policy::copy)
      .def("build", &build_program, "source"_a, "options"_a = "")
      .def(
          "compile",
          [](const py::object& self, const std::string& source, const py::str& name,
             py::handle options) {
            return build_program(self, source, options).attr("kernel")(name);
          },
          "source"_a, "name"_a, "options"_a = "")
      .def("enqueue_copy", &enqueue_copy, "source"_a, "target"_a)
      .def("finish", &PythonEngine::finish_interruptibly);
  define_fast<run_kernel>(engine_class, "run",
                          "run($self, kernel, grid, /, *arguments, **options)\n--\n\n"
                          "Runs the kernel over the grid, waits, and returns a Report.");
  define_fast<enqueue_kernel>(engine_class, "enqueue",
                              "enqueue($self, kernel, grid, /, *arguments, **options)\n--\n\n"
                              "Queues what run takes, and returns an Event.");
  define_fast<submit_kernel>(engine_class, "submit",
                             "submit($self, kernel, grid, /, *arguments, **options)\n--\n\n"
                             "Queues what run takes, and returns a Future of its Report.");
  define_fast<explain_kernel>(engine_class, "explain",
                              "explain($self, kernel, grid, /, *arguments)\n--\n\n"
                              "Says how a launch would be cut. Runs nothing.");
}

}  // namespace tandem::python
