#pragma once
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace tandem::platform::doctor {

struct ChildRun {
  enum class End { exited, crashed, timed_out };

  End end = End::exited;
  std::string how;     ///< The signal or exit status of a crash.
  std::string output;  ///< Standard output and error together, cut at about `max_output_bytes`.
};
inline constexpr std::size_t max_output_bytes = 1U << 20U;

struct ChildOptions {
  std::chrono::milliseconds limit;
  /// Keeps the loader from starting the registered drivers at the child's first OpenCL call.
  bool without_drivers = false;
};

[[nodiscard]] std::filesystem::path this_program();

/// Runs `program`, and kills it at the limit. Any status but zero counts as a crash. `arguments`
/// must need no quoting. Throws std::system_error if it cannot be started.
[[nodiscard]] ChildRun run_child(const std::filesystem::path& program,
                                 std::span<const std::string> arguments,
                                 const ChildOptions& options);

}  // namespace tandem::platform::doctor
