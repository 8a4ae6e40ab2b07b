#include "bindings/c/signals.hpp"

#ifdef __linux__
#include <dlfcn.h>

#include <csignal>
#include <mutex>

namespace tandem::c {
namespace {

// A handler belongs to the process, and so must these.
std::mutex handlers_mutex;
struct sigaction runtime_handler;
struct sigaction driver_handler;

/// PoCL loads each kernel as a shared object. A runtime's generated code lies in none.
void route_division_fault(int number, siginfo_t* fault, void* context) {
  Dl_info object;
  const bool in_kernel = dladdr(fault->si_addr, &object) != 0;
  (in_kernel ? driver_handler : runtime_handler).sa_sigaction(number, fault, context);
}

struct sigaction current_handler() {
  struct sigaction action {};
  sigaction(SIGFPE, nullptr, &action);
  return action;
}

bool takes_details(const struct sigaction& action) {
  return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN;
}

void share_with(struct sigaction before) {
  const struct sigaction after = current_handler();
  if (runtime_handler.sa_sigaction || !takes_details(before) || !takes_details(after) ||
      before.sa_sigaction == after.sa_sigaction) {
    return;
  }
  runtime_handler = before;
  driver_handler = after;
  before.sa_sigaction = route_division_fault;
  sigaction(SIGFPE, &before, nullptr);
}

}  // namespace

void sharing_division_faults(const std::function<void()>& load) {
  const std::lock_guard lock(handlers_mutex);
  const struct sigaction before = current_handler();
  try {
    load();
  } catch (...) {
    share_with(before);
    throw;
  }
  share_with(before);
}

}  // namespace tandem::c

#else

void tandem::c::sharing_division_faults(const std::function<void()>& load) { load(); }

#endif
