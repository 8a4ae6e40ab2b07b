#include <fmt/format.h>

#include <array>

#include "platform/doctor/process.hpp"
#include "platform/windows.hpp"

namespace tandem::platform::doctor {
namespace {

/// Appends what is waiting in the pipe. False if nothing is.
bool collect(const Handle& pipe, std::string& output) {
  DWORD size = 0;
  if (!PeekNamedPipe(pipe.get(), nullptr, 0, nullptr, &size, nullptr) || size == 0) return false;
  std::string chunk(size, '\0');
  if (!ReadFile(pipe.get(), chunk.data(), size, &size, nullptr)) return false;
  if (output.size() >= max_output_bytes) return false;
  output.append(chunk, 0, size);
  return true;
}

}  // namespace

std::filesystem::path this_program() {
  std::wstring path(32768, L'\0');  // The longest that a path can be.
  path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return path;
}

// `without_drivers` needs nothing here: Khronos's loader starts the registered drivers only when
// asked for platforms.
ChildRun run_child(const std::filesystem::path& program, std::span<const std::string> arguments,
                   const ChildOptions& options) {
  SECURITY_ATTRIBUTES inherited{.nLength = sizeof(SECURITY_ATTRIBUTES), .bInheritHandle = TRUE};
  std::array<HANDLE, 2> ends{};
  check_call(CreatePipe(&ends[0], &ends[1], &inherited, max_output_bytes));
  const Handle reading(ends[0]);
  const Handle writing(ends[1]);

  std::wstring command = L'"' + program.native() + L'"';
  for (const std::string& argument : arguments) command += L' ' + widened(argument);
  STARTUPINFOW startup{.cb = sizeof(STARTUPINFOW),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdOutput = writing.get(),
                       .hStdError = writing.get()};
  PROCESS_INFORMATION started{};
  // The child inherits the mode, and so crashes without a dialog that waits for a click.
  const UINT mode = SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  const BOOL created = CreateProcessW(program.c_str(), command.data(), nullptr, nullptr, TRUE, 0,
                                      nullptr, nullptr, &startup, &started);
  const std::error_code error = last_error();
  SetErrorMode(mode);
  if (!created) throw std::system_error(error);
  const Handle child(started.hProcess);
  const Handle thread(started.hThread);

  ChildRun run;
  const auto deadline = std::chrono::steady_clock::now() + options.limit;
  while (WaitForSingleObject(child.get(), 10) == WAIT_TIMEOUT) {
    if (std::chrono::steady_clock::now() > deadline) {
      TerminateProcess(child.get(), 1);
      run.end = ChildRun::End::timed_out;
      break;
    }
    collect(reading, run.output);
  }
  collect(reading, run.output);
  DWORD status = 0;
  if (run.end == ChildRun::End::exited && GetExitCodeProcess(child.get(), &status) && status != 0) {
    run.end = ChildRun::End::crashed;
    run.how = fmt::format("exit status {:#x}", status);
  }
  return run;
}

}  // namespace tandem::platform::doctor
