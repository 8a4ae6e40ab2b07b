#pragma once
// This process, and programs that it runs in its place. process_posix.cpp and process_windows.cpp
// implement it. Text is UTF-8 on both.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tandem::platform {

[[nodiscard]] std::uint64_t process_id();

/// For this process and its children. With no value, removes the variable.
void set_environment(const std::string& name, const std::optional<std::string>& value);

/// Has `function` called when the process exits normally, as early as can be, and perhaps more than
/// once. Only the first function that is given counts; a later call may make its turn earlier. It
/// is told whether the other threads still run, which they do not on Windows.
void call_before_exit(std::function<void(bool other_threads_run)> function);

/// Runs a program, which is looked for as a shell would, and ends this process as that one ends.
/// In between it calls `afterwards`; without that, the program may simply replace this process.
/// Throws std::system_error if it cannot be started.
[[noreturn]] void run_and_exit(const std::vector<std::string>& words,
                               const std::function<void()>& afterwards);

}  // namespace tandem::platform
