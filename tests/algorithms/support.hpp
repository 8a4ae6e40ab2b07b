#pragma once
// These tests run on whatever devices there are. CMakeLists.txt gives them several machines.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <random>
#include <tandem/tandem.hpp>
#include <vector>

namespace tandem::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// One engine, so that the tests share their builds.
class SharedEngine : public testing::Environment {
 public:
  static Engine& get() { return engine_ ? *engine_ : engine_.emplace(); }
  void TearDown() override { engine_.reset(); }

 private:
  static inline std::optional<Engine> engine_;
};

inline testing::Environment* const shared_engine =
    testing::AddGlobalTestEnvironment(new SharedEngine);

class OnEveryDevice : public testing::Test {
 protected:
  /// Each device alone; and, if there are several, unequal fixed shares and then measured ones.
  [[nodiscard]] std::vector<RunOptions> splits() const {
    std::vector<RunOptions> all;
    RunOptions unequal;
    for (std::size_t d = 0; d < engine.devices().size(); ++d) {
      all.push_back({.device = d});
      unequal.split.push_back(static_cast<double>(d + 2));
    }
    if (all.size() > 1) all.insert(all.end(), {unequal, RunOptions{}});
    return all;
  }

  /// Calls `check(options, size)` for every split, at sizes around a run, a tile and a block.
  template <class Check>
  void sweep(Check check) const {
    for (const RunOptions& options : splits()) {
      for (const std::size_t size : {0, 1, 17, 2049, 4096, 4097, 5 * 4096 - 1, 70001}) {
        SCOPED_TRACE(testing::Message()
                     << size << " elements, device " << options.device.value_or(99));
        check(options, size);
      }
    }
  }

  Engine& engine = SharedEngine::get();
  const RunOptions shared{.split = std::vector<double>(engine.devices().size(), 1)};
};

/// Any integers, or floats of both signs and many sizes.
template <class T>
std::vector<T> noise(std::size_t count) {
  std::mt19937_64 bits(count);
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_floating_point_v<T>) {
      const auto word = static_cast<std::int64_t>(bits());
      value = static_cast<T>(word) / static_cast<T>(std::uint64_t{1} << (48 + (word & 15)));
    } else {
      value = static_cast<T>(bits());
    }
  }
  return values;
}

/// Compares bits, and names only the first difference.
template <class A, class B>
testing::AssertionResult identical(const A& actual, const B& expected) {
  static_assert(sizeof(actual[0]) == sizeof(expected[0]));
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): signs of zeros and NaNs count too.
    if (std::memcmp(&actual[i], &expected[i], sizeof(actual[0])) == 0) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << testing::PrintToString(actual[i]) << ", not "
           << testing::PrintToString(expected[i]);
  }
  return testing::AssertionSuccess();
}

template <class T>
T pairwise_sum(std::vector<T> level) {
  if (level.empty()) return 0;
  for (std::size_t step = 1; step < level.size(); step *= 2) {
    for (std::size_t i = 0; i + step < level.size(); i += 2 * step) level[i] += level[i + step];
  }
  return level[0];
}

template <class T, class Predicate>
std::vector<T> kept(std::vector<T> values, Predicate keep) {
  std::erase_if(values, [&](T value) { return !keep(value); });
  return values;
}

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

}  // namespace tandem::test
