#include "algorithms/operators.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "algorithms/scalars.hpp"
#include "memory/merge.hpp"
#include "tandem/error.hpp"

namespace tandem::algorithms {
namespace {

/// Calls `use` with a function that combines as combine.cl does.
template <class T, class Use>
void with_combiner(Reduction reduction, Use use) {
  // A NaN is unequal to itself, and loses to any other value.
  // NOLINTBEGIN(misc-redundant-expression)
  if (reduction == Reduction::min) return use([](T x, T y) { return y < x || x != x ? y : x; });
  if (reduction == Reduction::max) return use([](T x, T y) { return y > x || x != x ? y : x; });
  // NOLINTEND(misc-redundant-expression)
  if constexpr (std::is_floating_point_v<T>) {
    use([](T x, T y) { return x + y; });
  } else {
    use([reduction](std::uint64_t x, std::uint64_t y) {
      if (reduction == Reduction::bit_xor) return static_cast<T>(x ^ y);
      const bool is_or = reduction == Reduction::bit_or;
      return static_cast<T>(reduction == Reduction::sum ? x + y : is_or ? x | y : x & y);
    });
  }
}

}  // namespace

Operator operator_for(const Operator& op, HostType element) {
  const Scalar type = element.scalar;
  Operator result = op;
  if (op.function) {
    result.identity =
        convert(op.identity, is_floating(type) ? host_type_of(working_type(type)) : element,
                "the operator's identity");
  } else if (is_floating(type) && op.reduction >= Reduction::bit_or) {
    throw ArgumentError(fmt::format(
        "bit operations combine integers, not {} elements. Map them to an integer type first.",
        to_string(type)));
  } else {
    const HostType working = host_type_of(working_type(type));
    result.identity = {std::string(working.size, '\0'), working};
    memory::fill_identity(std::as_writable_bytes(std::span(result.identity.bytes)), working.scalar,
                          op.reduction);
    if (element.boolean && result.identity.bytes[0] != 0) result.identity.bytes[0] = 1;
  }
  return result;
}

Value fold_totals(const Operator& op, std::string totals) {
  return visit_type(op.identity.type.scalar, [&]<class T>(T) {
    totals += op.identity.bytes;
    std::vector<T> level(totals.size() / sizeof(T));
    std::memcpy(level.data(), totals.data(), totals.size());
    with_combiner<T>(op.reduction, [&](auto combine) {
      for (std::size_t count = level.size(); count > 1; count = (count + 1) / 2) {
        for (std::size_t k = 0; k < count / 2; ++k)
          level[k] = combine(level[2 * k], level[2 * k + 1]);
        if (count % 2 != 0) level[count / 2] = level[count - 1];
      }
    });
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(level[0])) return value_of(std::numeric_limits<T>::quiet_NaN());
      if (op.reduction == Reduction::sum && level[0] == 0) return value_of(T{});
    }
    return value_of(level[0]);
  });
}

void totals_to_carries(Reduction reduction, const Value& initial, std::string& totals) {
  visit_type(initial.type.scalar, [&]<class T>(T) {
    // Blocks are many, so floats are carried with more digits.
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    with_combiner<Wide>(reduction, [&](auto combine) {
      auto carry = static_cast<Wide>(read_as<T>(initial.bytes.data()));
      for (std::size_t at = 0; at < totals.size(); at += sizeof(T)) {
        const auto before = static_cast<T>(carry);
        carry = combine(carry, read_as<T>(&totals[at]));
        std::memcpy(&totals[at], &before, sizeof(T));
      }
    });
  });
}

}  // namespace tandem::algorithms
