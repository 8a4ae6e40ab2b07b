// The engine starts a launch thread only on four cores or more, so it is tested here on its own.
#include "memory/launch_thread.hpp"

#include <gmock/gmock.h>

#include "driver/control.hpp"
#include "machines/machines.hpp"
#include "memory/queue.hpp"
#include "platform/discovery.hpp"

namespace tandem::memory {
namespace {

class LaunchThreads : public testing::Test {
 protected:
  static cl::Device only_device() {
    emulated::use_machine(machines::machine_of({machines::discrete("gpu")}));
    return platform::discover().devices.front().handle;
  }

  /// Pushes launches that each make the value `3 * value + step`.
  void push(cl_uint first_step, cl_uint end_step) {
    for (cl_uint step = first_step; step < end_step; ++step) {
      KernelLaunch launch;
      launch.reset(kernel());
      launch.set_argument(0, sizeof(cl_mem), &buffer());
      launch.set_argument(1, sizeof(step), &step);
      launch.size = cl::NDRange(1);
      (void)queue.wake_launch_thread();
      queue.run_on_thread(launch);
      expected = 3 * expected + step;
    }
  }

  cl_uint read() {
    cl_uint value = 0;
    EXPECT_EQ(queue.outlast(queue.read(buffer, {{0, sizeof(value)}}, &value)), CL_SUCCESS);
    return value;
  }

  cl_uint expected = 1;
  cl::Device device = only_device();
  cl::Context context{device};
  cl::Kernel kernel{
      cl::Program(context, "kernel void k(global uint* a, uint step) { *a = 3 * *a + step; }",
                  true),
      "k"};
  cl::Buffer buffer{context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof(cl_uint), &expected};
  Queue queue{{.handle = context}, device, nullptr, /*with_launch_thread=*/true};
};

TEST_F(LaunchThreads, KeepLaunchesInOrderAndAheadOfOtherCommands) {
  push(0, 700);  // More than its ring holds.
  EXPECT_EQ(read(), expected);

  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // It falls asleep.
  push(700, 703);
  EXPECT_EQ(read(), expected);
}

TEST_F(LaunchThreads, MakeNoLaunchAfterOneIsRefusedAndSaySo) {
  emulated::arm({.call = "clEnqueueNDRangeKernel", .nth = 3});

  push(0, 10);

  EXPECT_THROW((void)queue.mark(), cl::Error);
  EXPECT_THROW(queue.flush(), cl::Error);
  EXPECT_EQ(emulated::counters().calls_by_name["clEnqueueNDRangeKernel"], 3U);
}

}  // namespace
}  // namespace tandem::memory
