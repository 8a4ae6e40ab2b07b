#pragma once
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "tandem/image.hpp"
#include "tandem/parameter.hpp"
#include "tandem/reach.hpp"

namespace tandem {

template <class T>
class Array;
template <class T>
class ArraySpan;

namespace memory {
class ArrayState;
}

/// What the host knows about a type. Structs, and `std::byte`, are checked by size alone.
struct HostType {
  Scalar scalar = Scalar::none;
  std::size_t size = 1;
  bool boolean = false;  ///< A `u8` that holds only 0 or 1.
};

namespace detail {

template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_enum_v<T> && !std::is_same_v<T, std::byte>) {
    return scalar_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr int width = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
    return static_cast<Scalar>(static_cast<int>(Scalar::i8) + 2 * width + std::is_unsigned_v<T>);
  } else if constexpr (std::is_array_v<T>) {
    return scalar_of<std::remove_all_extents_t<T>>();
  } else if constexpr (requires { typename T::value_type; }) {  // std::array, std::complex
    return scalar_of<typename T::value_type>();
  } else if constexpr (std::is_union_v<T> && requires { sizeof(T::s); }) {  // cl_float4
    return scalar_of<decltype(T::s)>();
  } else {
    return Scalar::none;
  }
}

template <class R>
concept HostRange = requires(R& range) {
  std::data(range);
  std::size(range);
};

template <class R>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

template <class R>
inline constexpr bool is_resident = false;
template <class T>
inline constexpr bool is_resident<Array<T>> = true;
template <class T>
inline constexpr bool is_resident<ArraySpan<T>> = true;

/// An Array, or a part of one.
template <class R>
concept ResidentArray = is_resident<std::remove_cvref_t<R>>;

}  // namespace detail

template <class T>
inline constexpr HostType host_type{detail::scalar_of<std::remove_cv_t<T>>(), sizeof(T),
                                    std::is_same_v<std::remove_cv_t<T>, bool>};

enum class Direction { in, out, inout };

/// An array argument: where it is, which way it travels, and what the kernel promises about it.
/// Made by `in`, `out` and `inout`; each method returns a copy with one more declaration.
struct Memory {
  /// Its first byte. With an `array`, this says where the part begins, and null means at the start.
  std::byte* data = nullptr;
  std::shared_ptr<memory::ArrayState> array;
  std::size_t bytes = 0;
  HostType type;
  Direction direction = Direction::in;
  bool temporary = false;  ///< The range dies with the calling expression, so only `run` takes it.
  Reach reach;
  std::optional<ImageShape> shape;
  std::uint64_t bytes_before = 0;  ///< Of the array that the kernel sees: see `slice_of`.
  std::uint64_t bytes_after = 0;
  /// Set in place of `data` and `array` if it lies on other machines, out of an engine's reach.
  std::shared_ptr<void> remote;

  /// The item with linear id `i` touches `[k*i, k*i + k)`.
  [[nodiscard]] Memory per_item(std::uint64_t k = 1) const { return per(Reach::Kind::item, k); }

  /// Items whose last index is `r` touch `[pitch*r, pitch*r + pitch)`.
  [[nodiscard]] Memory per_row(std::uint64_t pitch) const { return per(Reach::Kind::row, pitch); }

  /// The work-group with linear id `g` touches `[k*g, k*g + k)`. Needs a stated local size.
  [[nodiscard]] Memory per_group(std::uint64_t k = 1) const { return per(Reach::Kind::group, k); }

  /// Reads go up to `radius` items, rows or groups further each way. Only on `in`.
  [[nodiscard]] Memory halo(std::uint64_t radius) const {
    Memory result = *this;
    result.reach.halo = radius;
    result.reach.wraps = false;
    return result;
  }

  /// A halo for periodic edges: past one end of the array, or of a plane, it goes on at the other.
  [[nodiscard]] Memory wrapping_halo(std::uint64_t radius) const {
    Memory result = halo(radius);
    result.reach.wraps = true;
    return result;
  }

  /// The same reach again in `count` planes, `stride` elements apart.
  [[nodiscard]] Memory planes(std::uint64_t count, std::uint64_t stride) const {
    Memory result = *this;
    result.reach.planes = count;
    result.reach.plane_stride = stride;
    return result;
  }

  /// Any reach at all. What two pieces write must not overlap.
  [[nodiscard]] Memory touches(Touches function) const {
    Memory result = per(Reach::Kind::custom, 1);
    result.reach.touches = std::move(function);
    return result;
  }

  /// Touched only by atomic updates of this operation, whose results serve nothing else.
  [[nodiscard]] Memory reduced(Reduction operation) const {
    Memory result = per(Reach::Kind::reduced, 1);
    result.reach.reduction = operation;
    return result;
  }

  /// Written only at slots, of `k` elements each, taken from `counter` by an atomic increment.
  /// `counter` is another argument of the launch: its range or Array, or its position from 0.
  template <class Counter>
  [[nodiscard]] Memory appended(const Counter& counter, std::uint64_t k = 1) const;

  /// Passes the array as an image.
  [[nodiscard]] Memory image(ImageShape image_shape) const {
    Memory result = *this;
    result.shape = image_shape;
    return result;
  }

  /// It holds only the elements from `first` on, of an array of `count` that the kernel sees. The
  /// launch, usually one of `Grid::only`, must touch no others.
  [[nodiscard]] Memory slice_of(std::uint64_t first, std::uint64_t count) const {
    Memory result = *this;
    result.bytes_before = first * type.size;
    const std::uint64_t end = result.bytes_before + bytes;
    result.bytes_after = count * type.size > end ? count * type.size - end : 0;
    return result;
  }

  /// Of the array that the kernel sees.
  [[nodiscard]] std::uint64_t whole_bytes() const { return bytes_before + bytes + bytes_after; }

  [[nodiscard]] const void* identity() const {
    if (remote) return remote.get();
    return data ? static_cast<const void*>(data) : array.get();
  }

 private:
  [[nodiscard]] Memory per(Reach::Kind kind, std::uint64_t step) const {
    Memory result = *this;
    result.reach.kind = kind;
    result.reach.step = step;
    return result;
  }
};

/// Specialised, with a static `adapt`, for another kind of array: see mpi/distributed.hpp.
template <class R>
struct ArrayAdapter;

namespace detail {

template <Direction direction, class R>
Memory describe(R&& range) {
  Memory result;
  result.direction = direction;
  if constexpr (requires { sizeof(ArrayAdapter<std::remove_cvref_t<R>>); }) {
    static_assert(direction == Direction::in || !std::is_const_v<std::remove_reference_t<R>>,
                  "out and inout need an array that is not const");
    result = ArrayAdapter<std::remove_cvref_t<R>>::adapt(range, direction);
  } else if constexpr (ResidentArray<R>) {
    static_assert(
        direction == Direction::in || requires { range.overwrite(); },
        "out and inout need an Array that is not const");
    result.array = range.untyped().state();
    result.data = range.untyped().address();
    result.type = host_type<typename std::remove_cvref_t<R>::value_type>;
    result.bytes = range.size() * result.type.size;
  } else if constexpr (HostRange<R>) {
    using T = ElementOf<R>;
    static_assert(std::is_trivially_copyable_v<T>, "elements must be trivially copyable");
    static_assert(direction == Direction::in || !std::is_const_v<T>,
                  "out and inout need a range that is not const");
    result.data = reinterpret_cast<std::byte*>(const_cast<std::remove_cv_t<T>*>(std::data(range)));
    result.type = host_type<T>;
    result.temporary = !std::ranges::borrowed_range<R>;
    result.bytes = std::size(range) * result.type.size;
  } else {
    static_assert(HostRange<R>,
                  "in, out and inout take a contiguous range or a tandem::Array. Pass a pointer "
                  "as std::span(p, count), and one value as std::span(&value, 1)");
  }
  return result;
}

}  // namespace detail

/// The kernel reads it. The caller's data never changes.
template <class R>
[[nodiscard]] Memory in(R&& range) {
  return detail::describe<Direction::in>(std::forward<R>(range));
}

/// The kernel writes it, and does not read its old values. What it does not write is kept.
template <class R>
[[nodiscard]] Memory out(R&& range) {
  return detail::describe<Direction::out>(std::forward<R>(range));
}

/// The kernel reads and writes it.
template <class R>
[[nodiscard]] Memory inout(R&& range) {
  return detail::describe<Direction::inout>(std::forward<R>(range));
}

template <class Counter>
Memory Memory::appended(const Counter& counter, std::uint64_t k) const {
  Memory result = per(Reach::Kind::appended, k);
  if constexpr (std::is_integral_v<Counter>) {
    result.reach.counter_index = static_cast<std::size_t>(counter);
  } else if constexpr (std::is_same_v<Counter, Memory>) {
    result.reach.counter = counter.identity();
  } else {
    result.reach.counter = in(counter).identity();
  }
  return result;
}

/// A `__local` array, of which each work-group has its own.
struct Local {
  std::size_t count = 0;
  HostType type;
};

template <class T>
[[nodiscard]] Local local(std::size_t count) {
  return {count, host_type<T>};
}

/// A scalar, vector or struct, passed by value.
struct Value {
  std::string bytes;
  HostType type;
};

/// One argument of a launch. `nullptr` is a null buffer.
using Argument = std::variant<Memory, Value, Local, Sampler, std::nullptr_t>;

template <class T>
[[nodiscard]] Argument to_argument(T&& given) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (std::is_constructible_v<Argument, T> && !std::is_arithmetic_v<Plain>) {
    return std::forward<T>(given);
  } else {
    // A span is trivially copyable too, but its bytes are an address, not its elements.
    static_assert(std::is_trivially_copyable_v<Plain> && !std::is_pointer_v<Plain> &&
                      !std::ranges::borrowed_range<Plain>,
                  "pass arrays as in(a), out(a) or inout(a), and RunOptions before the grid");
    return Value{{reinterpret_cast<const char*>(&given), sizeof(Plain)}, host_type<Plain>};
  }
}

}  // namespace tandem
