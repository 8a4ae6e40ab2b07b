#pragma once
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/failures.hpp"
#include "plan/plan_cache.hpp"
#include "tandem/event.hpp"

namespace tandem::runtime {

class CommandQueue;

/// What a call of `enqueue`, `run` or the like has asked for, and what came of it. The queue's
/// mutex guards it until `ended` is set; after that the outcome does not change.
struct Command {
  enum class Kind {
    launch,
    copy,  ///< Of the first argument to the second.
    view,  ///< Only waits for the commands that conflict with `access`.
  };

  /// What it needs in order to run. It lets go of this when it has ended, so that an Event does not
  /// keep Arrays or an engine's devices alive.
  struct Request {
    std::shared_ptr<KernelState> kernel;
    std::shared_ptr<const Routine> routine;  ///< Null for a kernel.
    RunOptions options;
    Grid grid{0};
    std::vector<Argument> given;  ///< The arguments, until a launch takes them.
    std::shared_ptr<Launch> launch;
    std::shared_ptr<LaunchHistory> history;  ///< Null if it cannot repeat an earlier launch.
    std::shared_ptr<const Plan> plan;
    std::unique_ptr<const memory::CopyPattern> pattern;  ///< Null for a plain copy.
    std::vector<std::byte>
        snapshot;  ///< Stands for a copy's source, if that was taken in the call.
    memory::HostAccess access;
    std::optional<std::promise<Report>> promise;
    std::weak_ptr<const void> future;  ///< See `tracked_promise`.
    /// The launches that were fused into this one, as far as anybody can ask about them.
    std::vector<std::shared_ptr<Command>> members;

    [[nodiscard]] std::span<const Argument> arguments() const {
      return launch ? std::span(launch->arguments) : std::span(given);
    }
  };

  /// What one of its tasks did on a device, as a step.
  struct StepRecord {
    std::size_t device = 0;
    Piece box;  ///< Empty for a copy.
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
    double begin = 0;
    double end = 0;
  };

  /// The rest of what happened, which most commands do without.
  struct Details {
    std::vector<StepRecord> steps;  ///< After the first.
    std::vector<Report> runs;       ///< Of the tasks that the balancer ran.
    std::vector<std::pair<std::size_t, std::string>> device_errors;
    std::vector<std::function<void(const Event&)>> callbacks;
  };

  Command(Kind of_kind, bool caller_waits)
      : kind(of_kind), blocking(caller_waits), request(Request{}) {}

  [[nodiscard]] Details& details() { return *(rare ? rare : rare = std::make_unique<Details>()); }
  /// "Kernel 'name'", or "A copy".
  [[nodiscard]] std::string name() const;
  /// Only once it has ended well.
  [[nodiscard]] Report report() const;
  /// The same for a command that nobody else can ask.
  [[nodiscard]] Report take_report();

  const Kind kind;
  bool blocking;  ///< Its caller waits for it, and so can run it.
  std::optional<Request> request;
  std::weak_ptr<CommandQueue> queue;
  std::uint64_t number = 0;  ///< In the order of the calls.
  unsigned unfinished_tasks = 0;
  bool watched = false;  ///< A callback, a future or the trace wants to know when it ends.
  /// The program can tell whether it has let go of its request: through a future or an adopted
  /// Array.
  bool urgent_release = false;
  std::atomic<bool> ended = false;

  std::exception_ptr abandoned;  ///< If set, its tasks end with this error instead of running.
  std::exception_ptr error;
  std::shared_ptr<graph::Failure> failure;  ///< Its own, or the one that deprived it of an input.
  /// What its report says apart from the steps: the names, the reason and the advice.
  std::shared_ptr<const Report> outline;
  /// If it was fused, the command that runs in its place. It then has no request and no tasks, and
  /// its outline holds only its name and a sentence for the reason.
  std::shared_ptr<Command> whole;
  bool is_first_member = false;
  std::optional<StepRecord> first_step;
  std::unique_ptr<Details> rare;
};

}  // namespace tandem::runtime
