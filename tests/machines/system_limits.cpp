#include "machines/system_limits.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <ctime>
#include <limits>
#include <string_view>

namespace machines {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

std::atomic<double> tick = 0;
std::atomic<double> tick_origin = 0;
std::atomic<std::uint64_t> expired = 0;
std::atomic<std::int64_t> threads_left = unlimited;
std::atomic<std::uint64_t> threads_refused = 0;

bool is_in_a_driver(void* code) {
  Dl_info library{};
  if (dladdr(code, &library) == 0) return false;
  const std::string_view path = library.dli_fname;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libemulated_driver") || name.starts_with("libpocl");
}

bool is_called_by_a_driver() {
  std::array<void*, 6> callers{};
  const int count = backtrace(callers.data(), callers.size());
  return std::any_of(callers.begin(), callers.begin() + count, is_in_a_driver);
}

double to_seconds(timespec time) {
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return to_seconds(time);
}

/// The first tick that is at least `seconds` away, as a time on `clock`.
timespec tick_after(double seconds, clockid_t clock, double tick_seconds) {
  const double age = time_on(CLOCK_MONOTONIC) - tick_origin;
  const double end =
      time_on(clock) + std::ceil((age + seconds) / tick_seconds) * tick_seconds - age;
  return {static_cast<std::time_t>(end), static_cast<long>(1e9 * (end - std::floor(end)))};
}

template <class Function>
Function* original(Function&, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

CoarseTimer::CoarseTimer(double tick_seconds) {
  expired = 0;
  tick_origin = time_on(CLOCK_MONOTONIC);
  tick = tick_seconds;
}
CoarseTimer::~CoarseTimer() { tick = 0; }
std::uint64_t CoarseTimer::expiries() { return expired; }

ThreadLimit::ThreadLimit(std::int64_t allowed) {
  threads_refused = 0;
  threads_left = allowed;
}
ThreadLimit::~ThreadLimit() { threads_left = unlimited; }
std::uint64_t ThreadLimit::refusals() { return threads_refused; }

// The C++ library makes its sleeps, timed waits and threads with these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" int nanosleep(const timespec* length, timespec* left) {
  static auto* const real = original(nanosleep, "nanosleep");
  const double tick_seconds = tick;
  if (tick_seconds == 0 || is_in_a_driver(__builtin_return_address(0))) return real(length, left);
  ++expired;
  const timespec end = tick_after(to_seconds(*length), CLOCK_MONOTONIC, tick_seconds);
  return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr);
}

extern "C" int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      clockid_t clock, const timespec* end) {
  static auto* const real = original(pthread_cond_clockwait, "pthread_cond_clockwait");
  const double tick_seconds = tick;
  const double seconds = to_seconds(*end) - time_on(clock);
  if (tick_seconds == 0 || seconds <= 0 || is_in_a_driver(__builtin_return_address(0)))
    return real(condition, mutex, clock, end);
  const timespec later = tick_after(seconds, clock, tick_seconds);
  const int status = real(condition, mutex, clock, &later);
  if (status == ETIMEDOUT) ++expired;
  return status;
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*body)(void*), void* argument) noexcept {
  static auto* const real = original(pthread_create, "pthread_create");
  if (threads_left == unlimited || is_called_by_a_driver() || threads_left-- > 0)
    return real(thread, attributes, body, argument);
  ++threads_refused;
  return EAGAIN;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace machines
