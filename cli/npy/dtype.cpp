#include "cli/npy/dtype.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>

#include "cli/input.hpp"

namespace tandem::npy {
namespace {

constexpr std::uint64_t max_item_bytes = 16 << 20;
constexpr std::uint64_t max_members = 1 << 16;
constexpr std::size_t max_name_bytes = 200;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Spelling {
  std::string_view code;
  std::string_view name;
  Scalar scalar;
  std::size_t count = 1;
};
constexpr Spelling spellings[] = {
    {"i1", "int8", Scalar::i8},          {"u1", "uint8", Scalar::u8},
    {"i2", "int16", Scalar::i16},        {"u2", "uint16", Scalar::u16},
    {"i4", "int32", Scalar::i32},        {"u4", "uint32", Scalar::u32},
    {"i8", "int64", Scalar::i64},        {"u8", "uint64", Scalar::u64},
    {"f2", "float16", Scalar::f16},      {"f4", "float32", Scalar::f32},
    {"f8", "float64", Scalar::f64},      {"b1", "bool", Scalar::u8},
    {"c8", "complex64", Scalar::f32, 2}, {"c16", "complex128", Scalar::f64, 2}};

[[noreturn]] void refuse_large_item() {
  cli::refuse("one item of its dtype has more than {} MiB or {} fields. Save plain arrays instead.",
              max_item_bytes >> 20, max_members);
}

Dtype plain_dtype(const Literal& description) {
  std::string_view code = description.as(Literal::Kind::string).text;
  const bool swapped = (code.starts_with('<') || code.starts_with('>')) && code[0] != native_order;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);

  Dtype dtype{std::string(description.source), std::string(code)};
  if (const auto* known = std::ranges::find(spellings, code, &Spelling::code);
      known != std::end(spellings)) {
    dtype.name = known->name;
    dtype.size = size_of(known->scalar) * known->count;
    dtype.members = {{{"", 0, known->scalar, known->count}, swapped, code == "b1"}};
  } else if (code.starts_with('V') || code.starts_with('S')) {
    const char* const last = code.data() + code.size();
    const auto [end, error] = std::from_chars(code.data() + 1, last, dtype.size);
    if (error != std::errc{} || end != last) refuse_header(description.source);
    if (dtype.size > max_item_bytes) refuse_large_item();
    dtype.members = {{{"", 0, Scalar::u8, dtype.size}, false, true}};
  } else {
    cli::refuse(
        "OpenCL has no type for its dtype '{:.30}'. Convert it with astype(): to integers, "
        "or to floats of at most 64 bits.",
        description.text);
  }
  return dtype;
}

void append_field(Dtype& whole, std::string_view name, const Dtype& part, std::uint64_t count) {
  if (cli::saturated_product(part.size, count) > max_item_bytes - whole.size) refuse_large_item();
  const bool is_padding = name.empty() && part.name.starts_with('V');
  if (!is_padding && part.size * count > 0) {
    // An array of numbers is one run; an array of structures repeats their members.
    const std::uint64_t copies = part.structured ? count : 1;
    if (copies * part.members.size() > max_members - whole.members.size()) refuse_large_item();
    for (std::uint64_t k = 0; k < copies && !part.members.empty(); ++k) {
      for (Member member : part.members) {
        member.name = !part.structured ? std::string(name)
                      : count == 1     ? fmt::format("{}.{}", name, member.name)
                                       : fmt::format("{}[{}].{}", name, k, member.name);
        member.name.resize(std::min(member.name.size(), max_name_bytes));
        member.offset += whole.size + k * part.size;
        member.count *= count / copies;
        whole.members.push_back(std::move(member));
      }
    }
  }
  whole.size += part.size * count;
}

std::string scalar_literal(Scalar scalar) {
  const auto* known = std::ranges::find(spellings, scalar, &Spelling::scalar);
  return fmt::format("'{}{}'", size_of(scalar) == 1 ? '|' : native_order, known->code);
}

std::string struct_literal(const Type& type) {
  std::vector<std::string> entries;
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset > end) entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const Field& field : type.fields) {
    if (field.offset < end) continue;  // Of a union, only the first member can be shown.
    pad_to(field.offset);
    entries.push_back(fmt::format("('{}', {}{})", field.name, scalar_literal(field.scalar),
                                  field.count == 1 ? "" : fmt::format(", ({},)", field.count)));
    end = field.offset + field.count * size_of(field.scalar);
  }
  pad_to(type.size);
  return "[" + cli::joined(entries) + "]";
}

}  // namespace

Dtype parse_dtype(const Literal& description) {
  using Kind = Literal::Kind;
  if (description.kind != Kind::list) return plain_dtype(description);

  Dtype dtype{.literal = std::string(description.source), .structured = true};
  dtype.name = dtype.literal.size() > 400 ? dtype.literal.substr(0, 400) + "..." : dtype.literal;
  for (const Literal& field : description.items) {
    // (name, dtype) or (name, dtype, shape), where the name may be (title, name).
    const auto& entry = field.as(Kind::tuple).items;
    if (entry.size() != 2 && entry.size() != 3) refuse_header(field.source);
    const Literal& name = entry[0].items.size() == 2 ? entry[0].items[1] : entry[0];
    append_field(dtype, name.as(Kind::string).text, parse_dtype(entry[1]),
                 entry.size() == 3 ? item_count(parse_shape(entry[2])) : 1);
  }
  return dtype;
}

Dtype dtype_for(const Type& type) {
  const std::string literal = type.scalar != Scalar::none ? scalar_literal(type.scalar)
                              : !type.fields.empty()      ? struct_literal(type)
                              : type.size > 1             ? fmt::format("'|V{}'", type.size)
                                                          : scalar_literal(Scalar::u8);
  return parse_dtype(parse_literal(literal));
}

std::vector<std::uint64_t> parse_shape(const Literal& tuple) {
  if (tuple.as(Literal::Kind::tuple).items.size() > 64) refuse_header(tuple.source);
  std::vector<std::uint64_t> shape;
  shape.reserve(tuple.items.size());
  for (const Literal& extent : tuple.items)
    shape.push_back(extent.as(Literal::Kind::number).number);
  return shape;
}

std::string shape_text(std::span<const std::uint64_t> shape) {
  std::vector<std::string> extents;
  for (const std::uint64_t extent : shape) extents.push_back(std::to_string(extent));
  return fmt::format("({}{})", cli::joined(extents), shape.size() == 1 ? "," : "");
}

std::uint64_t item_count(std::span<const std::uint64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, cli::saturated_product);
}

}  // namespace tandem::npy
