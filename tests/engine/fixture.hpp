#pragma once
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

namespace tandem::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Eq;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// How the two devices of an engine get their data. A discrete GPU's is staged on both paths.
enum class Path { in_place, staged };

/// The tests want a CPU and one other device: PoCL's two, unless TANDEM_TEST_DEVICES selects
/// others.
inline EngineOptions options_for(Path path, std::uint64_t device_memory_budget = 0) {
  const char* const others = std::getenv("TANDEM_TEST_DEVICES");
  return {.devices = others ? others : "portable",
          .device_memory_budget = device_memory_budget,
          .in_place = path == Path::in_place};
}

/// One engine for each path, so that the tests share their builds.
class Engines : public testing::Environment {
 public:
  static Engine& on(Path path) {
    auto& engine = engines_[static_cast<int>(path)];
    if (!engine) engine.emplace(options_for(path));
    return *engine;
  }

  void TearDown() override {
    for (auto& engine : engines_) engine.reset();
  }

 private:
  static inline std::optional<Engine> engines_[2];
};

inline testing::Environment* const engines = testing::AddGlobalTestEnvironment(new Engines);

/// Of the two devices, the CPU with the most cores. Its id is a selector for it alone.
inline const Device& widest_cpu() {
  return *std::ranges::max_element(
      Engines::on(Path::in_place).devices(), {},
      [](const Device& each) { return each.kind == DeviceKind::cpu ? each.compute_units : 0; });
}

/// Runs each test on both paths, over the two devices.
class OnBothPaths : public testing::TestWithParam<Path> {
 protected:
  void SetUp() override {
    ASSERT_EQ(engine.devices().size(), 2U) << "Set POCL_DEVICES='pthread basic'";
  }

  [[nodiscard]] static bool staged() { return GetParam() == Path::staged; }

  /// Of the bytes that each of the two devices would copy if it had to, those that it has to.
  [[nodiscard]] std::uint64_t copied(std::uint64_t by_first, std::uint64_t by_second) const {
    const auto copies = [&](std::size_t device) {
      return staged() || engine.devices()[device].kind == DeviceKind::dgpu;
    };
    return (copies(0) ? by_first : 0) + (copies(1) ? by_second : 0);
  }

  Engine& engine = Engines::on(GetParam());
  const RunOptions halves{.split = {1, 1}};
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class
#define TANDEM_TEST_ON_BOTH_PATHS(Suite)                           \
  class Suite : public OnBothPaths {};                             \
  INSTANTIATE_TEST_SUITE_P(                                        \
      Paths, Suite, testing::Values(Path::in_place, Path::staged), \
      [](const auto& path) { return path.param == Path::staged ? "Staged" : "InPlace"; })
// NOLINTEND(bugprone-macro-parentheses)

template <class T = int>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class F>
auto tabulate(std::size_t count, F function) {
  std::vector<decltype(function(0))> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = function(static_cast<int>(i));
  return values;
}

/// Compares long ranges, and names only the first difference.
template <class A, class B>
testing::AssertionResult same(const A& actual, const B& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "sizes differ";
  const auto [a, b] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  if (a == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "element " << a - actual.begin() << " is " << *a << ", not " << *b;
}

inline std::size_t devices_used(const Report& report) {
  return std::count_if(report.devices.begin(), report.devices.end(),
                       [](const DeviceReport& device) { return device.items > 0; });
}

inline std::uint64_t total(const Report& report, std::uint64_t DeviceReport::*field) {
  std::uint64_t sum = 0;
  for (const DeviceReport& device : report.devices) sum += device.*field;
  return sum;
}

inline std::uint64_t bytes_in(const Report& report) {
  return total(report, &DeviceReport::bytes_in);
}
inline std::uint64_t bytes_out(const Report& report) {
  return total(report, &DeviceReport::bytes_out);
}

/// Kernels that several files use.
inline constexpr const char* common_source = R"(
kernel void add(global const int* a, global const int* b, global int* c) {
  size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}
kernel void step_on(global int* a, int k) { a[get_global_id(0)] = a[get_global_id(0)] * 3 + k; }
kernel void evens(global int* a, int value) {
  size_t i = get_global_id(0);
  if (i % 2 == 0) a[i] = value;
}
kernel void smooth(global const int* a, global int* b, int n) {
  int i = get_global_id(0);
  b[i] = (a[max(i - 1, 0)] + a[i] + a[min(i + 1, n - 1)]) % 1009;
}
kernel void reverse(global const int* a, global int* b) {
  b[get_global_size(0) - 1 - get_global_id(0)] = a[get_global_id(0)];
}
// The analysis does not follow `rotate`, so the result gets no reach.
kernel void reverse_unseen(global const int* a, global int* b) {
  const uint i = get_global_id(0);
  b[get_global_size(0) - 1 - rotate(i, 0u)] = a[i];
}
kernel void look_up(global const int* table, global int* a, int size) {
  size_t i = get_global_id(0);
  a[i] = table[(uint)a[i] % size];
}
kernel void tally(global const int* a, global int* bins) { atomic_inc(&bins[a[get_global_id(0)] & 7]); }
kernel void take_turns(global int* turns, global int* next) { turns[get_global_id(0)] = atomic_inc(next); }
)";

}  // namespace tandem::test
