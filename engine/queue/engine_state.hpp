#pragma once
#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "device/machine.hpp"
#include "program/program_state.hpp"

namespace tandem::runtime {

class CommandQueue;

/// An included file may have changed since the last build, so such a program is not kept.
[[nodiscard]] bool may_include(std::string_view text);

/// What is behind an Engine.
class EngineState {
 public:
  EngineState(std::vector<platform::Device> devices, const EngineOptions& options);
  ~EngineState();

  [[nodiscard]] Machine& machine() const { return *machine_; }
  [[nodiscard]] CommandQueue& queue() { return *queue_; }

  /// Built on at least one device.
  [[nodiscard]] std::shared_ptr<ProgramState> program(std::string_view source,
                                                      std::vector<std::string> options_per_device);
  /// A recent one of that source, or else a new one. It starts no build.
  [[nodiscard]] std::shared_ptr<ProgramState> find_program(
      std::string_view source, std::vector<std::string> options_per_device, OwnBuild own_build);

  /// What the algorithms, a layer above, keep for this engine. The first call makes it.
  template <class T>
  [[nodiscard]] T& state_of_algorithms() {
    const std::lock_guard lock(mutex_);
    if (!algorithms_) algorithms_ = std::make_shared<T>(*machine_);
    return *static_cast<T*>(algorithms_.get());
  }

 private:
  const std::shared_ptr<Machine> machine_;
  const std::shared_ptr<CommandQueue> queue_;
  std::mutex mutex_;
  std::list<std::shared_ptr<ProgramState>> recent_;  ///< Most recently asked for first.
  std::shared_ptr<void> algorithms_;
};

}  // namespace tandem::runtime
