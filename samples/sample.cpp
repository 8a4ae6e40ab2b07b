#include "sample.hpp"

#include <fmt/format.h>

#include <charconv>
#include <fstream>
#include <limits>
#include <stdexcept>

namespace sample {

int start(int argc, char** argv, std::string_view size_name, std::size_t usual_size,
          void (*run)(std::size_t size)) {
  std::size_t size = usual_size;
  if (argc > 1) {
    const std::string_view text = argv[1];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (argc > 2 || error != std::errc{} || *end != '\0' || size < 2 ||
        size > std::numeric_limits<std::uint32_t>::max()) {
      fmt::print(stderr,
                 "Usage: {0} [{1}]\n{1} is a whole number from 2 to 2^32 - 1; {2} if not given.\n",
                 argv[0], size_name, usual_size);
      return 2;
    }
  }
  try {
    run(size);
    return 0;
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "Out of memory. Give a smaller {}.\n", size_name);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  return 1;
}

void check(std::size_t count, const std::function<bool(std::size_t)>& is_right) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_right(i))
      throw std::runtime_error(fmt::format("Result {} differs from the host's.", i));
  }
  fmt::print("All {} results match the host's.\n", count);
}

void save_picture(const std::string& file, std::size_t width, std::span<const Colour> pixels) {
  std::string bytes = "BM";
  const auto put = [&](std::size_t word) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
  };
  constexpr std::size_t header_bytes = 54;
  const std::size_t height = pixels.size() / width;
  // File size, reserved, start of the pixels; size of the rest of the header, width, height, one
  // plane of 32 bits. Compression, resolution and palette are all zero.
  for (const std::size_t word : std::array<std::size_t, 13>{
           header_bytes + 4 * pixels.size(), 0, header_bytes, 40, width, height, 32 << 16 | 1}) {
    put(word);
  }
  for (std::size_t y = height; y-- > 0;) {
    for (const auto [red, green, blue] : pixels.subspan(y * width, width)) {
      put(red << 16 | green << 8 | blue);
    }
  }
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush)) {
    throw std::runtime_error(fmt::format("Cannot write {}. Run in a folder of your own.", file));
  }
  fmt::print("Wrote {}.\n", file);
}

}  // namespace sample
