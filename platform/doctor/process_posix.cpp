#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "platform/doctor/process.hpp"
#include "platform/posix.hpp"

namespace tandem::platform::doctor {
namespace {

std::vector<std::string> child_variables(bool without_drivers) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (without_drivers && std::string_view(*variable).starts_with("OCL_ICD_")) continue;
    variables.emplace_back(*variable);
  }
  // It is neither a folder, which some loaders search to any depth, nor a driver.
  if (without_drivers) variables.emplace_back("OCL_ICD_VENDORS=/dev/null");
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

pid_t spawn(std::vector<std::string> words, std::vector<std::string> variables, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front().c_str(), &actions, nullptr,
                                null_terminated(words).data(), null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

/// Appends what arrives within `wait_ms`. False if nothing does.
bool collect(int pipe, int wait_ms, std::string& output) {
  pollfd watched{.fd = pipe, .events = POLLIN};
  if (::poll(&watched, 1, wait_ms) <= 0) return false;
  std::array<char, 4096> chunk{};
  const ssize_t size = ::read(pipe, chunk.data(), chunk.size());
  if (size <= 0 || output.size() >= max_output_bytes) return false;
  output.append(chunk.data(), static_cast<std::size_t>(size));
  return true;
}

/// A process stuck inside a kernel driver cannot die, so this waits only briefly.
void kill_child(pid_t child) {
  ::kill(child, SIGKILL);
  for (int tries = 0; tries < 100 && ::waitpid(child, nullptr, WNOHANG) == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

ChildRun run_child(const std::filesystem::path& program, std::span<const std::string> arguments,
                   const ChildOptions& options) {
  std::array<int, 2> ends{};
  checked(::pipe(ends.data()));
  // The writing end stays open here too: a driver's own helper processes could keep the pipe from
  // ending anyway, so it is the child's exit that is watched for.
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  for (const int end : ends) checked(::fcntl(end, F_SETFD, FD_CLOEXEC));
  std::vector<std::string> words{program.string()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const pid_t child = spawn(words, child_variables(options.without_drivers), writing.get());

  ChildRun run;
  const auto deadline = std::chrono::steady_clock::now() + options.limit;
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill_child(child);
      run.end = ChildRun::End::timed_out;
      break;
    }
    collect(reading.get(), 10, run.output);
  }
  while (collect(reading.get(), 0, run.output)) {
  }
  if (status != 0) {
    run.end = ChildRun::End::crashed;
    run.how = WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status))
                                  : fmt::format("exit status {}", WEXITSTATUS(status));
  }
  return run;
}

}  // namespace tandem::platform::doctor
