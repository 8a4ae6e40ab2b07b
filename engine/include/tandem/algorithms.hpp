#pragma once
// Algorithms on all of an engine's devices. Each takes the engine, optional RunOptions, then its
// data. An input is a contiguous range, an Array or a Pipeline of scalars; an output is a range or
// an Array. All block, and may be called from many threads.
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/pipeline.hpp"
#include "tandem/untyped.hpp"

namespace tandem {
namespace detail {

/// `Chosen` if the caller named a type, or else that of the sequence.
template <class Chosen, class R>
using ChosenOr = std::conditional_t<std::is_void_v<Chosen>, ValueOf<R>, Chosen>;

template <class T>
Value pack(const T& value) {
  return std::get<Value>(to_argument(value));
}

template <class T>
T unpack(const Value& value) {
  T result;
  std::memcpy(&result, value.bytes.data(), sizeof(T));
  return result;
}

/// Has many threads take the page faults of new memory, which one thread is about to clear.
TANDEM_API void populate(Engine& engine, void* memory, std::size_t bytes);

inline double exact_bound(const Value& bound) {
  return unpack<double>(untyped::convert(bound, host_type<double>, "the bound"));
}

/// A parameter that is to become a `T`. It keeps the caller's number in its own type, so that the
/// library can refuse one that a `T` does not hold, where C++ would change it.
template <class T>
struct Number {
  Number() : value(pack(T{})) {}

  template <std::convertible_to<T> Given>
  Number(const Given& given) {
    if constexpr (std::is_same_v<Given, long double>) {
      value = pack(static_cast<double>(given));
    } else if constexpr (std::is_scalar_v<Given>) {
      value = pack(given);
    } else {
      value = pack<T>(given);
    }
  }

  Value value;
};

}  // namespace detail

/// `output[i] = function(input[i])`, cast to the output's type. For several inputs, `zip` them. The
/// output may be an input.
template <detail::Sequence In, detail::Stored Out>
Report transform(Engine& engine, const RunOptions& options, const In& input, Out&& output,
                 const Function& function) {
  const Memory to = out(output);
  return untyped::store(engine, options, detail::query_of(input).map(function, to.type), to);
}

/// Combines neighbours pairwise, in a tree that depends only on positions, so a floating-point sum
/// has the same bits under any split. An integer sum that does not fit the input's type is an
/// ArgumentError. `reduce<T>` casts each element to `T`, in which integers wrap. No elements give
/// the operator's identity.
template <class T = void, detail::Sequence In>
[[nodiscard]] detail::ChosenOr<T, In> reduce(Engine& engine, const RunOptions& options,
                                             const In& input, const Operator& op = {}) {
  using Total = detail::ChosenOr<T, In>;
  constexpr untyped::Conversion conversion = detail::conversion_to<T>;
  const untyped::Query query = detail::query_of(input).as(host_type<Total>, conversion);
  return detail::unpack<Total>(untyped::reduce(engine, options, query, op, conversion).value);
}

/// Reduces `function(input[i])`, which is cast to `T`, or else must fit the input's type.
template <class T = void, detail::Sequence In>
[[nodiscard]] detail::ChosenOr<T, In> transform_reduce(Engine& engine, const RunOptions& options,
                                                       const In& input, const Function& function,
                                                       const Operator& op = {}) {
  return tandem::reduce<T>(engine, options, from(input).template map<T>(function), op);
}

/// The least and greatest element, and where each first occurs, counted before any filter. NaNs are
/// passed over, and the two zeros are equal. Empty if that leaves no element.
template <detail::Sequence In>
[[nodiscard]] std::optional<Extremes<detail::ValueOf<In>>> min_max(Engine& engine,
                                                                   const RunOptions& options,
                                                                   const In& input) {
  using T = detail::ValueOf<In>;
  const auto found = untyped::min_max(engine, options, detail::query_of(input)).value;
  if (!found) return std::nullopt;
  return Extremes<T>{detail::unpack<T>(found->min), detail::unpack<T>(found->max),
                     found->min_position, found->max_position};
}

template <detail::Sequence In>
[[nodiscard]] std::uint64_t count_if(Engine& engine, const RunOptions& options, const In& input,
                                     const Function& predicate) {
  return untyped::count(engine, options, detail::query_of(input).filter(predicate)).value;
}

/// `output[i]` combines `input[0]` to `input[i]`, in the output's type, which must hold each
/// element and each integer sum. The output may be the input.
template <detail::Sequence In, detail::Stored Out>
Report inclusive_scan(Engine& engine, const RunOptions& options, const In& input, Out&& output,
                      const Operator& op = {}) {
  return untyped::scan(engine, options, detail::query_of(input), out(output),
                       untyped::Scan::inclusive, op);
}

/// `output[i]` combines `initial` and `input[0]` to `input[i - 1]`. The default is the identity.
template <detail::Sequence In, detail::Stored Out>
Report exclusive_scan(Engine& engine, const RunOptions& options, const In& input, Out&& output,
                      const std::optional<detail::Number<detail::ValueOf<Out>>>& initial = {},
                      const Operator& op = {}) {
  return untyped::scan(engine, options, detail::query_of(input), out(output),
                       untyped::Scan::exclusive, op,
                       initial ? std::optional(initial->value) : std::nullopt);
}

/// Copies the elements, in order, to the front of `output`, and returns how many. The rest of the
/// output is kept. If it is too short, that is an ArgumentError and it is unchanged.
template <detail::Sequence In, detail::Stored Out>
std::uint64_t copy(Engine& engine, const RunOptions& options, const In& input, Out&& output) {
  return untyped::copy(engine, options, detail::query_of(input), out(output)).value;
}

/// `copy` for the elements that satisfy `predicate`.
template <detail::Sequence In, detail::Stored Out>
std::uint64_t copy_if(Engine& engine, const RunOptions& options, const In& input, Out&& output,
                      const Function& predicate) {
  return tandem::copy(engine, options, from(input).filter(predicate), output);
}

/// The elements, in order, in a new vector.
template <detail::Sequence In>
[[nodiscard]] std::vector<detail::ValueOf<In>> collect(Engine& engine, const RunOptions& options,
                                                       const In& input) {
  std::vector<detail::ValueOf<In>> result;
  untyped::collect(engine, options, detail::query_of(input), [&](std::uint64_t count) {
    result.reserve(count);
    detail::populate(engine, result.data(), count * sizeof(result[0]));
    result.resize(count);
    return result.data();
  });
  return result;
}

/// Cuts `[low, high)` into one equal bin for each of `counts`, which are integers, and sets each to
/// the number of elements in its bin. Other elements, NaNs included, are not counted.
template <detail::Sequence In, detail::Stored Out>
Report histogram(Engine& engine, const RunOptions& options, const In& input, Out&& counts,
                 const detail::Number<double>& low, const detail::Number<double>& high) {
  return untyped::histogram(engine, options, detail::query_of(input), out(counts),
                            detail::exact_bound(low.value), detail::exact_bound(high.value));
}

/// Stable. The two zeros are equal, and NaNs are greater than every number.
template <detail::Stored Keys>
Report sort(Engine& engine, const RunOptions& options, Keys&& keys,
            Order order = Order::ascending) {
  return untyped::sort(engine, options, inout(keys), std::nullopt, order);
}

/// `sort`, with each of `values` following its key. They may be of any trivially copyable type.
template <detail::Stored Keys, detail::Stored Values>
Report sort_by_key(Engine& engine, const RunOptions& options, Keys&& keys, Values&& values,
                   Order order = Order::ascending) {
  return untyped::sort(engine, options, inout(keys), inout(values), order);
}

template <detail::Stored Out>
Report fill(Engine& engine, const RunOptions& options, Out&& output,
            const detail::Number<detail::ValueOf<Out>>& value) {
  return untyped::fill(engine, options, out(output), value.value);
}

/// `output[i] = first + i`.
template <detail::Stored Out>
Report iota(Engine& engine, const RunOptions& options, Out&& output,
            const detail::Number<detail::ValueOf<Out>>& first = {}) {
  return untyped::iota(engine, options, out(output), first.value);
}

/// Any value of an integer type, or one in `[0, 1)`. Each depends only on the seed and its
/// position.
template <detail::Stored Out>
Report random_uniform(Engine& engine, const RunOptions& options, Out&& output, std::uint64_t seed) {
  return untyped::random(engine, options, out(output), untyped::Distribution::uniform, seed);
}

/// Mean 0 and variance 1. Devices may round the logarithm and cosine in these differently.
template <detail::Stored Out>
Report random_normal(Engine& engine, const RunOptions& options, Out&& output, std::uint64_t seed) {
  return untyped::random(engine, options, out(output), untyped::Distribution::normal, seed);
}

// Each again, without RunOptions.
#define TANDEM_WITHOUT_OPTIONS(algorithm)                                                 \
  template <class... Chosen, detail::Sequence First, class... Rest>                       \
  auto algorithm(Engine& engine, First&& first, Rest&&... rest) {                         \
    return tandem::algorithm<Chosen...>(engine, RunOptions{}, std::forward<First>(first), \
                                        std::forward<Rest>(rest)...);                     \
  }
TANDEM_WITHOUT_OPTIONS(transform)
TANDEM_WITHOUT_OPTIONS(reduce)
TANDEM_WITHOUT_OPTIONS(transform_reduce)
TANDEM_WITHOUT_OPTIONS(min_max)
TANDEM_WITHOUT_OPTIONS(count_if)
TANDEM_WITHOUT_OPTIONS(inclusive_scan)
TANDEM_WITHOUT_OPTIONS(exclusive_scan)
TANDEM_WITHOUT_OPTIONS(copy)
TANDEM_WITHOUT_OPTIONS(copy_if)
TANDEM_WITHOUT_OPTIONS(collect)
TANDEM_WITHOUT_OPTIONS(histogram)
TANDEM_WITHOUT_OPTIONS(sort)
TANDEM_WITHOUT_OPTIONS(sort_by_key)
TANDEM_WITHOUT_OPTIONS(fill)
TANDEM_WITHOUT_OPTIONS(iota)
TANDEM_WITHOUT_OPTIONS(random_uniform)
TANDEM_WITHOUT_OPTIONS(random_normal)
#undef TANDEM_WITHOUT_OPTIONS

}  // namespace tandem
