#include "program/program_state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "analysis/included_files.hpp"
#include "program/kernel_state.hpp"
#include "program/variant_builder.hpp"
#include "tandem/error.hpp"

namespace tandem::runtime {

using Stage = BuildStatus::Stage;

ProgramState::ProgramState(std::shared_ptr<Machine> machine, std::string source,
                           std::vector<std::string> options_per_device, OwnBuild own_build)
    : machine_(std::move(machine)),
      source_(std::move(source)),
      options_(std::move(options_per_device)),
      own_build_(std::move(own_build)),
      included_(std::make_shared<analysis::IncludedFiles>()),
      entries_(options_.size()) {}

ProgramState::~ProgramState() = default;

bool ProgramState::options_vary() const {
  return std::ranges::adjacent_find(options_, std::not_equal_to()) != options_.end();
}

std::string ProgramState::key() const {
  std::vector<std::string> distinct = options_;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  return fmt::format("{}\n{}", fmt::join(distinct, "\n"), source_);
}

BuildStatus& ProgramState::refreshed(std::size_t device) {
  BuildStatus& status = entries_[device].status;
  if (status.stage == Stage::built && !status.build->context->working()) {
    status.stage = Stage::unbuilt;  // The old build still says what the kernels are.
  }
  return status;
}

BuildStatus ProgramState::status(std::size_t device) {
  const std::lock_guard lock(mutex_);
  return refreshed(device);
}

std::string ProgramState::log(std::size_t device) {
  const std::lock_guard lock(mutex_);
  return entries_[device].log;
}

void ProgramState::start(std::size_t device) {
  std::unique_lock lock(mutex_);
  BuildStatus& status = refreshed(device);
  if (status.stage != Stage::unbuilt) return;
  const auto task = [self = shared_from_this(), device] { self->build(device); };
  const bool started = machine_->threads.start(task);
  status.stage = Stage::building;
  lock.unlock();
  if (!started) task();
}

void ProgramState::build(std::size_t device) {
  DeviceState& state = machine_->devices[device];
  Entry entry{status(device)};
  std::shared_ptr<memory::DeviceContext> context;
  try {
    context = state.context();
    auto built =
        build_on(context, source_, options_[device], machine_->cache.get(), own_build_, included_);
    if (entry.status.build && entry.status.build->rewritten() && !built->rewritten()) {
      throw BuildError("its compiler refuses what it built before");
    }
    VariantBuilder::offer(*built, machine_, options_[device]);
    // Now, so that no piece has to wait for it.
    if (context->opencl.in_place_alignment == 0) (void)context->marker.prepare();
    entry.status = {Stage::built, std::move(built)};
  } catch (const BuildError& error) {
    if (entry.status.build) {  // It built before, so the fault is the device's.
      state.failed(error.what());
      entry.status.stage = Stage::unbuilt;
    } else {
      entry = {{Stage::refused}, error.what()};
    }
  } catch (const cl::Error& error) {
    // The context may have been lost while it was idle, and only a new one would work.
    if (context) context->retire(memory::DeviceContext::Health::failed);
    state.failed(platform::describe(error));
    entry.status.stage = Stage::unbuilt;
  } catch (const std::exception& error) {
    state.failed(error.what());
    entry.status.stage = Stage::unbuilt;
  }
  const std::lock_guard lock(mutex_);
  std::swap(entries_[device], entry);
  ++version_;
  news_.notify_all();
  machine_->changes.raise();
}

void ProgramState::wait(std::size_t device) {
  std::unique_lock lock(mutex_);
  news_.wait(lock, [&] { return entries_[device].status.stage != Stage::building; });
}

std::uint64_t ProgramState::version() {
  const std::lock_guard lock(mutex_);
  return version_;
}

bool ProgramState::any(Stage stage) {
  return std::any_of(entries_.begin(), entries_.end(),
                     [&](const Entry& entry) { return entry.status.stage == stage; });
}

bool ProgramState::wait_for_news(std::uint64_t seen) {
  std::unique_lock lock(mutex_);
  news_.wait_for(lock, memory::Seconds(0.05),
                 [&] { return version_ != seen || !any(Stage::building); });
  return version_ != seen || any(Stage::building);
}

void ProgramState::build_somewhere() {
  if (const std::lock_guard lock(mutex_); any(Stage::built)) return;
  for (const bool last_resort : {false, true}) {
    for (std::size_t d = 0; d < entries_.size(); ++d) {
      if (last_resort || !(machine_->devices[d].asleep() || machine_->holds_back(d))) start(d);
    }
    std::unique_lock lock(mutex_);
    news_.wait(lock, [&] { return any(Stage::built) || !any(Stage::building); });
    if (any(Stage::built)) return;
  }
  explain_failure();
}

void ProgramState::build_everywhere() {
  for (std::size_t d = 0; d < entries_.size(); ++d) start(d);
  for (std::size_t d = 0; d < entries_.size(); ++d) wait(d);
}

void ProgramState::explain_failure() {
  std::string causes;
  bool refused = false;
  for (std::size_t d = 0; d < entries_.size(); ++d) {
    const bool by_compiler = status(d).stage == Stage::refused;
    refused = refused || by_compiler;
    causes += fmt::format("\n\nOn {}:\n{}", machine_->descriptions[d].name,
                          by_compiler ? log(d) : machine_->devices[d].last_failure());
  }
  if (refused) throw BuildError("No device could build the source. Correct it as below." + causes);
  throw DeviceError("No device is working. `tandem doctor` may say why." + causes);
}

std::vector<std::string> ProgramState::kernel_names() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (!entry.status.build) continue;
    for (const BuiltKernel& kernel : entry.status.build->kernels) {
      if (std::find(names.begin(), names.end(), kernel.facts.name) == names.end()) {
        names.push_back(kernel.facts.name);
      }
    }
  }
  return names;
}

std::shared_ptr<KernelState> ProgramState::find_kernel(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto known = kernels_.find(name); known != kernels_.end()) {
    return {shared_from_this(), known->second.get()};
  }
  for (const Entry& entry : entries_) {
    if (const BuiltKernel* built = entry.status.build ? entry.status.build->find(name) : nullptr) {
      auto& state = kernels_[built->facts.name];
      state = std::make_unique<KernelState>(*this, built->facts.name, built->facts.parameters);
      return {shared_from_this(), state.get()};
    }
  }
  return nullptr;
}

std::shared_ptr<KernelState> ProgramState::routine(const std::string& name) {
  const std::lock_guard lock(mutex_);
  auto& state = routines_[name];
  if (!state) state = std::make_unique<KernelState>(*this, name, std::vector<Parameter>());
  return {shared_from_this(), state.get()};
}

void ProgramState::save_profiles() {
  std::vector<KernelState*> kernels;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, kernel] : kernels_) kernels.push_back(kernel.get());
  }
  for (KernelState* const kernel : kernels) kernel->save_profiles();
}

std::shared_ptr<KernelState> ProgramState::kernel(std::string_view name) {
  if (auto found = find_kernel(name)) return found;
  build_everywhere();  // The preprocessor may have kept it for some devices only.
  if (auto found = find_kernel(name)) return found;
  std::string causes;
  for (std::size_t d = 0; d < entries_.size(); ++d) {
    const std::shared_ptr<Build> built = status(d).build;
    if (!built) continue;
    if (const auto refusal = built->refusals.find(name); refusal != built->refusals.end())
      causes += fmt::format("\n\nOn {}:\n{}", machine_->descriptions[d].name, refusal->second);
  }
  if (!causes.empty()) {
    throw BuildError(fmt::format(
        "No driver accepts the kernel '{}', though the source builds. Give it fewer parameters or "
        "less __local and private memory, and do not declare it inline or static.{}",
        name, causes));
  }
  const std::vector<std::string> names = kernel_names();
  throw ArgumentError(
      fmt::format("The source has no kernel named '{}'. {}", name,
                  names.empty() ? "It has none at all: mark the function with __kernel."
                                : fmt::format("Its kernels are: {}.", fmt::join(names, ", "))));
}

}  // namespace tandem::runtime
