#pragma once
#include <future>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/argument.hpp"
#include "tandem/device.hpp"
#include "tandem/event.hpp"
#include "tandem/grid.hpp"
#include "tandem/kernel.hpp"
#include "tandem/options.hpp"
#include "tandem/outline.hpp"
#include "tandem/report.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): what OpenCL's handles point to
struct _cl_context;
struct _cl_device_id;
// NOLINTEND(bugprone-reserved-identifier)

namespace tandem {

namespace runtime {
class EngineState;
}

class Engine;
struct Routine;

namespace detail {
/// For the library's own algorithms.
[[nodiscard]] runtime::EngineState& state_of(const Engine& engine);

template <class T>
concept NotMemory = !std::same_as<std::remove_cvref_t<T>, Memory>;
}  // namespace detail

/// What an engine runs.
template <class T>
concept Runnable = std::same_as<T, Kernel> || std::same_as<T, Routine>;

/// A set of devices that run kernels together. Every method may be called from many threads.
class TANDEM_API Engine {
 public:
  // GCC 12 ignores the name in `Engine e({.devices = "0"})`, and tries every constructor that takes
  // one value. So those are templates, which cannot be deduced from braces.

  /// The devices that `TANDEM_DEVICES` selects, or else every usable one.
  Engine();
  /// A comma-separated list of indices, ids, kinds or name parts; `-` before a term excludes.
  template <std::convertible_to<std::string_view> Text>
  explicit Engine(const Text& selector)
      : Engine(EngineOptions{.devices = std::string(std::string_view(selector))}) {}
  explicit Engine(const EngineOptions& options);
  /// The caller's own `cl_device_id`s, sub-devices included.
  explicit Engine(std::span<_cl_device_id* const> devices, const EngineOptions& options = {});
  explicit Engine(std::initializer_list<_cl_device_id*> devices);
  template <std::convertible_to<_cl_device_id*> Handle>
  explicit Engine(const Handle& device, const EngineOptions& options = {})
      : Engine(std::vector<_cl_device_id*>(1, device), options) {}

  /// The devices of the caller's own `cl_context`, whose buffers can then become Arrays.
  template <std::convertible_to<_cl_context*> Handle>
  explicit Engine(const Handle& context, const EngineOptions& options = {})
      : Engine(options, context) {}

  /// Moves.
  template <std::same_as<Engine> Other>
  Engine(Other&& other) noexcept {
    *this = std::forward<Other>(other);
  }
  Engine(Engine&) = delete;
  Engine& operator=(Engine&& other) noexcept;
  /// Waits for its commands, and up to 30 s for a driver call that has not returned.
  ~Engine();

  [[nodiscard]] const std::vector<Device>& devices() const;

  /// Builds on the devices in parallel, and returns when the first has succeeded. Throws BuildError
  /// if none does. A source that this engine still holds is not built again.
  [[nodiscard]] Program build(std::string_view source, std::string_view options = {});
  [[nodiscard]] Program build(std::string_view source, const OptionsPerDevice& options);

  [[nodiscard]] Kernel compile(std::string_view source, std::string_view name,
                               std::string_view options = {}) {
    return build(source, options).kernel(name);
  }
  [[nodiscard]] Kernel compile(std::string_view source, std::string_view name,
                               const OptionsPerDevice& options) {
    return build(source, options).kernel(name);
  }

  /// Runs the kernel over the grid, on the devices that finish it soonest, and waits. Each argument
  /// is `in(a)`, `out(a)`, `inout(a)`, `local<T>(n)`, a Sampler, `nullptr` or a plain value.
  template <Runnable Work, class... Args>
  Report run(const Work& kernel, const RunOptions& options, const Grid& grid, Args&&... args) {
    return run_list(kernel, options, grid, list(std::forward<Args>(args)...));
  }
  template <Runnable Work, class... Args>
  Report run(const Work& kernel, const Grid& grid, Args&&... args) {
    return run(kernel, RunOptions{}, grid, std::forward<Args>(args)...);
  }

  /// The same without waiting. The launch is checked at once, and borrows its ranges until it has
  /// ended. Commands behave as if they ran in the order of their calls, and overlap where they can.
  template <Runnable Work, class... Args>
  Event enqueue(const Work& kernel, const RunOptions& options, const Grid& grid, Args&&... args) {
    return enqueue_list(kernel, options, grid, list(std::forward<Args>(args)...));
  }
  template <Runnable Work, class... Args>
  Event enqueue(const Work& kernel, const Grid& grid, Args&&... args) {
    return enqueue(kernel, RunOptions{}, grid, std::forward<Args>(args)...);
  }

  /// Copies between ranges, Arrays and their parts, of one type and length, without waiting.
  template <detail::NotMemory From, class To>
  Event enqueue_copy(From&& from, To&& to) {
    return enqueue_copy(in(std::forward<From>(from)), out(std::forward<To>(to)));
  }
  Event enqueue_copy(Memory from, Memory to);

  /// Waits for the commands called so far. Throws the first error that nobody has seen.
  void finish();

  /// `enqueue`, with a future in place of the event.
  template <Runnable Work, class... Args>
  [[nodiscard]] std::future<Report> submit(const Work& kernel, const RunOptions& options,
                                           const Grid& grid, Args&&... args) {
    return submit_list(kernel, options, grid, list(std::forward<Args>(args)...));
  }
  template <Runnable Work, class... Args>
  [[nodiscard]] std::future<Report> submit(const Work& kernel, const Grid& grid, Args&&... args) {
    return submit(kernel, RunOptions{}, grid, std::forward<Args>(args)...);
  }

  /// `run`, `enqueue` and `submit` for callers that learn the arguments at run time.
  Report run_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                  std::vector<Argument> arguments);
  Event enqueue_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                     std::vector<Argument> arguments);
  [[nodiscard]] std::future<Report> submit_list(const Kernel& kernel, const RunOptions& options,
                                                const Grid& grid, std::vector<Argument> arguments);

  Report run_list(const Routine& routine, const RunOptions& options, const Grid& grid,
                  std::vector<Argument> arguments);
  Event enqueue_list(const Routine& routine, const RunOptions& options, const Grid& grid,
                     std::vector<Argument> arguments);
  [[nodiscard]] std::future<Report> submit_list(const Routine& routine, const RunOptions& options,
                                                const Grid& grid, std::vector<Argument> arguments);

  /// Checks a launch as `run` does, and says how to cut it for so many engines. Runs nothing.
  [[nodiscard]] Outline outline(const Kernel& kernel, const Grid& grid,
                                std::vector<Argument> arguments, std::size_t engines);

  /// Checks a launch as `run` does, and says in a few lines of text how it is cut, and what a piece
  /// touches of each array. Runs nothing. `nullptr` stands for an array that is as long as the
  /// kernel needs, or for a value on which no index depends.
  [[nodiscard]] std::string explain(const Kernel& kernel, const Grid& grid,
                                    std::vector<Argument> arguments);

 private:
  friend runtime::EngineState& detail::state_of(const Engine& engine);

  Engine(const EngineOptions& options, _cl_context* context);

  template <class... Args>
  static std::vector<Argument> list(Args&&... args) {
    std::vector<Argument> result;
    result.reserve(sizeof...(args));
    (result.push_back(to_argument(std::forward<Args>(args))), ...);
    return result;
  }

  [[nodiscard]] runtime::EngineState& state() const;
  [[nodiscard]] std::shared_ptr<runtime::KernelState> state_for(const Kernel& kernel) const;
  [[nodiscard]] std::shared_ptr<runtime::KernelState> state_for(const Routine& routine) const;

  std::shared_ptr<runtime::EngineState> state_;
};

}  // namespace tandem
