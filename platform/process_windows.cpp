#include <cstdio>
#include <cstdlib>

#include "platform/process.hpp"
#include "platform/windows.hpp"

namespace tandem::platform {
namespace {

/// As the C runtime reads it back: backslashes are doubled only before a quote.
std::wstring quoted_argument(const std::wstring& word) {
  if (!word.empty() && word.find_first_of(L" \t\n\v\"") == std::wstring::npos) return word;
  std::wstring quoted(1, L'"');
  std::size_t backslashes = 0;
  for (const wchar_t c : word) {
    if (c == L'"') quoted.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

/// The console sends Ctrl-C to the child too, which decides what comes of it.
BOOL WINAPI outlast_interrupt(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

}  // namespace

std::uint64_t process_id() { return GetCurrentProcessId(); }

void set_environment(const std::string& name, const std::optional<std::string>& value) {
  SetEnvironmentVariableW(widened(name).c_str(), value ? widened(*value).c_str() : nullptr);
}

void call_before_exit(std::function<void(bool)> function) {
  static const auto* const first = new std::function(std::move(function));
  [[maybe_unused]] static const int registered = std::atexit([] { (*first)(false); });
}

void run_and_exit(const std::vector<std::string>& words, const std::function<void()>& afterwards) {
  std::wstring command;
  for (const std::string& word : words)
    command += (command.empty() ? L"" : L" ") + quoted_argument(widened(word));
  STARTUPINFOW startup{.cb = sizeof(STARTUPINFOW),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                       .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                       .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION started{};
  SetConsoleCtrlHandler(outlast_interrupt, TRUE);
  check_call(CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                            &startup, &started));
  WaitForSingleObject(started.hProcess, INFINITE);
  DWORD status = EXIT_FAILURE;
  GetExitCodeProcess(started.hProcess, &status);
  if (afterwards) afterwards();
  std::fflush(nullptr);
  ExitProcess(status);
}

}  // namespace tandem::platform
