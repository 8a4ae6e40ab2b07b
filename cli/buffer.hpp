#pragma once
#include <cstdint>
#include <filesystem>

#include "cli/npy/array.hpp"
#include "tandem/image.hpp"
#include "tandem/parameter.hpp"

namespace tandem::cli {

/// A NumPy array, laid out as a kernel's parameter needs it.
struct Buffer {
  npy::Array array;
  /// The file has three numbers for each 3-vector, and `array.data` has been given a fourth.
  bool padded = false;
  Scalar scalar = Scalar::none;  ///< What the kernel takes the numbers for.
};

/// Refuses, naming both, an array whose dtype or shape disagrees with `type`.
[[nodiscard]] Buffer fit(npy::Array array, const Type& type);

/// `count` elements of `type`, or bytes if its size is unknown.
[[nodiscard]] Buffer zeros(std::uint64_t count, const Type& type);

/// Reads the shape as ([depth,] height, width[, channels]).
[[nodiscard]] ImageShape image_shape(const npy::Array& array, unsigned dimensions);

/// With the shape and dtype that it came with, unless that is `bool` and the kernel has stored
/// other numbers than 0 and 1.
void save(Buffer buffer, const std::filesystem::path& path);

}  // namespace tandem::cli
