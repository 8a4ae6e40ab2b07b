#include "execute/launch_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "execute/check.hpp"
#include "execute/execute.hpp"
#include "execute/verify.hpp"

namespace tandem::execute {
namespace {

/// Bounds the search for conflicts, and the memory that a loop of submits can take.
constexpr std::size_t max_pending_launches = 256;

bool overlap(const Binding& a, const Binding& b) {
  const std::less<> before;
  return before(a.host + a.touched.hull().begin, b.host + b.touched.hull().end) &&
         before(b.host + b.touched.hull().begin, a.host + a.touched.hull().end);
}

template <class Test>
bool any_overlap(const Launch& first, const Launch& second, Test test) {
  for (const Binding& a : first.bindings) {
    for (const Binding& b : second.bindings) {
      if (test(a, b) && overlap(a, b)) return true;
    }
  }
  return false;
}

void refuse_temporaries(const Launch& launch) {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&launch.arguments[i]);
    if (!memory || !memory->temporary) continue;
    throw ArgumentError(
        fmt::format("Kernel '{}': {}: submit borrows its ranges, and this one is a temporary. Keep "
                    "it in a variable until the future is ready, or call run.",
                    launch.kernel->name(), name_argument(launch.parameters(), i)));
  }
}

void end_loans(std::span<const Binding> bindings) {
  for (const Binding& binding : bindings) {
    if (binding.array) binding.array->loans().end_launch(binding.written());
  }
}

void begin_loans(const Launch& launch) {
  for (std::size_t b = 0; b < launch.bindings.size(); ++b) {
    const Binding& binding = launch.bindings[b];
    if (!binding.array || binding.array->loans().begin_launch(binding.written())) continue;
    end_loans(std::span(launch.bindings).first(b));
    throw ArgumentError(fmt::format(
        "Kernel '{}': {}: the host still has a view of this Array, which would go stale. Let the "
        "view go out of scope first.",
        launch.kernel->name(), name_argument(launch.parameters(), binding.uses.front().index)));
  }
}

}  // namespace

LaunchOrder::~LaunchOrder() {
  std::unique_lock lock(mutex_);
  left_.wait(lock, [&] { return entries_.empty(); });
}

Report LaunchOrder::run(const std::shared_ptr<Launch>& launch) {
  std::unique_lock lock(mutex_);
  const auto position = enter(launch);
  if (!left_.wait(lock, launch->options.stop, [&] { return is_clear(position); })) {
    lock.unlock();
    leave(position, /*failed=*/true, /*submitted=*/false);
    launch->cancel();
  }
  const bool spoiled = position->spoiled;
  lock.unlock();
  return carry_out(position, spoiled, /*submitted=*/false);
}

std::future<Report> LaunchOrder::submit(const std::shared_ptr<Launch>& launch) {
  refuse_temporaries(*launch);
  std::unique_lock lock(mutex_);
  left_.wait(lock, [&] { return entries_.size() < max_pending_launches; });
  std::future<Report> future = enter(launch)->promise.emplace().get_future();
  start_submitted();
  return future;
}

LaunchOrder::Position LaunchOrder::enter(const std::shared_ptr<Launch>& launch) {
  begin_loans(*launch);
  return entries_.insert(entries_.end(), {launch});
}

bool LaunchOrder::is_clear(Position position) {
  // Backwards, since the launch that is in the way is usually the one just before.
  return std::none_of(std::reverse_iterator(position), entries_.rend(), [&](const Entry& earlier) {
    return any_overlap(*earlier.launch, *position->launch,
                       [](auto& a, auto& b) { return a.written() || b.written(); });
  });
}

void LaunchOrder::start_submitted() {
  for (auto position = entries_.begin();
       position != entries_.end() && running_submitted_ < 2 * machine_.devices.size(); ++position) {
    if (!position->promise || !is_clear(position)) continue;
    const auto promise = std::make_shared<std::promise<Report>>(std::move(*position->promise));
    position->promise.reset();
    ++running_submitted_;
    const bool started =
        machine_.threads.start([this, position, promise, spoiled = position->spoiled] {
          try {
            promise->set_value(carry_out(position, spoiled, /*submitted=*/true));
          } catch (...) {
            promise->set_exception(std::current_exception());
          }
        });
    if (started) continue;
    const std::string message =
        fmt::format("Kernel '{}' did not run: {}.", position->launch->kernel->name(), no_thread);
    remove(position, /*failed=*/true, /*submitted=*/true);
    promise->set_exception(std::make_exception_ptr(DeviceError(message)));
    return;
  }
}

Report LaunchOrder::carry_out(Position position, bool spoiled, bool submitted) {
  const std::shared_ptr<Launch>& launch = position->launch;
  const double start = memory::now();
  Report report;
  try {
    if (spoiled) {
      throw Cancelled(fmt::format(
          "Kernel '{}' did not run, because an earlier launch failed to produce its input. Deal "
          "with that launch's error first.",
          launch->kernel->name()));
    }
    if (launch->options.verify) verify_declarations(*launch);
    report = execute_launch(launch, start);
  } catch (...) {
    leave(position, /*failed=*/true, submitted);
    throw;
  }
  leave(position, /*failed=*/false, submitted);
  report.seconds = memory::now() - start;
  return report;
}

void LaunchOrder::leave(Position position, bool failed, bool submitted) {
  const std::shared_ptr<Launch> launch = position->launch;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  remove(position, failed, submitted);
}

void LaunchOrder::remove(Position position, bool failed, bool submitted) {
  const Launch* const launch = position->launch.get();
  end_loans(launch->bindings);
  for (auto later = std::next(position); failed && later != entries_.end(); ++later) {
    later->spoiled |= any_overlap(*launch, *later->launch, [](auto& a, auto& b) {
      return a.written() && b.role != Binding::Role::output;
    });
  }
  entries_.erase(position);
  running_submitted_ -= submitted;
  start_submitted();
  left_.notify_all();
}

}  // namespace tandem::execute
