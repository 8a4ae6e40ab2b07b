// A driver that builds a source, and then refuses to create one of its kernels.
#include "machines/rig.hpp"

namespace machines {
namespace {

class RefusedKernel : public Emulated {
 protected:
  static constexpr const char* source = R"(
      kernel void first(global int* a) { a[get_global_id(0)] = 1; }
      kernel void second(global int* a) { a[get_global_id(0)] = 2; })";

  /// The device "picky" creates the first kernel, and no other.
  static void arm() {
    emulated::arm(
        {.device = "picky", .call = "clCreateKernel", .nth = 2, .times = emulated::forever});
  }

  std::vector<int> values = std::vector<int>(1024);
};

TEST_F(RefusedKernel, IsAnErrorOnlyForTheCallerWhoAsksForIt) {
  emulated::use_machine(machine_of({in_place("picky")}));
  tandem::Engine engine({.disk_cache = false});
  arm();

  const tandem::Program program = engine.build(source);
  engine.run(program.kernel("first"), tandem::Grid{values.size()}, tandem::out(values));

  EXPECT_THAT(values, testing::Each(1));
  EXPECT_THAT([&] { (void)program.kernel("second"); },
              testing::ThrowsMessage<tandem::BuildError>(testing::AllOf(
                  testing::HasSubstr("'second'"), testing::HasSubstr("CL_OUT_OF_RESOURCES"))));
}

TEST_F(RefusedKernel, RunsOnTheDevicesThatAcceptIt) {
  emulated::use_machine(machine_of({in_place("picky"), in_place("other")}));
  tandem::Engine engine({.disk_cache = false});
  arm();

  const tandem::Kernel second = engine.compile(source, "second");
  second.wait_until_built();
  const tandem::Report report =
      engine.run(second, {.split = {1, 1}}, tandem::Grid{values.size()}, tandem::out(values));

  EXPECT_THAT(values, testing::Each(2));
  EXPECT_THAT(to_string(report), testing::HasSubstr("its driver refuses the kernel"));
}

}  // namespace
}  // namespace machines
