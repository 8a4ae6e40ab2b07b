#include "tandem/engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/explain.hpp"
#include "platform/fork.hpp"
#include "platform/selector.hpp"
#include "queue/command_queue.hpp"
#include "queue/engine_state.hpp"

namespace tandem {
namespace {

using runtime::Launch;

std::shared_ptr<runtime::KernelState> checked(const runtime::EngineState& engine,
                                              std::shared_ptr<runtime::KernelState> kernel) {
  if (&kernel->program().machine() != &engine.machine()) {
    throw ArgumentError(fmt::format(
        "Kernel '{}' was compiled by another engine. Compile it with this one.", kernel->name()));
  }
  return kernel;
}

std::vector<platform::Device> devices_of(cl_context handle) {
  platform::watch_for_fork();
  try {
    const cl::Context context(handle, /*retainObject=*/true);
    std::vector<cl_device_id> handles;
    for (const cl::Device& device : context.getInfo<CL_CONTEXT_DEVICES>())
      handles.push_back(device());
    std::vector<platform::Device> devices = platform::adopt(handles);
    for (platform::Device& device : devices) device.context = context;
    return devices;
  } catch (const cl::Error& error) {
    throw ArgumentError(fmt::format("The context cannot be adopted: {}. Pass a valid cl_context.",
                                    platform::describe(error)));
  }
}

std::shared_ptr<runtime::EngineState> start_engine(std::vector<platform::Device> devices,
                                                   const EngineOptions& options) {
  return platform::leaked_after_fork(
      std::make_shared<runtime::EngineState>(std::move(devices), options));
}

}  // namespace

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options)
    : state_(start_engine(platform::select(platform::discover(), options.devices), options)) {}

Engine::Engine(std::span<_cl_device_id* const> devices, const EngineOptions& options)
    : state_(start_engine(platform::adopt(devices), options)) {}

// `Engine e({})` comes here, and means the default options.
Engine::Engine(std::initializer_list<_cl_device_id*> devices)
    : Engine(devices.size() == 0 ? Engine() : Engine(std::span(devices))) {}

Engine::Engine(const EngineOptions& options, cl_context context)
    : state_(start_engine(devices_of(context), options)) {}

Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

runtime::EngineState& Engine::state() const {
  platform::refuse_forked_child();
  if (!state_) throw ArgumentError("This Engine was moved from. Use the one that it was moved to.");
  return *state_;
}

const std::vector<Device>& Engine::devices() const { return state().machine().descriptions; }

Program Engine::build(std::string_view source, std::string_view options) {
  return build(source, [&](const Device&) { return std::string(options); });
}

Program Engine::build(std::string_view source, const OptionsPerDevice& options) {
  std::vector<std::string> each;
  for (const Device& device : devices()) each.push_back(options ? options(device) : "");
  try {
    return Program(state().program(source, std::move(each)));
  } catch (const BuildError& error) {
    if (source.find_first_of("{#;\n") != std::string_view::npos) throw;
    throw BuildError(
        fmt::format("The source is only '{}'. Pass the OpenCL C text first, or for a file the text "
                    "`#include \"FILE.cl\"`.\n{}",
                    source, error.what()));
  }
}

std::shared_ptr<runtime::KernelState> Engine::state_for(const Kernel& kernel) const {
  return checked(state(), kernel.state_);
}

std::shared_ptr<runtime::KernelState> Engine::state_for(const Routine& routine) const {
  const auto program = routine.program
                           ? routine.program->state_
                           : state().program("", std::vector<std::string>(devices().size()));
  return checked(state(), program->routine(routine.name));
}

Report Engine::run_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                        std::vector<Argument> arguments) {
  return state().queue().run({state_for(kernel), nullptr, options, grid, std::move(arguments)});
}

Event Engine::enqueue_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                           std::vector<Argument> arguments) {
  return state().queue().enqueue({state_for(kernel), nullptr, options, grid, std::move(arguments)});
}

std::future<Report> Engine::submit_list(const Kernel& kernel, const RunOptions& options,
                                        const Grid& grid, std::vector<Argument> arguments) {
  return state().queue().submit({state_for(kernel), nullptr, options, grid, std::move(arguments)});
}

Report Engine::run_list(const Routine& routine, const RunOptions& options, const Grid& grid,
                        std::vector<Argument> arguments) {
  return state().queue().run({state_for(routine), &routine, options, grid, std::move(arguments)});
}

Event Engine::enqueue_list(const Routine& routine, const RunOptions& options, const Grid& grid,
                           std::vector<Argument> arguments) {
  return state().queue().enqueue(
      {state_for(routine), &routine, options, grid, std::move(arguments)});
}

std::future<Report> Engine::submit_list(const Routine& routine, const RunOptions& options,
                                        const Grid& grid, std::vector<Argument> arguments) {
  return state().queue().submit(
      {state_for(routine), &routine, options, grid, std::move(arguments)});
}

Event Engine::enqueue_copy(Memory from, Memory to) {
  return state().queue().enqueue_copy(std::move(from), std::move(to));
}

void Engine::finish() { state().queue().finish(); }

std::string Engine::explain(const Kernel& kernel, const Grid& grid,
                            std::vector<Argument> arguments) {
  kernel.wait_until_built();
  return runtime::explain_launch(state_for(kernel), grid, std::move(arguments));
}

Outline Engine::outline(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments,
                        std::size_t engines) {
  return {Launch::prepare(state_for(kernel), {}, grid, std::move(arguments),
                          std::max<std::size_t>(engines, 1)),
          grid};
}

runtime::EngineState& detail::state_of(const Engine& engine) { return engine.state(); }

}  // namespace tandem
