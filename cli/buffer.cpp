#include "cli/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "cli/input.hpp"

namespace tandem::cli {
namespace {

bool suits(const npy::Member& member, Scalar scalar) {
  return member.scalar == scalar || (member.signless && scalar == Scalar::i8);
}

/// A struct's fields; a number or a vector counts as a struct of one.
std::vector<Field> fields_of(const Type& type) {
  if (type.scalar == Scalar::none) return type.fields;
  return {{"", 0, type.scalar, type.lanes}};
}

/// Whether each number of the type is at the same place in an item of the dtype, and no name is at
/// another place.
bool same_layout(const npy::Dtype& dtype, const Type& type) {
  if (dtype.size != type.size) return false;
  std::map<std::string_view, std::size_t> offsets;
  for (const npy::Member& member : dtype.members) offsets.emplace(member.name, member.offset);

  std::size_t covered = 0;
  for (const Field& field : fields_of(type)) {
    if (field.offset < covered) continue;  // The first member of a union stands for it.
    if (offsets.contains(field.name) && offsets[field.name] != field.offset) return false;
    const std::size_t size = size_of(field.scalar);
    for (covered = field.offset; covered < field.offset + field.count * size; covered += size) {
      auto member = std::ranges::upper_bound(dtype.members, covered, {}, &Field::offset);
      if (member == dtype.members.begin() || !suits(*--member, field.scalar)) return false;
      const std::size_t inside = covered - member->offset;
      if (inside % size != 0 || inside / size >= member->count) return false;
    }
  }
  return true;
}

/// Whether the type is made of nothing but the plain dtype's kind of number.
bool same_numbers(const npy::Dtype& dtype, const Type& type) {
  const std::vector<Field> fields = fields_of(type);
  if (dtype.structured || fields.empty() || dtype.size == 0) return false;
  const npy::Member& number = dtype.members.front();
  return type.size % dtype.size == 0 && std::ranges::all_of(fields, [&](const Field& field) {
           return suits(number, field.scalar);
         });
}

/// Copies each run of `from` bytes into one of `to` bytes, cut short or filled up with zeros.
std::vector<char> restrided(const std::vector<char>& data, std::size_t from, std::size_t to) {
  std::vector<char> result = npy::allocate(data.size() / from * to);
  for (std::size_t i = 0; i < data.size() / from; ++i) {
    std::memcpy(&result[i * to], &data[i * from], std::min(from, to));
  }
  return result;
}

}  // namespace

Buffer fit(npy::Array array, const Type& type) {
  const npy::Dtype& dtype = array.dtype;
  if (type.size == 0 || same_layout(dtype, type)) return {std::move(array)};
  if (!same_numbers(dtype, type)) {
    if (type.scalar == Scalar::none) {
      refuse(
          "it holds {}, of {} bytes, but the kernel takes {}, of {} bytes: {}. Make the dtype "
          "with the same fields in the same order, and align=True.",
          dtype.name, dtype.size, type.name, type.size, npy::dtype_for(type).name);
    }
    refuse("it holds {}, but the kernel takes {}. Convert it with astype('{}').", dtype.name,
           type.name, npy::dtype_for(type).name);
  }

  const std::size_t numbers = type.size / dtype.size;
  const std::uint64_t last_axis = array.shape.empty() ? 1 : array.shape.back();
  if (type.lanes == 3 && numbers == 4 && last_axis == 3) {
    array.data = restrided(array.data, 3 * dtype.size, type.size);
    return {std::move(array), true};
  }
  if (last_axis % numbers != 0) {
    refuse("it has shape {}, but one {} takes {} of {}. Make the last axis a multiple of that.",
           npy::shape_text(array.shape), type.name, numbers, dtype.name);
  }
  return {std::move(array)};
}

Buffer zeros(std::uint64_t count, const Type& type) {
  npy::Array array{npy::dtype_for(type), {count}};
  if (type.size > array.dtype.size) array.shape.push_back(type.size / array.dtype.size);
  array.data = npy::allocate(saturated_product(npy::item_count(array.shape), array.dtype.size));
  return {std::move(array)};
}

ImageShape image_shape(const npy::Array& array, unsigned dimensions) {
  const auto& shape = array.shape;
  if (array.dtype.structured || array.dtype.members.front().count != 1) {
    refuse("it holds {}, but an image takes plain numbers. Put its channels on the last axis.",
           array.dtype.name);
  }
  const std::uint64_t channels = shape.size() == dimensions + 1 ? shape.back() : 1;
  if (shape.size() < dimensions || shape.size() > dimensions + 1 || channels < 1 || channels > 4) {
    refuse(
        "it has shape {}. Give this image as ({}height, width), with a last axis of 1 to 4 "
        "channels if you like.",
        npy::shape_text(shape), dimensions == 3 ? "depth, " : "");
  }
  return {shape[dimensions - 1], shape[dimensions - 2], dimensions == 3 ? shape[0] : 1,
          static_cast<unsigned>(channels)};
}

void save(Buffer buffer, const std::filesystem::path& path) {
  npy::Array& array = buffer.array;
  if (buffer.padded) array.data = restrided(array.data, 4 * array.dtype.size, 3 * array.dtype.size);
  if (array.dtype.name == "bool" &&
      std::ranges::any_of(array.data, [](unsigned char byte) { return byte > 1; })) {
    array.dtype = npy::dtype_for({.scalar = buffer.scalar == Scalar::i8 ? Scalar::i8 : Scalar::u8});
  }
  npy::save(std::move(array), path);
}

}  // namespace tandem::cli
