// Work that is not one kernel: routines, the host as a device, and the caller's own buffers.
#include "engine/fixture.hpp"
#include "platform/selector.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Routines);

/// Copies the piece's part of array 0 to array 1 with a plain OpenCL call.
void copy_piece(DevicePiece& work) {
  const auto first = static_cast<std::int64_t>(work.piece().begin[0] * sizeof(int));
  const std::size_t bytes = work.piece().end[0] * sizeof(int) - first;
  const DevicePointer from = work.array(0) + first;
  const DevicePointer to = work.array(1) + first;
  if (clEnqueueCopyBuffer(work.queue(), from.buffer, to.buffer, from.offset, to.offset, bytes, 0,
                          nullptr, nullptr) != CL_SUCCESS) {
    throw DeviceError("the copy failed");
  }
}

TEST_P(Routines, PlainOpenCLCallsAreBalancedOverTheDevices) {
  const auto a = counting(1000);
  std::vector<int> b(1000);

  const Report report =
      engine.run(Routine{.name = "copy", .enqueue = copy_piece, .fills_outputs = true}, halves,
                 Grid{1000}, in(a).per_item(), out(b).per_item());

  EXPECT_TRUE(same(b, a));
  EXPECT_EQ(devices_used(report), 2U);
  EXPECT_EQ(bytes_in(report), copied(2000, 2000));
}

TEST_P(Routines, SeveralKernelsShareScratchMemory) {
  const auto twice = [](DevicePiece& work) {
    const std::size_t first = work.piece().begin[0];
    const std::size_t count = work.piece().end[0] - first;
    const DevicePointer part = work.array(0) + static_cast<std::int64_t>(first * sizeof(int));
    const DevicePointer ones = work.scratch(count * sizeof(int));
    std::vector<int> host(count, 1);
    work.write(std::as_bytes(std::span(host)), ones);
    work.enqueue("add", Grid{count}, std::vector<DevicePiece::Argument>{ones, ones, ones});
    work.enqueue("add", Grid{count}, std::vector<DevicePiece::Argument>{part, ones, part});
    work.read(ones, std::as_writable_bytes(std::span(host)));
    EXPECT_THAT(host, Each(2));
  };
  Array a(engine, counting(1000));

  engine.run(Routine{"twice", twice, engine.build(common_source)}, halves, Grid{1000},
             inout(a).per_item());

  EXPECT_TRUE(same(a.read(), counting(1000, 2)));
}

TEST_P(Routines, ADeviceErrorHandsThePieceOnAndAnyOtherEndsTheRun) {
  Engine own(options_for(GetParam()));
  const auto a = counting(100);
  std::vector<int> b(100);
  const auto picky = [](DevicePiece& work) {
    if (work.device() == 0) throw DeviceError("not this one");
    copy_piece(work);
  };

  const Report report =
      own.run(Routine{"picky", picky}, halves, Grid{100}, in(a).per_item(), out(b).per_item());

  EXPECT_TRUE(same(b, a));
  EXPECT_EQ(report.devices[0].error, "not this one");
  EXPECT_THROW(
      own.run(Routine{"mine", [](DevicePiece&) { throw std::range_error("mine"); }}, Grid{1}),
      std::range_error);
  EXPECT_THROW(own.run(Routine{"none"}, Grid{1}), ArgumentError);
}

TEST_P(Routines, ADeviceThatTheRoutineObjectsToSitsOut) {
  const auto a = counting(100);
  std::vector<int> b(100);
  const auto objection = [&](const Device& device) {
    return device.id == engine.devices()[0].id ? "no" : "";
  };

  const Report report =
      engine.run(Routine{.name = "copy", .enqueue = copy_piece, .objection = objection}, halves,
                 Grid{100}, in(a).per_item(), out(b).per_item());

  EXPECT_TRUE(same(b, a));
  EXPECT_EQ(report.devices[0].error, "no");
  EXPECT_EQ(report.devices[1].items, 100U);
}

TEST_P(Routines, TheHostTakesThePlaceOfCpuDevicesAndSeesArrays) {
  Array a(engine, counting(5000));
  const Kernel step_on = engine.compile(common_source, "step_on");
  engine.run(step_on, halves, Grid{5000}, inout(a).per_item(), 0);
  const auto on_host = [](const HostPiece& piece) {
    for (auto i = piece.begin[0]; i < piece.end[0]; ++i)
      piece.data<int>(0)[i] = piece.data<int>(0)[i] * 3 + 1;
  };

  // A GPU could win the job, so it is kept out. Otherwise the balancer chooses.
  std::vector<double> on_cpus;
  for (const Device& device : engine.devices()) on_cpus.push_back(device.kind == DeviceKind::cpu);
  if (std::ranges::count(on_cpus, 0) == 0) on_cpus.clear();

  const Report report =
      engine.run(step_on, {.split = on_cpus, .host = on_host}, Grid{5000}, inout(a).per_item(), 1);
  engine.run(step_on, halves, Grid{5000}, inout(a).per_item(), 0);

  EXPECT_TRUE(same(a.read(), tabulate(5000, [](int i) { return 27 * i + 3; })));
  EXPECT_EQ(report.devices.back().id, "host");
  EXPECT_EQ(report.devices.back().items, 5000U);
  EXPECT_THAT([&] { engine.run(step_on, {.host = on_host}, Grid{5000}, inout(a), 1); },
              ThrowsMessage<ArgumentError>(HasSubstr("needs a reach")));
  EXPECT_THROW(
      engine.run(step_on,
                 {.split = on_cpus, .host = [](const Piece&) { throw std::range_error("mine"); }},
                 Grid{5000}, inout(a).per_item(), 1),
      std::range_error);
}

TEST_P(Routines, ACallersBufferIsUsedWithNoTripThroughTheHost) {
  const cl::Context context(platform::select(platform::discover(), widest_cpu().id).front().handle);
  const cl::CommandQueue queue(context);
  auto values = counting(1000);
  const cl::Buffer buffer(context, cl_mem_flags{CL_MEM_COPY_HOST_PTR}, std::size_t{4000},
                          values.data());
  Engine own(context(), options_for(GetParam()));
  Array<int> a(own, buffer(), 1000);

  const Report report =
      own.run(own.compile(common_source, "step_on"), Grid{1000}, inout(a).per_item(), 1);
  a.write(0, 1)[0] = -7;
  a.settle();

  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, 4000, values.data());
  EXPECT_TRUE(same(values, tabulate(1000, [](int i) { return i == 0 ? -7 : 3 * i + 1; })));
  EXPECT_EQ(bytes_in(report) + bytes_out(report), 0U);
  EXPECT_THROW(Array<int>(own, buffer(), 1001), ArgumentError);
  EXPECT_THROW(Array<int>(engine, buffer(), 1000), ArgumentError);
}

}  // namespace
}  // namespace tandem::test
