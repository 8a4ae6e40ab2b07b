#pragma once
// The algorithms, for callers that learn their types at run time. tandem/algorithms.hpp is a thin
// layer over these, and states their contracts. Directions and reaches of a Memory are ignored.
// Elements are single scalars; `f16` is stored as such, and computed with as `f32`.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/argument.hpp"
#include "tandem/export.hpp"
#include "tandem/function.hpp"
#include "tandem/options.hpp"
#include "tandem/report.hpp"

namespace tandem {

class Engine;

enum class Order { ascending, descending };

template <class T>
struct Extremes {
  T min;
  T max;
  std::uint64_t min_position = 0;
  std::uint64_t max_position = 0;
};

namespace untyped {

/// How a value becomes one of another type.
enum class Conversion {
  cast,    ///< As in C, for a type that the caller stated.
  checked  ///< An algorithm throws ArgumentError, before it writes, if a value would not be kept.
};

/// One number in another type, `f32` for `f16`. Throws ArgumentError, about `what`, unless it is
/// kept. A floating-point number may be rounded, but not to zero or infinity.
[[nodiscard]] TANDEM_API Value convert(const Value& value, HostType type, std::string_view what);

/// A lazy sequence, each element of which has one or more values. It borrows its ranges. Methods
/// return a changed copy, and throw ArgumentError.
class TANDEM_API Query {
 public:
  /// One step, which all but a filter gives a value. Steps see only those before them.
  struct Step {
    /// `misfit` is a filter that passes the elements which this step, as a map, would not keep.
    enum class Kind { load, position, map, filter, misfit };

    Kind kind = Kind::load;
    HostType type;
    Conversion conversion = Conversion::cast;  ///< Of the function's result to `type`.
    std::uint64_t first = 0;  ///< Added to the position: what `skip` has dropped since.
    Memory memory;
    std::optional<Function> function;
    std::vector<std::size_t> inputs;  ///< Steps.
  };

  /// From what `steps`, `values` and `size` give.
  Query(std::vector<Step> steps, std::vector<std::size_t> values, std::uint64_t size);

  [[nodiscard]] static Query from(const Memory& values);
  /// 0, 1, 2 and so on, as `u64`, from no memory.
  [[nodiscard]] static Query indices(std::uint64_t count);

  /// This one's values, then the other's. Both must have one length, and no filter.
  [[nodiscard]] Query zip(const Query& other) const;
  [[nodiscard]] Query map(const Function& function, HostType result,
                          Conversion conversion = Conversion::cast) const;
  [[nodiscard]] Query map(const Function& function, Scalar result) const {
    return map(function, {result, size_of(result)});
  }
  [[nodiscard]] Query filter(const Function& predicate) const;
  /// Both stop at the end, and must come before any filter.
  [[nodiscard]] Query skip(std::uint64_t count) const;
  [[nodiscard]] Query take(std::uint64_t count) const;
  /// Each element's values, then its successor's.
  [[nodiscard]] Query adjacent() const;
  /// Its one value, converted.
  [[nodiscard]] Query as(HostType type, Conversion conversion = Conversion::cast) const;
  [[nodiscard]] Query as(Scalar type) const { return as({type, size_of(type)}); }
  /// Itself, if an element has one value.
  [[nodiscard]] const Query& single() const;

  /// Before filters.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Of the first value.
  [[nodiscard]] HostType element() const { return steps_[values_.front()].type; }
  [[nodiscard]] Scalar type() const { return element().scalar; }
  [[nodiscard]] bool filtered() const;
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// The steps whose values an element has.
  [[nodiscard]] const std::vector<std::size_t>& values() const { return values_; }

 private:
  std::vector<Step> steps_;
  std::vector<std::size_t> values_;
  std::uint64_t size_;
};

/// A report that covers several launches adds up their times and bytes, and has the last one's
/// items and pieces.
template <class T>
struct Result {
  T value;
  Report report;
};

enum class Scan { inclusive, exclusive };
enum class Distribution { uniform, normal };

// Except for `count`, an element must have one value. It must fit the type of an output.

/// Of the query's type; `f32` for `f16`. An integer sum that passes it wraps only under `cast`.
TANDEM_API Result<Value> reduce(Engine& engine, const RunOptions& options, const Query& query,
                                const Operator& op = {}, Conversion total = Conversion::checked);

/// One axis of an array in C order: `length` elements, each `stride` after the one before.
struct Axis {
  std::uint64_t length = 0;
  std::uint64_t stride = 1;
};

/// Reduces each line along the axis, to what `reduce` would give for it under `cast`. `totals` has
/// one element for each line, in C order, and of that type. `positions`, unless it is empty, gets
/// where along the axis each total first occurs, or -1; that is meant for `min` and `max`.
TANDEM_API Report reduce_axis(Engine& engine, const RunOptions& options, const Query& query,
                              Axis axis, const Operator& op, const Memory& totals,
                              std::span<std::int64_t> positions = {});

TANDEM_API Result<std::uint64_t> count(Engine& engine, const RunOptions& options,
                                       const Query& query);
TANDEM_API Result<std::optional<Extremes<Value>>> min_max(Engine& engine, const RunOptions& options,
                                                          const Query& query);

/// `transform`: the query has no filter, and the output's length.
TANDEM_API Report store(Engine& engine, const RunOptions& options, const Query& query,
                        const Memory& output);
/// `copy_if`: to the front of `output`. Gives the count.
TANDEM_API Result<std::uint64_t> copy(Engine& engine, const RunOptions& options, const Query& query,
                                      const Memory& output);
/// Calls `allocate` once, on this thread, for room for that many elements of the query's type.
TANDEM_API Report collect(Engine& engine, const RunOptions& options, const Query& query,
                          const std::function<void*(std::uint64_t)>& allocate);

/// Running sums wrap in an output of 32- or 64-bit integers, and must fit a narrower one.
[[nodiscard]] constexpr Conversion totals_of_scan(HostType output) {
  return output.size < 4 ? Conversion::checked : Conversion::cast;
}

/// `initial`, if given, comes before the first element.
TANDEM_API Report scan(Engine& engine, const RunOptions& options, const Query& query,
                       const Memory& output, Scan kind, const Operator& op = {},
                       const std::optional<Value>& initial = {});
TANDEM_API Report histogram(Engine& engine, const RunOptions& options, const Query& query,
                            const Memory& counts, double low, double high);

/// `values`, if given, may be of any type.
TANDEM_API Report sort(Engine& engine, const RunOptions& options, const Memory& keys,
                       const std::optional<Memory>& values = {}, Order order = Order::ascending);

TANDEM_API Report fill(Engine& engine, const RunOptions& options, const Memory& output,
                       const Value& value);
TANDEM_API Report iota(Engine& engine, const RunOptions& options, const Memory& output,
                       const Value& first);
TANDEM_API Report random(Engine& engine, const RunOptions& options, const Memory& output,
                         Distribution distribution, std::uint64_t seed);

}  // namespace untyped
}  // namespace tandem
