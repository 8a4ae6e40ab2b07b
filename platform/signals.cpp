#include "platform/signals.hpp"

#ifdef __linux__
#include <dlfcn.h>

#include <array>
#include <csignal>

namespace tandem::platform {
namespace {

// A handler belongs to the process, and so must these.
struct sigaction runtime_handler;
struct sigaction driver_handler;

/// PoCL loads each kernel as a shared object. A runtime's generated code lies in none.
void route_division_fault(int number, siginfo_t* fault, void* context) {
  Dl_info object;
  const bool in_kernel = dladdr(fault->si_addr, &object) != 0;
  (in_kernel ? driver_handler : runtime_handler).sa_sigaction(number, fault, context);
}

/// By number, for the standard signals.
using Handlers = std::array<struct sigaction, SIGSYS + 1>;

Handlers current_handlers() {
  Handlers handlers{};
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &handlers[number]);
  return handlers;
}

bool takes_details(const struct sigaction& action) {
  return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN;
}

void share_division_faults(struct sigaction before, const struct sigaction& after) {
  if (runtime_handler.sa_sigaction || !takes_details(before) || !takes_details(after) ||
      before.sa_sigaction == after.sa_sigaction) {
    return;
  }
  runtime_handler = before;
  driver_handler = after;
  before.sa_sigaction = route_division_fault;
  sigaction(SIGFPE, &before, nullptr);
}

/// PoCL's LLVM takes many other signals. At the first to arrive, it puts back every handler that it
/// found, and so drops those for SIGFPE. A JVM survives SIGSEGV, and Python SIGINT.
void share_with(const Handlers& before) {
  const Handlers after = current_handlers();
  share_division_faults(before[SIGFPE], after[SIGFPE]);
  for (int number = 1; number <= SIGSYS; ++number) {
    const auto own = before[number].sa_handler;
    if (number != SIGFPE && own != SIG_DFL && own != after[number].sa_handler)
      sigaction(number, &before[number], nullptr);
  }
}

}  // namespace

void keeping_signal_handlers(const std::function<void()>& load) {
  const Handlers before = current_handlers();
  try {
    load();
  } catch (...) {
    share_with(before);
    throw;
  }
  share_with(before);
}

}  // namespace tandem::platform

#else

void tandem::platform::keeping_signal_handlers(const std::function<void()>& load) { load(); }

#endif
