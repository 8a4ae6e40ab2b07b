// What queued commands gain from each other: kernels that run at once, and chains that stream once.
#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Array;
using tandem::Grid;
using tandem::in;
using tandem::inout;
using tandem::out;
using testing::HasSubstr;
using testing::Not;

/// Holds back the engine's next commands that use `values`, until `release`.
class Hold {
 public:
  Hold(Rig& rig, Array<std::uint32_t>& values) {
    const auto wait = [released = release_.get_future().share()](tandem::DevicePiece&) {
      released.wait();
    };
    rig.engine.enqueue(tandem::Routine{.name = "wait", .enqueue = wait, .divisible = false},
                       Grid{1}, inout(values.subspan(0, 1)));
  }
  void release() { release_.set_value(); }

 private:
  std::promise<void> release_;
};

/// One work-group of 64 items takes a millisecond, on a device that has room for sixteen.
class NarrowKernels : public Emulated {
 protected:
  static constexpr std::size_t items = 64;

  void SetUp() override {
    emulated::use_machine(machine_of({discrete("gpu", R"("compute_units": 16)")}, 1e6 / 2048));
    rig.emplace();
    for (std::uint32_t seed = 0; seed < 3; ++seed) {
      arrays.emplace_back(rig->engine, expected.emplace_back(some_values(items, seed)));
    }
  }

  void TearDown() override {
    emulated::release_hangs();
    for (std::size_t i = 0; i < arrays.size(); ++i)
      EXPECT_TRUE(same(arrays[i].read(), expected[i]));
    arrays.clear();
    rig.reset();
    Emulated::TearDown();
  }

  void bump(std::size_t array) {
    rig->engine.enqueue(rig->program.kernel("job_bump"), Grid{items}.local(items),
                        inout(arrays[array]));
    expected[array] = bumped(expected[array]);
  }

  void copy(std::size_t from, std::size_t to) {
    rig->engine.enqueue(rig->program.kernel("job_copy"), Grid{items}.local(items), in(arrays[from]),
                        out(arrays[to]));
    expected[to] = expected[from];
  }

  std::optional<Rig> rig;
  std::vector<Values> expected;
  std::vector<Array<std::uint32_t>> arrays;
};

TEST_F(NarrowKernels, RunWhileAnIndependentOneIsHeldUp) {
  // A launch that is being measured has the device to itself, so it may take a few tries.
  EXPECT_TRUE(eventually([&] {
    emulated::reset_counters();
    emulated::arm({.call = "clEnqueueNDRangeKernel", .effect = Effect::hang});
    bump(0);
    bump(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    const bool second_ran = emulated::counters().kernels == 1;
    EXPECT_TRUE(eventually([] { return emulated::counters().faults_fired == 1; }));
    emulated::release_hangs();
    rig->engine.finish();
    return second_ran;
  }));
}

TEST_F(NarrowKernels, KeepTheOrderThatTheirArraysNeed) {
  for (std::size_t round = 0; round < 40; ++round) {
    for (const std::size_t array : {0, 1, 2, 1, 1}) bump(array);
    copy(round % 3, (round + 1) % 3);
    bump(round % 3);
    if (round % 7 == 0) {
      EXPECT_TRUE(same(arrays[1].read(), expected[1]));
    }
  }
}

using Plans = Emulated;

TEST_F(Plans, AreMeasuredAgainWhenTheirArraysStopReturningToTheHost) {
  emulated::use_machine(machine_of({in_place("igpu")}));
  Rig rig;
  Array<std::uint32_t> from(rig.engine, default_items);
  Array<std::uint32_t> to(rig.engine, default_items);
  const auto repeats = [&](bool through_host) {
    if (through_host) from.write()[0] = 5;
    const tandem::Report report =
        rig.engine.run(rig.program.kernel("job_copy"), Grid{default_items}, in(from), out(to));
    if (through_host) {
      EXPECT_EQ(to.read()[0], 5U);
    }
    return followed_a_plan(report);
  };
  // Twenty repeats in a row are the first of at least 64.
  int in_a_row = 0;
  ASSERT_TRUE(eventually([&] { return (in_a_row = repeats(true) ? in_a_row + 1 : 0) == 20; }));

  const std::array repeated{repeats(false), repeats(false), repeats(false)};

  EXPECT_THAT(repeated, testing::Contains(false));
}

TEST_F(Plans, GoOnRepeatingASplitWhileOneLaunchWaitsToBeMeasured) {
  emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
  Rig rig;
  const tandem::RunOptions evenly = rig.wake().evenly();
  Values expected = some_values(default_items);
  Array<std::uint32_t> values(rig.engine, expected);
  const auto bump = [&] {
    expected = bumped(expected);
    return rig.engine.enqueue(rig.program.kernel("job_bump"), evenly, Grid{default_items},
                              inout(values));
  };

  EXPECT_TRUE(eventually([&] {
    for (int i = 0; i < 8; ++i) bump().wait();
    Hold hold(rig, values);
    std::vector<tandem::Event> events(200);
    std::ranges::generate(events, bump);
    hold.release();
    const auto repeated = [](const tandem::Event& event) {
      return followed_a_plan(event.report());
    };
    return std::ranges::count_if(events, repeated) >= 150;
  }));
  EXPECT_TRUE(same(values.read(), expected));
}

/// Each array is larger than the memory of all the devices.
class Chains : public Emulated {
 protected:
  static constexpr std::size_t items = 1 << 18;
  static constexpr std::uint64_t bytes = items * sizeof(std::uint32_t);

  static Rig rig_of(const std::vector<std::string>& devices) {
    emulated::use_machine(machine_of(devices));
    Rig rig({.device_memory_budget = bytes / 4, .disk_cache = false});
    rig.wake();
    return rig;
  }

  template <class... Arguments>
  static tandem::Event enqueue(Rig& rig, const char* kernel, Arguments... arguments) {
    return rig.engine.enqueue(rig.program.kernel(kernel), Grid{items}, std::move(arguments)...);
  }

  const Values start = some_values(items);
};

TEST_F(Chains, StreamOnceForAllTheirKernels) {
  Rig rig = rig_of({discrete("a"), discrete("b")});
  Array<std::uint32_t> a(rig.engine, start);
  Array<std::uint32_t> b(rig.engine, items);
  Values c(items);
  Hold hold(rig, a);
  enqueue(rig, "job_copy", in(a), out(b));
  enqueue(rig, "job_bump", inout(b));
  enqueue(rig, "job_copy", in(b), out(c));
  const tandem::Event last = enqueue(rig, "job_bump", inout(c));
  hold.release();
  rig.engine.finish();

  EXPECT_TRUE(same(b.read(), bumped(start)));
  EXPECT_TRUE(same(c, bumped(bumped(start))));
  EXPECT_LT(emulated::counters().bytes_uploaded, 3 * bytes / 2);
  EXPECT_LT(emulated::counters().bytes_downloaded, 5 * bytes / 2);
  EXPECT_EQ(last.report().kernel, "job_bump");
  EXPECT_THAT(last.report().reason, HasSubstr("job_copy + job_bump + job_copy + job_bump"));
}

TEST_F(Chains, EndBeforeAKernelThatReadsItsNeighboursResults) {
  Rig rig = rig_of({discrete("a"), discrete("b")});
  Array<std::uint32_t> a(rig.engine, start);
  Array<std::uint32_t> b(rig.engine, items);
  Hold hold(rig, a);
  enqueue(rig, "job_bump", inout(a));
  const tandem::Event second = enqueue(rig, "job_bump", inout(a));
  const tandem::Event smear =
      enqueue(rig, "job_smear", in(a).per_item().halo(1), out(b).per_item());
  hold.release();

  const Values twice = bumped(bumped(start));
  Values expected = twice;
  for (std::size_t i = 0; i < items; ++i)
    expected[i] += (i > 0 ? twice[i - 1] : 0) + (i + 1 < items ? twice[i + 1] : 0);
  EXPECT_TRUE(same(b.read(), expected));
  EXPECT_THAT(second.report().reason, HasSubstr("job_bump + job_bump"));
  EXPECT_THAT(smear.report().reason, Not(HasSubstr("chain")));
}

TEST_F(Chains, KeepTheValuesThatTheirKernelsLeaveAlone) {
  Rig rig = rig_of({discrete("gpu")});
  Array<std::uint32_t> a(rig.engine, start);
  Values b = some_values(items, 1);
  Values expected = b;
  Hold hold(rig, a);
  enqueue(rig, "job_scale", in(a), out(b));
  enqueue(rig, "job_bump", inout(b));
  hold.release();
  rig.engine.finish();

  for (std::size_t i = 0; i < items; ++i) expected[i] = i % 7 != 0 ? 3 * start[i] + 1 : expected[i];
  EXPECT_TRUE(same(b, bumped(expected)));
}

TEST_F(Chains, EndBeforeAKernelWhoseRowsTheyWouldCutAcross) {
  Rig rig = rig_of({discrete("gpu")});
  const tandem::Program program = rig.engine.build(R"(
    kernel void job_thin(global const uint* from, global uint* to) {
      to[get_global_id(0)] = from[16 * get_global_id(0)];
    }
    kernel void job_rows(global const uint* from, global uint* to) {
      const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
      to[i] = from[i];
    })");
  constexpr std::size_t width = items / 16;
  Array<std::uint32_t> a(rig.engine, start);
  Array<std::uint32_t> b(rig.engine, width);
  Values c(width);
  Hold hold(rig, a);
  rig.engine.enqueue(program.kernel("job_thin"), Grid{width, 1}, in(a).per_item(16),
                     out(b).per_item());
  const tandem::Event rows = rig.engine.enqueue(program.kernel("job_rows"), Grid{width, 1},
                                                in(b).per_item(), out(c).per_row(width));
  hold.release();
  rig.engine.finish();

  Values expected(width);
  for (std::size_t i = 0; i < width; ++i) expected[i] = start[16 * i];
  EXPECT_TRUE(same(c, expected));
  EXPECT_THAT(rows.report().reason, Not(HasSubstr("chain")));
}

TEST_F(Chains, NeverOverwriteWhatTheyReadAsAConstantTable) {
  Rig rig = rig_of({discrete("a"), discrete("b")});
  const tandem::Program program = rig.engine.build(R"(
    kernel void job_take(global const uint* from, global uint* to) {
      to[get_global_id(0)] = from[get_global_id(0)];
    }
    kernel void job_add(constant uint* table, global uint* to) {
      to[get_global_id(0)] += table[get_global_id(0) % 4];
    })");
  Array<std::uint32_t> a(rig.engine, start);
  Array<std::uint32_t> b(rig.engine, items);
  Hold hold(rig, a);
  rig.engine.enqueue(program.kernel("job_take"), Grid{items}, in(a), out(b));
  rig.engine.enqueue(program.kernel("job_add"), Grid{items}, in(a.subspan(0, 4)), inout(b));
  const tandem::Event back =
      rig.engine.enqueue(program.kernel("job_take"), Grid{items}, in(b), out(a));
  hold.release();

  Values expected = start;
  for (std::size_t i = 0; i < items; ++i) expected[i] += start[i % 4];
  EXPECT_TRUE(same(a.read(), expected));
  EXPECT_THAT(back.report().reason, Not(HasSubstr("job_add")));
}

TEST_F(Chains, SurviveADeviceThatFailsInTheMiddleOfAPiece) {
  Rig rig = rig_of({discrete("sound"), discrete("failing")});
  Array<std::uint32_t> a(rig.engine, start);
  Hold hold(rig, a);
  tandem::Event last;
  for (int i = 0; i < 3; ++i) last = enqueue(rig, "job_bump", inout(a));
  emulated::arm({.call = "clEnqueueNDRangeKernel", .nth = 5, .effect = Effect::fail_halfway});
  hold.release();

  EXPECT_TRUE(same(a.read(), bumped(bumped(bumped(start)))));
  EXPECT_EQ(emulated::counters().faults_fired, 1U);
  EXPECT_THAT(last.report().reason, HasSubstr("chain"));
}

TEST_F(Chains, FailAsOneWhenNoDeviceIsLeft) {
  Rig rig = rig_of({discrete("gpu")});
  Array<std::uint32_t> a(rig.engine, start);
  Hold hold(rig, a);
  const tandem::Event first = enqueue(rig, "job_bump", inout(a));
  const tandem::Event second = enqueue(rig, "job_bump", inout(a));
  emulated::arm({.call = "clEnqueueNDRangeKernel", .nth = 4, .effect = Effect::lose_device});
  hold.release();

  EXPECT_THROW(first.wait(), tandem::DeviceError);
  EXPECT_THROW(second.wait(), tandem::DeviceError);
}

}  // namespace
}  // namespace machines
