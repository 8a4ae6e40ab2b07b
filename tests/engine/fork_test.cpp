// What a child can do with all that it inherits from a parent that has used Tandem.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <tandem/tandem.hpp>

namespace tandem::test {
namespace {

struct InUse {
  InUse() { engine.run(kernel, {.split = {1, 1}}, Grid{array.size()}, inout(array).per_item()); }

  Engine engine;
  Program program = engine.build("kernel void k(global int* a) { a[get_global_id(0)] += 1; }");
  Kernel kernel = program.kernel("k");
  Array<int> array{engine, 1 << 18};
};

// A death test forks, and runs its statement in the child.
TEST(ForkDeathTest, AChildDestroysWhatItInheritedAndTheParentCarriesOn) {
  auto used = std::make_unique<InUse>();
  auto view = std::make_unique<View<const int>>(used->array.read());

  EXPECT_EXIT(
      {
        ::alarm(20);
        used.reset();
        view.reset();
        std::exit(0);
      },
      testing::ExitedWithCode(0), "");

  view.reset();
  used->engine.run(used->kernel, Grid{used->array.size()}, inout(used->array));
  EXPECT_THAT(used->array.read(), testing::Each(2));
}

TEST(ForkDeathTest, EveryCallInAChildNamesSpawn) {
  InUse used;
  std::vector<int> values(8);
  const std::function<void()> calls[] = {
      [] { const Engine fresh; },
      [] { (void)list_devices(); },
      [&] { used.engine.run(used.kernel, Grid{8}, inout(values)); },
      [&] { (void)reduce(used.engine, values); },
      [&] { used.kernel.wait_until_built(); },
      [&] { (void)used.program.kernel("k"); },
      [&] { (void)used.array.read(); }};
  const auto in_child = [](const std::function<void()>& call) {
    ::alarm(20);
    try {
      call();
    } catch (const DeviceError& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  };

  for (const auto& call : calls) EXPECT_EXIT(in_child(call), testing::ExitedWithCode(0), "spawn");
}

}  // namespace
}  // namespace tandem::test
