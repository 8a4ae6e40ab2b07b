#include "platform/digest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace tandem::platform {
namespace {

/// Removes up to eight bytes from the front, and reads them as a little-endian number.
std::uint64_t take_word(std::string_view& bytes) {
  const std::size_t count = std::min<std::size_t>(bytes.size(), 8);
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < count; ++i) {
    word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  bytes.remove_prefix(count);
  return word;
}

std::uint64_t avalanche(std::uint64_t word) {
  word = (word ^ (word >> 33)) * 0xff51afd7ed558ccd;
  word = (word ^ (word >> 33)) * 0xc4ceb9fe1a85ec53;
  return word ^ (word >> 33);
}

}  // namespace

std::string digest(std::string_view bytes) {
  constexpr std::uint64_t odd_a = 0x87c37b91114253d5;
  constexpr std::uint64_t odd_b = 0x4cf5ad432745937f;
  const std::uint64_t length = bytes.size();
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  while (!bytes.empty()) {
    const bool whole_block = bytes.size() >= 16;
    a ^= std::rotl(take_word(bytes) * odd_a, 31) * odd_b;
    if (whole_block) a = (std::rotl(a, 27) + b) * 5 + 0x52dce729;
    b ^= std::rotl(take_word(bytes) * odd_b, 33) * odd_a;
    if (whole_block) b = (std::rotl(b, 31) + a) * 5 + 0x38495ab5;
  }
  a = (a ^ length) + (b ^ length);
  b = avalanche((b ^ length) + a);
  a = avalanche(a) + b;
  return fmt::format("{:016x}{:016x}", a, a + b);
}

}  // namespace tandem::platform
