#include "tandem/engine.hpp"

#include <fmt/core.h>

#include "execute/check.hpp"
#include "execute/engine_state.hpp"
#include "platform/selector.hpp"

namespace tandem {
namespace {

std::shared_ptr<execute::Launch> prepare_launch(const execute::Machine& machine,
                                                const std::shared_ptr<execute::KernelState>& kernel,
                                                const RunOptions& options, const Grid& grid,
                                                std::vector<Argument> arguments) {
  if (!kernel) throw ArgumentError("This Kernel was moved from. Use the one that it was moved to.");
  if (&kernel->program().machine() != &machine) {
    throw ArgumentError(fmt::format(
        "Kernel '{}' was compiled by another engine. Compile it with this one.", kernel->name()));
  }
  return execute::Launch::prepare(kernel, options, grid, std::move(arguments));
}

}  // namespace

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(std::string_view selector)
    : Engine(EngineOptions{.devices = std::string(selector)}) {}

Engine::Engine(const EngineOptions& options)
    : state_(std::make_unique<execute::EngineState>(
          platform::select(platform::discover(), options.devices), options)) {}

Engine::Engine(std::span<_cl_device_id* const> devices, const EngineOptions& options)
    : state_(std::make_unique<execute::EngineState>(platform::adopt(devices), options)) {}

Engine::Engine(std::initializer_list<_cl_device_id*> devices) : Engine(std::span(devices)) {}

Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

execute::EngineState& Engine::state() const {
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
  return Program(state().program(source, std::move(each)));
}

Report Engine::run_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                        std::vector<Argument> arguments) {
  return state().order().run(
      prepare_launch(state().machine(), kernel.state_, options, grid, std::move(arguments)));
}

std::future<Report> Engine::submit_list(const Kernel& kernel, const RunOptions& options,
                                        const Grid& grid, std::vector<Argument> arguments) {
  const auto launch =
      prepare_launch(state().machine(), kernel.state_, options, grid, std::move(arguments));
  for (std::size_t i = 0; i < launch->arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&launch->arguments[i]);
    if (!memory || !memory->temporary) continue;
    throw ArgumentError(fmt::format(
        "Kernel '{}': {}: submit borrows its ranges, and this one is a temporary. Keep it in a "
        "variable until the future is ready, or call run.",
        kernel.name(), execute::name_argument(launch->parameters(), i)));
  }
  return state().order().submit(launch);
}

}  // namespace tandem
