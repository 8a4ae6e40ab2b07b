#include "cli/npy/array.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "cli/input.hpp"
#include "platform/atomic_file.hpp"
#include "platform/host.hpp"

namespace tandem::npy {
namespace {

using cli::refuse;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint64_t max_header_bytes = 4 << 20;

void read_exactly(std::istream& file, std::span<char> bytes) {
  if (!file.read(bytes.data(), std::ssize(bytes))) {
    refuse("it is truncated. Copy or save it again.");
  }
}

std::string read_text(std::istream& file, std::size_t count) {
  std::string text(count, '\0');
  read_exactly(file, text);
  return text;
}

const Literal& entry(const Literal& dictionary, std::string_view key) {
  const auto& items = dictionary.as(Literal::Kind::dictionary).items;
  for (std::size_t i = 0; i < items.size() && items.size() == 6; i += 2) {
    if (items[i].text == key) return items[i + 1];
  }
  refuse_header(dictionary.source);
}

/// From the file's byte order to this machine's, or back.
void swap_bytes(Array& array) {
  std::vector<Member> swapped = array.dtype.members;
  std::erase_if(swapped, [](const Member& member) { return !member.swapped; });
  for (std::size_t item = 0; !swapped.empty() && item < array.data.size();
       item += array.dtype.size) {
    for (const Member& member : swapped) {
      const std::size_t size = size_of(member.scalar);
      char* number = &array.data[item + member.offset];
      for (std::size_t k = 0; k < member.count; ++k, number += size) {
        std::reverse(number, number + size);
      }
    }
  }
}

std::vector<char> from_fortran_order(const Array& array) {
  const auto& shape = array.shape;
  const std::size_t size = array.dtype.size;
  std::vector<std::size_t> strides{size};
  for (const std::uint64_t extent : shape) strides.push_back(strides.back() * extent);

  std::vector<char> result(array.data.size());
  std::vector<std::uint64_t> index(shape.size());
  for (std::size_t to = 0, from = 0; to < result.size(); to += size) {
    std::memcpy(&result[to], &array.data[from], size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
      from -= strides[axis + 1];
    }
  }
  return result;
}

std::string header_of(const Array& array) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                 array.dtype.literal, shape_text(array.shape));
  constexpr std::size_t alignment = 64;
  const bool ascii = std::ranges::none_of(text, [](unsigned char c) { return c > 127; });
  char version = text.size() + alignment > 0xFFFF ? 2 : 1;
  if (array.utf8_names && !ascii) version = 3;

  std::string start = std::string(magic) + version + '\0';
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  text.append(alignment - 1 - (start.size() + length_bytes + text.size()) % alignment, ' ');
  text += '\n';
  for (std::size_t k = 0; k < length_bytes; ++k) start += static_cast<char>(text.size() >> 8 * k);
  return start + text;
}

}  // namespace

Array read(std::istream& file, std::uint64_t file_bytes) {
  const std::string start = read_text(file, std::min<std::uint64_t>(file_bytes, magic.size()));
  if (start.starts_with("PK")) refuse("it is an .npz archive. Save one array with numpy.save.");
  if (!magic.starts_with(start)) refuse("it is not a .npy file. Save the array with numpy.save.");
  const std::string version = read_text(file, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    refuse("it has .npy version {}.{}. Save it as version 1.0, 2.0 or 3.0.", version[0] & 0xFF,
           version[1] & 0xFF);
  }

  const std::string length = read_text(file, version[0] == 1 ? 2 : 4);
  std::uint64_t header_bytes = 0;
  for (std::size_t k = length.size(); k-- > 0;)
    header_bytes = header_bytes << 8 | (length[k] & 0xFF);
  const std::uint64_t data_start = start.size() + version.size() + length.size() + header_bytes;
  if (data_start > file_bytes) refuse("it is truncated within its header. Copy or save it again.");
  if (header_bytes > max_header_bytes) {
    refuse("its header has more than {} MiB. Use a simpler dtype.", max_header_bytes >> 20);
  }
  const std::string text = read_text(file, header_bytes);
  const Literal header = parse_literal(text);
  const bool fortran_order = entry(header, "fortran_order").as(Literal::Kind::boolean).number;
  Array array{.dtype = parse_dtype(entry(header, "descr")),
              .shape = parse_shape(entry(header, "shape")),
              .utf8_names = version[0] == 3};

  const std::uint64_t needed = cli::saturated_product(item_count(array.shape), array.dtype.size);
  if (const std::uint64_t held = file_bytes - data_start; held != needed) {
    refuse(
        "it is {}: shape {} of {} does not take {} bytes. Copy or save it again, one array to a "
        "file.",
        held < needed ? "truncated" : "too long", shape_text(array.shape), array.dtype.name, held);
  }
  array.data = allocate(needed);
  read_exactly(file, array.data);
  swap_bytes(array);
  if (fortran_order) array.data = from_fortran_order(array);
  return array;
}

std::vector<char> allocate(std::uint64_t bytes) {
  static const std::uint64_t most = platform::host_memory_bytes();
  if (bytes > most) {
    refuse("it needs more than this machine's {} MiB of memory. Use a smaller array.", most >> 20);
  }
  return std::vector<char>(bytes);
}

void save(Array array, const std::filesystem::path& path) {
  swap_bytes(array);
  platform::write_whole_file(path, {header_of(array), {array.data.data(), array.data.size()}});
}

}  // namespace tandem::npy
