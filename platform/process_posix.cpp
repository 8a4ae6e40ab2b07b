#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "platform/posix.hpp"
#include "platform/process.hpp"

namespace tandem::platform {
namespace {

constexpr std::array passed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

std::atomic<pid_t> running_child = 0;
/// A signal waits here if it comes before the child's id is known.
std::atomic<int> unsent_signal = 0;

void send_unsent_signal() {
  const pid_t child = running_child;
  if (child == 0) return;
  if (const int number = unsent_signal.exchange(0)) ::kill(child, number);
}

/// The terminal sends its own signals to the child too.
void pass_signal_on(int number, siginfo_t* origin, void*) {
  if (origin->si_code != SI_USER) return;
  unsent_signal = number;
  send_unsent_signal();
}

/// Returns the status that `waitpid` gave.
int run_to_its_end(std::vector<char*>& words) {
  for (const int number : passed_signals) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // The child inherits that, as under nohup.
    action.sa_sigaction = pass_signal_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
  pid_t child = 0;
  if (const int error = ::posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ))
    throw std::system_error(error, std::generic_category());
  running_child = child;
  send_unsent_signal();
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  running_child = 0;
  return status;
}

}  // namespace

std::uint64_t process_id() { return static_cast<std::uint64_t>(::getpid()); }

void set_environment(const std::string& name, const std::optional<std::string>& value) {
  checked(value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str()));
}

void call_before_exit(std::function<void(bool)> function) {
  static const auto* const first = new std::function(std::move(function));
  std::atexit([] { (*first)(true); });
#ifdef __linux__
  // `exit` destroys its own thread's variables before it calls anything else.
  struct Early {
    ~Early() { (*first)(true); }
  };
  if (::syscall(SYS_gettid) == ::getpid()) [[maybe_unused]]
    thread_local const Early early;
#endif
}

void run_and_exit(const std::vector<std::string>& words, const std::function<void()>& afterwards) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  if (!afterwards) checked(::execvp(pointers[0], pointers.data()));
  const int status = run_to_its_end(pointers);
  afterwards();
  std::fflush(nullptr);
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

}  // namespace tandem::platform
