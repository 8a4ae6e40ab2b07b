#include "icd/pixel.hpp"

#include <CL/cl_half.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string_view>

namespace tandem::icd {
namespace {

/// The colour's components, in the order of the pixel's channels. 'x' is padding.
std::string_view channels_of(cl_channel_order order) {
  switch (order) {
    case CL_R:
    case CL_INTENSITY:
    case CL_LUMINANCE:
      return "r";
    case CL_A:
      return "a";
    case CL_Rx:
      return "rx";
    case CL_RG:
      return "rg";
    case CL_RA:
      return "ra";
    case CL_RGB:
    case CL_RGBx:
      return "rgb";
    case CL_RGBA:
      return "rgba";
    case CL_BGRA:
      return "bgra";
    case CL_ARGB:
      return "argb";
    default:
      return {};
  }
}

struct ChannelType {
  enum class Kind { unorm, snorm, signed_integer, unsigned_integer, floating };

  cl_channel_type name;
  Kind kind;
  Scalar word;
  std::array<unsigned, 3> packed_bits{};  ///< Of red, green and blue, if one word holds all three.
};

const ChannelType* channel_type_of(cl_channel_type name) {
  using enum ChannelType::Kind;
  static constexpr std::array<ChannelType, 15> all{
      {{CL_UNORM_INT8, unorm, Scalar::u8},
       {CL_UNORM_INT16, unorm, Scalar::u16},
       {CL_SNORM_INT8, snorm, Scalar::u8},
       {CL_SNORM_INT16, snorm, Scalar::u16},
       {CL_SIGNED_INT8, signed_integer, Scalar::u8},
       {CL_SIGNED_INT16, signed_integer, Scalar::u16},
       {CL_SIGNED_INT32, signed_integer, Scalar::u32},
       {CL_UNSIGNED_INT8, unsigned_integer, Scalar::u8},
       {CL_UNSIGNED_INT16, unsigned_integer, Scalar::u16},
       {CL_UNSIGNED_INT32, unsigned_integer, Scalar::u32},
       {CL_HALF_FLOAT, floating, Scalar::u16},
       {CL_FLOAT, floating, Scalar::u32},
       {CL_UNORM_SHORT_565, unorm, Scalar::u16, {5, 6, 5}},
       {CL_UNORM_SHORT_555, unorm, Scalar::u16, {5, 5, 5}},
       {CL_UNORM_INT_101010, unorm, Scalar::u32, {10, 10, 10}}}};
  const auto found = std::ranges::find(all, name, &ChannelType::name);
  return found != all.end() ? &*found : nullptr;
}

/// Converts one component as `write_image` does. Only the lowest `bits` of the result count.
std::uint32_t encode_channel(ChannelType::Kind kind, unsigned bits, std::uint32_t component) {
  const auto most = static_cast<std::uint32_t>((std::uint64_t{1} << bits) - 1);
  const auto most_signed = static_cast<std::int32_t>(most / 2);
  const auto real = std::bit_cast<float>(component);
  const auto scaled = [&](float least, float scale) {
    return static_cast<std::uint32_t>(
        std::isnan(real) ? 0 : std::lrint(std::clamp(real, least, 1.0F) * scale));
  };
  switch (kind) {
    case ChannelType::Kind::unorm:
      return scaled(0, static_cast<float>(most));
    case ChannelType::Kind::snorm:
      return scaled(-1, static_cast<float>(most_signed));
    case ChannelType::Kind::signed_integer:
      return std::clamp(std::bit_cast<std::int32_t>(component), -most_signed - 1, most_signed);
    case ChannelType::Kind::unsigned_integer:
      return std::min(component, most);
    default:
      return bits == 32 ? component : cl_half_from_float(real, CL_HALF_RTE);
  }
}

}  // namespace

std::optional<PixelLayout> pixel_layout(const cl_image_format& format) {
  const auto channels = static_cast<unsigned>(channels_of(format.image_channel_order).size());
  const ChannelType* const type = channel_type_of(format.image_channel_data_type);
  if (channels == 0 || !type || (channels == 3) != (type->packed_bits[0] != 0)) return std::nullopt;
  return PixelLayout{channels == 3 ? 1 : channels, type->word};
}

std::string encode_pixel(const cl_image_format& format, const void* colour) {
  std::array<std::uint32_t, 5> components{};  // The last is for padding.
  std::memcpy(components.data(), colour, 4 * sizeof(std::uint32_t));
  const ChannelType& type = *channel_type_of(format.image_channel_data_type);
  const std::size_t word_bytes = size_of(type.word);
  std::string pixel;
  const auto append = [&](std::uint32_t word) {
    static_assert(std::endian::native == std::endian::little);
    pixel.append(reinterpret_cast<const char*>(&word), word_bytes);
  };
  if (const auto& bits = type.packed_bits; bits[0] != 0) {
    std::uint32_t word = 0;
    for (std::size_t c = 0; c < bits.size(); ++c)
      word = word << bits[c] | encode_channel(type.kind, bits[c], components[c]);
    append(word);
    return pixel;
  }
  for (const char channel : channels_of(format.image_channel_order))
    append(encode_channel(type.kind, 8 * word_bytes,
                          components[std::string_view("rgbax").find(channel)]));
  return pixel;
}

}  // namespace tandem::icd
