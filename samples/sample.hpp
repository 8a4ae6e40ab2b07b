#pragma once
// What every sample needs apart from Tandem: its command line, its check, and pictures.
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace sample {

/// Calls `run` with the size on the command line, or else `usual_size`. Prints any error, and
/// returns the exit status.
int start(int argc, char** argv, std::string_view size_name, std::size_t usual_size,
          void (*run)(std::size_t size));

/// Throws, naming the first wrong item, unless all `count` are right.
void check(std::size_t count, const std::function<bool(std::size_t)>& is_right);

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

/// Writes a BMP file. `pixels` holds whole rows, from the top.
void save_picture(const std::string& file, std::size_t width, std::span<const Colour> pixels);

}  // namespace sample
