#include "queue/engine_state.hpp"

#include <algorithm>
#include <utility>

#include "queue/command_queue.hpp"

namespace tandem::runtime {
namespace {

constexpr std::size_t max_recent_programs = 64;

/// A compiler that is still at work when the process exits tends to crash it, so builds are waited
/// for. Only a driver call that never returns takes this long.
constexpr double closing_timeout_seconds = 30;

}  // namespace

// What comes before the word tells a directive, in any spelling, `__has_include` and `-include`
// from most comments.
bool may_include(std::string_view text) {
  constexpr std::string_view word = "include";
  for (auto at = text.find(word, 1); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const auto before = text.find_last_not_of(" \t\r\n\f\v", at - 1);
    if (before != std::string_view::npos &&
        std::string_view("#:=/\\_-").find(text[before]) != std::string_view::npos)
      return true;
  }
  return false;
}

EngineState::EngineState(std::vector<platform::Device> devices, const EngineOptions& options)
    : machine_(std::make_shared<Machine>(std::move(devices), options)),
      queue_(std::make_shared<CommandQueue>(machine_)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a checked argument always has the expected type.
EngineState::~EngineState() {
  machine_->is_closing = true;
  queue_->close();
  machine_->threads.close(closing_timeout_seconds);
}

std::shared_ptr<ProgramState> EngineState::program(std::string_view source,
                                                   std::vector<std::string> options_per_device) {
  auto program = find_program(source, std::move(options_per_device), {});
  program->build_somewhere();
  return program;
}

std::shared_ptr<ProgramState> EngineState::find_program(std::string_view source,
                                                        std::vector<std::string> options_per_device,
                                                        OwnBuild own_build) {
  std::shared_ptr<ProgramState> program;
  std::shared_ptr<ProgramState> oldest;  // Freed after the lock is released.
  {
    const std::lock_guard lock(mutex_);
    const auto known = std::find_if(recent_.begin(), recent_.end(), [&](const auto& candidate) {
      return candidate->is(source, options_per_device);
    });
    if (known != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, known);
      program = *known;
    } else {
      const bool reusable =
          !may_include(source) &&
          std::none_of(options_per_device.begin(), options_per_device.end(), may_include);
      program = std::make_shared<ProgramState>(machine_, std::string(source),
                                               std::move(options_per_device), std::move(own_build));
      if (reusable) recent_.push_front(program);
      if (recent_.size() > max_recent_programs) {
        oldest = std::move(recent_.back());
        recent_.pop_back();
      }
    }
  }
  return program;
}

}  // namespace tandem::runtime
