#pragma once
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tandem/argument.hpp"

namespace tandem {

/// Specialised, with a static `adapt`, for another library's functions: see boost_compute.hpp.
template <class F>
struct FunctionAdapter;

/// A function of one element, in OpenCL C:
///
///     "a * x + y"                                    the inputs are x, y, z and w
///     "price, rate => price * exp(-rate)"            or have names, in any number
///     "v => { float s = sin(v); return s * s; }"     a body in braces
///
/// Except in an Operator, `i` is the element's position, as a `ulong`.
struct Function {
  struct Capture {
    std::string name;
    Value value;  ///< One scalar.
  };
  struct Table {
    std::string name;
    Memory elements;  ///< Scalars. Each device that takes part is given all of them.
  };

  template <std::convertible_to<std::string_view> Text>
  Function(const Text& source) : text(std::string_view(source)) {}

  template <class F, class = decltype(FunctionAdapter<F>::adapt(std::declval<const F&>()))>
  Function(const F& foreign) : Function(FunctionAdapter<F>::adapt(foreign)) {}

  /// Lets the text use `value` as `name`. Another value of the same type needs no new build.
  ///
  /// A range, which it borrows, or an Array is a lookup table: the text reads `name[k]`, and gets
  /// the first or last element for a `k` outside the table.
  template <class T>
  [[nodiscard]] Function with(std::string name, T&& value) const {
    Function result = *this;
    if constexpr (detail::HostRange<T> || detail::ResidentArray<T>) {
      static_assert(detail::ResidentArray<T> || std::ranges::borrowed_range<T>,
                    "a function borrows its table: keep a temporary in a variable");
      result.tables.push_back({std::move(name), in(value)});
    } else {
      result.captures.push_back({std::move(name), std::get<Value>(to_argument(value))});
    }
    return result;
  }

  /// Puts OpenCL C before it: helper functions, constants, macros.
  [[nodiscard]] Function define(std::string_view source) const {
    Function result = *this;
    result.definitions.emplace_back(source);
    return result;
  }

  std::string text;
  std::vector<Capture> captures;
  std::vector<Table> tables;
  std::vector<std::string> definitions;  ///< Equal ones appear once in a program.
};

/// How a reduction or a scan combines two values.
struct Operator {
  Operator(Reduction built_in = Reduction::sum) : reduction(built_in) {}

  /// `combine` must be associative, and need not commute: `x` comes before `y`. Combining any value
  /// with `neutral` must leave it unchanged.
  template <class T>
  Operator(Function combine, const T& neutral)
      : function(std::move(combine)), identity(std::get<Value>(to_argument(neutral))) {}

  Reduction reduction = Reduction::sum;  ///< Unless there is a function.
  std::optional<Function> function;
  Value identity;  ///< It must fit the elements' type.
};

}  // namespace tandem
