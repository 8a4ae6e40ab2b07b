#pragma once
// NumPy's .npy format, versions 1 to 3.
#include <cstdint>
#include <filesystem>
#include <istream>
#include <vector>

#include "cli/npy/dtype.hpp"

namespace tandem::npy {

struct Array {
  Dtype dtype;
  std::vector<std::uint64_t> shape;
  std::vector<char> data;  ///< In C order and this machine's byte order, whatever the file's.
  bool utf8_names = true;  ///< Else the dtype's field names are Latin-1, as before version 3.
};

/// Reads a whole file of `file_bytes` bytes. Throws ArgumentError unless it is exactly one array
/// that a kernel can take. The header is held against `file_bytes` before anything is allocated.
[[nodiscard]] Array read(std::istream& file, std::uint64_t file_bytes);

/// Zeroed room for `Array::data`. Throws ArgumentError if the machine has less memory than that.
[[nodiscard]] std::vector<char> allocate(std::uint64_t bytes);

/// Writes the file whole or not at all, in C order and with the dtype's own byte order.
void save(Array array, const std::filesystem::path& path);

}  // namespace tandem::npy
