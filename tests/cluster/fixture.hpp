#pragma once
// Every rank runs every test. None may skip a collective call, as ASSERT would, since the others
// would wait for it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <tandem/mpi.hpp>
#include <vector>

#include "kernels.cl.hpp"

namespace tandem::test {

using testing::AllOf;
using testing::HasSubstr;

/// One for all the tests, so each also shows that it still works after those before.
inline std::optional<mpi::Cluster> the_cluster;

template <class F>
auto tabulate(std::size_t count, F function) {
  std::vector<decltype(function(0))> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = function(static_cast<int>(i));
  return values;
}

inline std::vector<int> counting(std::size_t count) {
  return tabulate(count, [](int i) { return i; });
}

inline int ranks_used(const Report& report) {
  return static_cast<int>(std::ranges::count_if(
      report.devices, [](const DeviceReport& rank) { return rank.items > 0; }));
}

class OnCluster : public testing::Test {
 protected:
  Kernel kernel(std::string_view name) { return cluster.compile(cl_source::kernels, name); }

  /// Empty on the other ranks.
  template <class T>
  [[nodiscard]] std::vector<T> on_root(std::vector<T> values) const {
    return rank == 0 ? std::move(values) : std::vector<T>{};
  }

  /// Compares on the root, and names only the first difference.
  template <class T>
  [[nodiscard]] testing::AssertionResult same(const std::vector<T>& actual,
                                              const std::vector<T>& on_the_root) const {
    const std::vector<T> expected = on_root(on_the_root);
    if (actual == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "they differ at " << std::ranges::mismatch(actual, expected).in1 - actual.begin();
  }
  template <class T>
  [[nodiscard]] testing::AssertionResult same(const mpi::Distributed<T>& actual,
                                              const std::vector<T>& expected) {
    return same(gather(cluster, actual), expected);
  }

  /// ThrowsMessage calls its function again to explain a failure, which only this rank would do.
  template <class Thrown>
  [[nodiscard]] static std::string message_of(const std::function<void()>& call) {
    try {
      call();
    } catch (const Thrown& error) {
      return error.what();
    }
    return "nothing was thrown";
  }

  mpi::Cluster& cluster = *the_cluster;
  const int rank = cluster.rank();
  const int ranks = cluster.size();
  const bool last = rank == ranks - 1;
  const std::string last_rank = "Rank " + std::to_string(ranks - 1);
  const RunOptions evenly{.split = std::vector<double>(ranks, 1)};
  /// Weights 1, 2, 3 and so on.
  const RunOptions unevenly{.split = tabulate(ranks, [](int r) { return r + 1.0; })};
};

}  // namespace tandem::test
