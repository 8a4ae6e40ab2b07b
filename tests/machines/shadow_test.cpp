// A device that may be far slower is measured in the background, on copies.
#include <optional>

#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid;

/// The exchange keeps it on one device, and a second run on the same values would show.
constexpr const char* source = R"(
  __kernel void job_whole(__global uint* values, __global uint* last) {
    const size_t i = get_global_id(0);
    values[i] = 3 * values[i] + 1;
    if (i == 0) values[0] += atomic_xchg(last, 7) & 0;
  })";

/// By their specifications the two are alike. The first is opened and chosen first.
class Shadow : public Emulated {
 protected:
  void start(std::string_view second_speed) {
    emulated::use_machine(machine_of({discrete("first"), discrete("second", second_speed)}, 1000));
    rig_.emplace();
    kernel_ = rig_->engine.compile(source, "job_whole");
    kernel_->wait_until_built();
  }

  /// The device that ran one more launch.
  template <class Data>
  std::string launch(Data& data) {
    Values last(1);
    const tandem::Report report =
        rig_->engine.run(*kernel_, Grid{default_items}, tandem::inout(data), tandem::inout(last));
    expected_ = bumped(std::move(expected_));
    return part_of(report, "first").items != 0 ? "first" : "second";
  }

  void TearDown() override {
    emulated::release_hangs();
    kernel_.reset();
    rig_.reset();
    Emulated::TearDown();
  }

  std::optional<Rig> rig_;
  std::optional<tandem::Kernel> kernel_;
  Values expected_ = some_values(default_items);
};

TEST_F(Shadow, AFarSlowerDeviceIsMeasuredButNeverGivenALaunch) {
  start(R"("items_per_second": 1e7)");
  Values values = expected_;

  for (int call = 0; call < 10 || emulated::counters("second").kernels == 0; ++call) {
    ASSERT_LT(call, 1000);
    ASSERT_EQ(launch(values), "first");
    ASSERT_TRUE(same(values, expected_));
  }
}

TEST_F(Shadow, NoLaunchWaitsForOneThatHangs) {
  start("");
  emulated::arm({.device = "second", .call = "clEnqueueNDRangeKernel", .effect = Effect::hang});
  Values values = expected_;

  for (int call = 0; call < 10 || emulated::counters("second").faults_fired == 0; ++call) {
    ASSERT_LT(call, 1000);
    ASSERT_EQ(launch(values), "first");
  }

  EXPECT_TRUE(same(values, expected_));
}

TEST_F(Shadow, OneThatLacksMemoryLeavesItsDeviceUsable) {
  start("");
  emulated::arm({.device = "second", .call = "clCreateBuffer", .times = 1000, .status = -4});
  Values values = expected_;
  ASSERT_TRUE(eventually([&] {
    (void)launch(values);
    return emulated::counters("second").faults_fired > 0;
  }));
  emulated::disarm();

  Values last(1);
  rig_->engine.run(*kernel_, {.device = 1}, Grid{default_items}, tandem::inout(values),
                   tandem::inout(last));

  EXPECT_TRUE(same(values, bumped(std::move(expected_))));
}

TEST_F(Shadow, ResidentDataMovesToADeviceThatItShowsToBeFaster) {
  start(R"("items_per_second": 1e11)");
  tandem::Array<std::uint32_t> values(rig_->engine, expected_);

  EXPECT_TRUE(eventually([&] { return launch(values) == "second"; }));

  EXPECT_TRUE(same(values.read(), expected_));
}

TEST_F(Shadow, NoKernelRepeatsAPlanFromBeforeAnotherMovedItsData) {
  emulated::use_machine(
      machine_of({discrete("first"), discrete("second", R"("items_per_second": 1e10)")}, 100));
  Rig rig;
  rig.wake();
  tandem::Array<std::uint32_t> values(rig.engine, expected_);
  tandem::Array<std::uint32_t> copy(rig.engine, default_items);
  bool was_on_second = false;
  const auto check = [&](const tandem::Report& report) {
    const bool on_second = part_of(report, "second").items != 0;
    EXPECT_TRUE(!followed_a_plan(report) || on_second == was_on_second);
    was_on_second = on_second;
  };

  EXPECT_TRUE(eventually([&] {
    check(rig.engine.run(rig.program.kernel("job_copy"), Grid{default_items}, tandem::in(values),
                         tandem::out(copy)));
    const bool has_moved = was_on_second;
    check(rig.engine.run(rig.program.kernel("job_scale"), Grid{default_items}, tandem::in(copy),
                         tandem::out(values)));
    return has_moved;
  }));
}

}  // namespace
}  // namespace machines
