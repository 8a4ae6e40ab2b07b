#include "memory/gate.hpp"

#include <algorithm>
#include <thread>

namespace tandem::memory {

Gate::Pass Gate::enter() {
  // Counted first: whoever shuts the gate and then finds it empty has been seen by the test below.
  ++inside_;
  Pass pass(this);
  if (shut_) throw Dismissed();
  return pass;
}

void Gate::await(const cl::Event& event) const {
  if (completed(event)) return;
  const double start = now();
  do {
    const double time = now();
    if (time > deadline_) throw TimedOut();
    const double waited = time - start;
    if (waited > spin_seconds_) {
      std::this_thread::sleep_for(Seconds(std::clamp(waited / 128, 1e-6, 1e-3)));
    } else if (waited > 30e-6 && spin_seconds_ > short_spin_seconds) {
      std::this_thread::yield();
    }
  } while (!completed(event));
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
