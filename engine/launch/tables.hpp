#pragma once
// Arrays from which a kernel reads its indices, such as a sparse matrix's row table. The host looks
// at one, once for each version of it, to find what a piece touches of the arrays that it indexes.
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/evaluator.hpp"
#include "memory/byte_set.hpp"

namespace tandem::runtime {

/// Empty, or for each argument a number that stands for its contents. That is zero unless it is a
/// table, and the host now has the values that the launch will read.
using TableVersions = std::vector<std::uint64_t>;

/// Decides which of one kernel's tables are looked at. Thread-safe.
class TableHistory {
 public:
  /// `is_being_written` says whether a command that was called earlier has yet to write any of
  /// these addresses. The arguments need not have been checked.
  [[nodiscard]] TableVersions versions(const analysis::KernelFacts& facts,
                                       std::span<const Argument> arguments,
                                       const std::function<bool(const Memory&)>& is_being_written);

 private:
  /// What was last passed for one parameter.
  struct Seen {
    std::array<std::uint64_t, 3> array{};  ///< An Array's version, and the part's place in it;
    std::vector<std::byte> values;         ///< or a range's contents.
    std::uint64_t version = 0;
    std::uint64_t launches = 0;  ///< With this version.
    double credit = 4;           ///< How many more new versions are worth a look.
    bool is_looked_at = false;
  };

  std::uint64_t version_of(std::size_t parameter, const Memory& table,
                           const std::function<bool(const Memory&)>& is_being_written);

  std::mutex mutex_;
  std::map<std::size_t, Seen> seen_;
};

/// Whether an array's indices are read from tables, and one of them can be looked at.
[[nodiscard]] bool tables_serve(std::size_t array, const analysis::KernelFacts& facts,
                                const TableVersions& versions);

/// Reads those that have a version.
class HostTables final : public analysis::Tables {
 public:
  HostTables(std::span<const Argument> arguments, std::span<const std::uint64_t> versions)
      : arguments_(arguments), versions_(versions) {}

  [[nodiscard]] bool has(std::size_t parameter) const override { return versions_[parameter] != 0; }
  [[nodiscard]] analysis::Interval bounds(std::size_t parameter, Scalar type,
                                          analysis::Interval starts,
                                          std::int64_t stride) const override;

 private:
  std::span<const Argument> arguments_;
  std::span<const std::uint64_t> versions_;
};

}  // namespace tandem::runtime
