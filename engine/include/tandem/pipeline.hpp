#pragma once
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tandem/untyped.hpp"

namespace tandem {
namespace detail {

/// For a template argument that is `void` unless the caller stated a type.
template <class Chosen>
inline constexpr untyped::Conversion conversion_to =
    std::is_void_v<Chosen> ? untyped::Conversion::checked : untyped::Conversion::cast;

}  // namespace detail

/// A lazy sequence, which any algorithm takes in place of an input. Its steps are fused into that
/// algorithm's kernels, so nothing between them is stored. It borrows its ranges.
///
///     reduce(engine, zip(price, count).filter("y > 0").map("x * y"))
///
/// After `zip` or `adjacent` an element has several values, of which `T` is the first one's type.
template <class T>
class Pipeline {
 public:
  using value_type = T;

  explicit Pipeline(untyped::Query query) : query_(std::move(query)) {}

  /// The function's result is cast to `Chosen`. With no such type it is a `T`, and must fit one.
  template <class Chosen = void>
  [[nodiscard]] auto map(const Function& function) const {
    using Result = std::conditional_t<std::is_void_v<Chosen>, T, Chosen>;
    return Pipeline<Result>(query_.map(function, host_type<Result>, detail::conversion_to<Chosen>));
  }
  [[nodiscard]] Pipeline filter(const Function& predicate) const {
    return Pipeline(query_.filter(predicate));
  }

  // These must come before any filter.

  [[nodiscard]] Pipeline skip(std::uint64_t count) const { return Pipeline(query_.skip(count)); }
  [[nodiscard]] Pipeline take(std::uint64_t count) const { return Pipeline(query_.take(count)); }
  /// Each element's values, then its successor's: one element fewer.
  [[nodiscard]] Pipeline adjacent() const { return Pipeline(query_.adjacent()); }

  [[nodiscard]] const untyped::Query& query() const { return query_; }

 private:
  untyped::Query query_;
};

namespace detail {

template <class R>
concept Stored = HostRange<R> || ResidentArray<R>;

template <class R>
concept Lazy =
    std::same_as<std::remove_cvref_t<R>, Pipeline<typename std::remove_cvref_t<R>::value_type>>;

template <class R>
concept Sequence = Stored<R> || Lazy<R>;

template <class R>
concept Lasting = !HostRange<R> || std::ranges::borrowed_range<R>;

template <Sequence R>
constexpr auto identify_value() {
  if constexpr (HostRange<R>) {
    return std::type_identity<std::remove_cv_t<ElementOf<R>>>();
  } else {
    return std::type_identity<typename std::remove_cvref_t<R>::value_type>();
  }
}

template <class R>
using ValueOf = std::remove_cvref_t<typename decltype(identify_value<R>())::type>;

template <Sequence R>
untyped::Query query_of(const R& sequence) {
  if constexpr (Lazy<R>) {
    return sequence.query();
  } else {
    return untyped::Query::from(in(sequence));
  }
}

}  // namespace detail

/// The elements of contiguous ranges, Arrays or pipelines of one length, side by side.
template <detail::Sequence First, detail::Sequence... Rest>
[[nodiscard]] Pipeline<detail::ValueOf<First>> zip(First&& first, Rest&&... rest) {
  static_assert((detail::Lasting<First> && ... && detail::Lasting<Rest>),
                "a pipeline borrows its ranges: keep a temporary in a variable");
  untyped::Query query = detail::query_of(first);
  ((query = query.zip(detail::query_of(rest))), ...);
  return Pipeline<detail::ValueOf<First>>(std::move(query));
}

template <detail::Sequence R>
[[nodiscard]] Pipeline<detail::ValueOf<R>> from(R&& values) {
  return tandem::zip(std::forward<R>(values));
}

/// 0, 1, 2 and so on, from no memory.
[[nodiscard]] inline Pipeline<std::uint64_t> indices(std::uint64_t count) {
  return Pipeline<std::uint64_t>(untyped::Query::indices(count));
}

}  // namespace tandem
