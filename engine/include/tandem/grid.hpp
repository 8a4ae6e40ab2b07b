#pragma once
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "tandem/error.hpp"

namespace tandem {

namespace detail {

/// An integer, or a constant of a plain `enum`.
template <class T>
concept Count = std::integral<T> ||(std::is_enum_v<T>&& std::convertible_to<T, std::uint64_t>);

}  // namespace detail

/// The work-items of a launch, in one to three dimensions: `Grid{w, h}.local(16, 16)`.
class Grid {
 public:
  /// One to three numbers. Those not given are 1 in a size, and 0 in an offset.
  struct Extent {
    std::array<std::uint64_t, 3> values{};
    unsigned dimensions = 0;  ///< Zero if none was stated.

    [[nodiscard]] std::uint64_t operator[](std::size_t d) const { return values[d]; }
  };

  /// The items whose `get_global_id(dimension)` lies in `[begin, end)`.
  struct Part {
    unsigned dimension = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  template <detail::Count... N>
  explicit Grid(N... size) : size_(extent(1, size...)) {}

  /// States the work-group size, which must divide the grid: Tandem never rounds a grid up.
  template <detail::Count... N>
  [[nodiscard]] Grid local(N... size) const {
    Grid result = *this;
    result.local_ = extent(1, size...);
    return result;
  }

  /// Makes `get_global_id` start here.
  template <detail::Count... N>
  [[nodiscard]] Grid offset(N... first) const {
    Grid result = *this;
    result.offset_ = extent(0, first...);
    return result;
  }

  /// Runs only a part, whose id functions still describe the whole grid. See `Outline::part`.
  [[nodiscard]] Grid only(Part part) const {
    Grid result = *this;
    result.part_ = part;
    return result;
  }

  /// For callers that learn the number of dimensions at run time.
  Grid(Extent size, Extent local, Extent offset) : size_(size), local_(local), offset_(offset) {}

  [[nodiscard]] const Extent& size() const { return size_; }
  [[nodiscard]] const Extent& local_size() const { return local_; }
  [[nodiscard]] const Extent& first_item() const { return offset_; }
  [[nodiscard]] const std::optional<Part>& part() const { return part_; }

 private:
  template <detail::Count... N>
  static Extent extent(std::uint64_t rest, N... given) {
    static_assert(sizeof...(N) >= 1 && sizeof...(N) <= 3, "a grid has 1 to 3 dimensions");
    if ((std::cmp_less(+given, 0) || ...)) {
      throw ArgumentError("A grid size or offset is negative. Check for an overflowed int.");
    }
    Extent result{{rest, rest, rest}, 0};
    ((result.values[result.dimensions++] = static_cast<std::uint64_t>(given)), ...);
    return result;
  }

  Extent size_;
  Extent local_{{1, 1, 1}, 0};
  Extent offset_;
  std::optional<Part> part_;
};

}  // namespace tandem
