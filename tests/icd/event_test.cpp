#include <future>
#include <thread>

#include "icd/fixture.hpp"

namespace icd_test {
namespace {

class Events : public Driver {
 protected:
  cl_event fill(cl_command_queue on, cl_mem memory, cl_uint value,
                std::vector<cl_event> waits = {}) {
    cl_event event = nullptr;
    EXPECT_CL(api().clEnqueueFillBuffer(on, memory, &value, 4, 0, 4, waits.size(),
                                        waits.empty() ? nullptr : waits.data(), &event));
    return keep(event, api().clReleaseEvent);
  }

  static cl_int status(cl_event event) {
    return ask<cl_int>(api().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  }
};

TEST_F(Events, AUserEventHoldsItsQueueAndNoOther) {
  cl_mem cell = buffer_of({1});
  cl_command_queue held = new_queue();
  cl_event gate = user_event();
  fill(held, cell, 2, {gate});
  cl_event behind = fill(held, cell, 3);

  fill(queue, cell, 4);
  EXPECT_EQ(read(cell), Numbers{4});
  EXPECT_EQ(status(behind), CL_QUEUED);

  std::jthread opener([&] { EXPECT_CL(api().clSetUserEventStatus(gate, CL_COMPLETE)); });
  EXPECT_CL(api().clFinish(held));
  EXPECT_EQ(status(behind), CL_COMPLETE);
  EXPECT_EQ(read(cell), Numbers{3});
  EXPECT_EQ(api().clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
}

// If each call looked at all those before it, this would take minutes.
TEST_F(Events, AUserEventMayHoldVeryManyCommands) {
  cl_mem cell = buffer_of({1});
  cl_event gate = user_event();
  fill(queue, cell, 2, {gate});
  for (int i = 0; i < 200'000; ++i)
    ASSERT_EQ(api().clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr), CL_SUCCESS);
  fill(queue, cell, 3);

  EXPECT_CL(api().clSetUserEventStatus(gate, CL_COMPLETE));

  EXPECT_EQ(read(cell), Numbers{3});
}

TEST_F(Events, InAQueueWithoutOrderOnlyABarrierHoldsLaterCommands) {
  cl_mem cell = buffer_of({1});
  cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = user_event();
  fill(loose, cell, 2, {gate});
  cl_event passing = fill(loose, cell, 3);
  EXPECT_CL(api().clEnqueueBarrierWithWaitList(loose, 0, nullptr, nullptr));
  cl_event last = fill(loose, cell, 4);

  EXPECT_CL(api().clWaitForEvents(1, &passing));
  EXPECT_EQ(status(last), CL_QUEUED);
  EXPECT_CL(api().clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_CL(api().clWaitForEvents(1, &last));
  EXPECT_EQ(read(cell), Numbers{4});
}

TEST_F(Events, AFailedUserEventEndsTheCommandsThatWaitForItUnrun) {
  cl_mem cell = buffer_of({1});
  cl_event gate = user_event();
  cl_event second = fill(new_queue(), cell, 3, {fill(queue, cell, 2, {gate})});

  EXPECT_CL(api().clSetUserEventStatus(gate, -99));

  EXPECT_EQ(api().clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status(second), 0);
  cl_uint value = 0;
  EXPECT_EQ(api().clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 4, &value, 1, &gate, nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(read(cell), Numbers{1});
}

TEST_F(Events, AnEventIsCompleteOnlyWhenEarlierCommandsOnOtherMemoryAre) {
  cl_mem large = buffer_of(counting(1 << 20));
  Numbers seen(1 << 20);
  run(bump(), {seen.size()}, large);
  EXPECT_CL(api().clEnqueueReadBuffer(queue, large, CL_FALSE, 0, seen.size() * 4, seen.data(), 0,
                                      nullptr, nullptr));

  cl_event unrelated = fill(queue, buffer(4), 0);
  while (status(unrelated) > CL_COMPLETE) std::this_thread::yield();

  EXPECT_TRUE(seen == counting(seen.size(), 1));
}

TEST_F(Events, ASmallWriteTakesItsSourceAtOnceUnlessAnEarlierReadIsToFillThat) {
  cl_mem large = buffer_of(counting(1 << 20));
  cl_mem copy = buffer(4);
  cl_uint value = 77;
  cl_uint relayed = 0;
  run(bump(), {1 << 20}, large);

  EXPECT_CL(api().clEnqueueWriteBuffer(queue, large, CL_FALSE, 0, 4, &value, 0, nullptr, nullptr));
  value = 0;
  EXPECT_CL(api().clEnqueueReadBuffer(queue, large, CL_FALSE, 0, 4, &relayed, 0, nullptr, nullptr));
  EXPECT_CL(api().clEnqueueWriteBuffer(queue, copy, CL_FALSE, 0, 4, &relayed, 0, nullptr, nullptr));

  EXPECT_EQ(read(copy), Numbers{77});
}

TEST_F(Events, ACallbackComesWithoutAWaitAndMayReleaseOtherCommands) {
  cl_mem cell = buffer_of({1});
  cl_event first_gate = user_event();
  cl_event second_gate = user_event();
  cl_event first = fill(queue, cell, 2, {first_gate});
  fill(queue, cell, 3, {second_gate});
  EXPECT_CL(api().clSetEventCallback(
      first, CL_COMPLETE,
      [](cl_event, cl_int ended, void* gate) {
        api().clSetUserEventStatus(static_cast<cl_event>(gate), ended);
      },
      second_gate));

  EXPECT_CL(api().clSetUserEventStatus(first_gate, CL_COMPLETE));

  EXPECT_EQ(read(cell), Numbers{3});
  EXPECT_EQ(status(second_gate), CL_COMPLETE);
}

TEST_F(Events, ProfiledCommandsOfAQueueFollowEachOtherInTime) {
  cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel add_one = bump();
  const std::size_t size = 4096;
  std::vector<cl_event> events(20);
  for (cl_event& event : events) {
    set_arguments(add_one, buffer(4 * size));
    EXPECT_CL(api().clEnqueueNDRangeKernel(timed, add_one, 1, nullptr, &size, nullptr, 0, nullptr,
                                           &event));
    keep(event, api().clReleaseEvent);
  }
  EXPECT_CL(api().clFinish(timed));

  cl_ulong last_end = 0;
  for (cl_event event : events) {
    const auto time = [&](cl_profiling_info which) {
      return ask<cl_ulong>(api().clGetEventProfilingInfo, event, which);
    };
    EXPECT_LE(time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_SUBMIT));
    EXPECT_LE(std::max(last_end, time(CL_PROFILING_COMMAND_SUBMIT)),
              time(CL_PROFILING_COMMAND_START));
    last_end = time(CL_PROFILING_COMMAND_END);
    EXPECT_LT(time(CL_PROFILING_COMMAND_START), last_end);
  }
  cl_event untimed = fill(queue, buffer(4), 0);
  EXPECT_CL(api().clWaitForEvents(1, &untimed));
  EXPECT_EQ(api().clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, sizeof last_end,
                                          &last_end, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(Events, AProfiledCommandStartsAfterThoseOfOtherQueuesThatItWaitsFor) {
  cl_command_queue first = new_queue(CL_QUEUE_PROFILING_ENABLE);
  const std::size_t size = 1 << 20;
  cl_kernel add_one = bump();
  set_arguments(add_one, buffer(4 * size));
  cl_event launch = nullptr;
  cl_event marker = nullptr;
  EXPECT_CL(api().clEnqueueNDRangeKernel(first, add_one, 1, nullptr, &size, nullptr, 0, nullptr,
                                         &launch));
  keep(launch, api().clReleaseEvent);
  EXPECT_CL(
      api().clEnqueueMarkerWithWaitList(new_queue(CL_QUEUE_PROFILING_ENABLE), 1, &launch, &marker));
  keep(marker, api().clReleaseEvent);
  cl_event filled = fill(new_queue(CL_QUEUE_PROFILING_ENABLE), buffer(4), 0, {launch});

  for (cl_event later : {marker, filled}) {
    EXPECT_CL(api().clWaitForEvents(1, &later));
    const auto start =
        ask<cl_ulong>(api().clGetEventProfilingInfo, later, CL_PROFILING_COMMAND_START);
    EXPECT_GE(start,
              ask<cl_ulong>(api().clGetEventProfilingInfo, launch, CL_PROFILING_COMMAND_END));
  }
}

TEST_F(Events, ThreadsMayShareAQueueAndABuffer) {
  constexpr std::size_t size = 2048;
  constexpr cl_uint launches = 40;
  cl_mem shared = buffer_of(counting(size));
  {
    std::vector<std::jthread> threads;
    for (cl_command_queue on : {queue, queue, new_queue(), new_queue(CL_QUEUE_PROFILING_ENABLE)}) {
      threads.emplace_back([&, on, own = bump()] {
        set_arguments(own, shared);
        for (cl_uint i = 0; i < launches; ++i) {
          cl_event event = nullptr;
          EXPECT_CL(api().clEnqueueNDRangeKernel(on, own, 1, nullptr, &size, nullptr, 0, nullptr,
                                                 &event));
          EXPECT_CL(i % 8 == 0 ? api().clWaitForEvents(1, &event) : api().clFlush(on));
          EXPECT_CL(api().clReleaseEvent(event));
        }
        EXPECT_CL(api().clFinish(on));
      });
    }
  }
  EXPECT_TRUE(read(shared) == counting(size, 4 * launches));
}

}  // namespace
}  // namespace icd_test
