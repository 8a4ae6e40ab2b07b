#pragma once
#include <array>
#include <cstddef>
#include <random>
#include <string>

namespace tandem::generated {

/// A random kernel that is free of races, and computes with integers only, so that every device
/// must agree bit for bit. Its parameters are `(global uint* a, global uint* b, global uint* c)`:
/// it reads `a`, stores to `b` and updates `c`. Each holds `per_item` elements for every item.
struct Kernel {
  static constexpr std::size_t per_item = 3;

  /// Which elements of `b` an item stores to.
  enum class Stores { own, some_of_its_own, one_per_group, scattered, grid_stride };

  std::string name;
  std::string source;
  unsigned dimensions = 1;
  /// The size that it must be launched with, or zeros if it does not look at its group.
  std::array<std::size_t, 3> group{};
  Stores stores = Stores::own;
  bool gathers = false;  ///< It reads elements of `a` other than its own.
};

/// What every generated source starts with.
[[nodiscard]] std::string preamble();

/// Kernels with consecutive `index`es go through every kind of store and number of dimensions.
[[nodiscard]] Kernel kernel(std::size_t index, std::mt19937& random);

}  // namespace tandem::generated
