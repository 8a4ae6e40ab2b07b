#include "memory/gate.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "platform/identity.hpp"

namespace tandem::memory {
namespace {

/// How often a waiting thread wakes to look for a new deadline, or a failure that sent no callback.
constexpr double watchdog_seconds = 0.1;
/// A command that has sent no callback for this long may have been lost in a reset of its GPU.
constexpr double reset_suspected_seconds = 0.5;
/// NVIDIA's callbacks can come 20 ms late. So a thread that waits for one also wakes to ask the
/// event, after this share of the time that it has waited, which bounds how late it can be.
constexpr double lateness = 1.0 / 64;
constexpr double min_sleep_seconds = 20e-6;

/// The end of a command, as seen by another thread. That thread may outlive the wait.
struct Completion {
  void set(cl_int final_status) {
    status = final_status;
    ended.raise();
  }

  std::atomic<cl_int> status = CL_QUEUED;
  Signal ended;
};

/// Null if the driver has no callbacks, as under Wine.
std::shared_ptr<Completion> request_callback(const cl::Event& event) {
  using Shared = std::shared_ptr<Completion>;
  auto completion = std::make_shared<Completion>();
  auto* const drivers_share = new Shared(completion);
  const auto on_end = [](cl_event, cl_int status, void* share) {
    (*std::unique_ptr<Shared>(static_cast<Shared*>(share)))->set(status);
  };
  if (clSetEventCallback(event(), CL_COMPLETE, on_end, drivers_share) == CL_SUCCESS)
    return completion;
  delete drivers_share;
  return nullptr;
}

bool is_nvidia(const cl::Event& event) {
  const cl::Device device = event.getInfo<CL_EVENT_COMMAND_QUEUE>().getInfo<CL_QUEUE_DEVICE>();
  return platform::vendor_of_pci_id(device.getInfo<CL_DEVICE_VENDOR_ID>()) == Vendor::nvidia;
}

/// Throws if the command, or the wait for it, failed. The command's own status says more.
void require_completion(const cl::Event& event, cl_int status_of_wait) {
  (void)completed(event);
  require_success(status_of_wait);
}

}  // namespace

Gate::Pass Gate::enter() {
  // Counted first: whoever shuts the gate and then finds it empty has been seen by the test below.
  ++inside_;
  Pass pass(this);
  if (shut_) throw Dismissed();
  return pass;
}

void Gate::leave() {
  if (--inside_ != 0) return;
  if (Signal* const emptied = emptied_) emptied->raise();
}

void Gate::await(const cl::Event& event) const {
  if (completed(event)) return;
  const double start = now();
  if (!await_by_polling(event, start) && !await_by_callback(event, start)) await_by_blocking(event);
}

bool Gate::await_by_polling(const cl::Event& event, double start) const {
  do {
    const double waited = now() - start;
    if (waited > spin_seconds_) return false;
    if (waited > 30e-6 && spin_seconds_ > short_spin_seconds) std::this_thread::yield();
  } while (!completed(event));
  return true;
}

bool Gate::await_by_callback(const cl::Event& event, double start) const {
  const std::shared_ptr<Completion> completion = request_callback(event);
  if (!completion) return false;
  const bool nvidia = is_nvidia(event);
  while (!sleep_on(completion->ended,
                   nvidia ? std::max(min_sleep_seconds, lateness * (now() - start)) : never)) {
    if (completed(event)) return true;
    // NVIDIA's blocking waits occupy a core, and its events show a reset without one.
    if (!nvidia && now() > start + reset_suspected_seconds) return false;
  }
  require_completion(event, completion->status);
  return true;
}

void Gate::await_by_blocking(const cl::Event& event) const {
  // A blocking wait cannot be interrupted, so a thread that can be left behind makes it.
  const auto completion = std::make_shared<Completion>();
  const auto block = [event, completion] { completion->set(clWaitForEvents(1, &event())); };
  std::thread waiter;
  try {
    waiter = std::thread(block);
    while (!sleep_on(completion->ended, never)) {
    }
    waiter.join();
  } catch (const TimedOut&) {
    waiter.detach();
    throw;
  } catch (const std::system_error&) {
    block();
  }
  require_completion(event, completion->status);
}

bool Gate::sleep_on(Signal& ended, double max_seconds) const {
  const auto deadline = [&] {
    return std::max<double>(deadline_, extension_ ? extension_->load() : 0);
  };
  if (ended.wait(0, std::min({max_seconds, watchdog_seconds, deadline() - now()}))) return true;
  if (now() <= deadline()) return false;
  if (!may_give_up_ || may_give_up_()) throw TimedOut();
  deadline_ = never;
  return false;
}

void require_success(cl_int status) {
  if (status < 0) throw cl::Error(status, "a command on the device");
}

bool completed(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  require_success(status);
  return status == CL_COMPLETE;
}

}  // namespace tandem::memory
