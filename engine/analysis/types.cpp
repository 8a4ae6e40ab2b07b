#include "analysis/types.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/analysis.hpp"

namespace tandem::analysis {
namespace {

constexpr std::size_t max_type_bytes = 1U << 30;

struct NamedScalar {
  std::string_view name;
  Scalar scalar;
};

constexpr Scalar vector_elements[] = {Scalar::i8,  Scalar::u8,  Scalar::i16, Scalar::u16,
                                      Scalar::i32, Scalar::u32, Scalar::i64, Scalar::u64,
                                      Scalar::f16, Scalar::f32, Scalar::f64};

// Pointer-sized types are taken to have 64 bits. The rewritten source checks the sizes that matter.
constexpr NamedScalar other_scalars[] = {
    {"bool", Scalar::u8},          {"_Bool", Scalar::u8},
    {"size_t", Scalar::u64},       {"ptrdiff_t", Scalar::i64},
    {"intptr_t", Scalar::i64},     {"uintptr_t", Scalar::u64},
    {"atomic_flag", Scalar::i32},  {"cl_mem_fence_flags", Scalar::u32},
    {"memory_order", Scalar::i32}, {"memory_scope", Scalar::i32}};

std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

void hold(Shape& whole, const Shape& part) {
  whole.holds_pointer |= part.holds_pointer;
  whole.depth = std::max(whole.depth, part.depth + 1);
  if (whole.depth > 256) throw OverLimit("a type nests more than 256 levels deep");
}

/// What is left of a type once all its array dimensions are gone.
const Shape& innermost(const Shape& shape) {
  return shape.is_array() ? innermost(*shape.target.shape) : shape;
}

/// Returns false once there are too many fields to be worth listing.
bool flatten(const Shape& shape, const std::string& path, std::size_t offset, const Words& words,
             std::vector<Field>& fields) {
  const Shape& element = innermost(shape);
  if (element.kind != Shape::Kind::record || element.is_union) {
    const Scalar scalar = element.scalar == Scalar::none ? Scalar::u8 : element.scalar;
    fields.push_back({path, offset, scalar,
                      shape.is_array() || element.scalar == Scalar::none
                          ? shape.size / size_of(scalar)
                          : shape.lanes});
    return fields.size() <= 4096 && path.size() <= 4096;
  }
  for (std::size_t i = 0; shape.is_array() && i < shape.size / shape.target->size; ++i) {
    const std::size_t at = offset + i * shape.target->size;
    if (!flatten(*shape.target.shape, fmt::format("{}[{}]", path, i), at, words, fields))
      return false;
  }
  for (const Member& member : shape.members) {
    const char* const dot = path.empty() || member.name == 0 ? "" : ".";
    const std::string name = fmt::format("{}{}{}", path, dot, words[member.name]);
    if (!flatten(*member.type.shape, name, offset + member.offset, words, fields)) return false;
  }
  return true;
}

}  // namespace

Qualified Qualified::qualify(Qualified part) const {
  if (space != Space::unstated) part.space = space;
  part.is_const |= is_const;
  part.is_volatile |= is_volatile;
  part.is_writable_image |= is_writable_image;
  return part;
}

Shape number_shape(Scalar scalar, unsigned lanes) {
  const std::size_t size = size_of(scalar) * (lanes == 3 ? 4 : lanes);
  return {.kind = Shape::Kind::number,
          .scalar = scalar,
          .lanes = lanes,
          .size = size,
          .alignment = size};
}

Shape pointer_shape(Qualified target) {
  return {.kind = Shape::Kind::pointer,
          .size = 8,
          .alignment = 8,
          .target = target,
          .holds_pointer = true};
}

Shape array_shape(Qualified element, std::uint64_t count) {
  const bool fits = element->size != 0 && count <= max_type_bytes / element->size;
  Shape array{.kind = Shape::Kind::array,
              .size = fits ? static_cast<std::size_t>(count) * element->size : 0,
              .alignment = element->alignment,
              .target = element};
  hold(array, *element.shape);
  return array;
}

std::optional<Shape> builtin_shape(std::string_view name) {
  if (name == "void") return Shape{.kind = Shape::Kind::nothing};
  if (name == "image2d_t") return Shape{.kind = Shape::Kind::image2d};
  if (name == "image3d_t") return Shape{.kind = Shape::Kind::image3d};
  if (name == "sampler_t") return Shape{.kind = Shape::Kind::sampler};
  if (name.ends_with("_t") && (name.starts_with("image1d") || name.starts_with("image2d")))
    return Shape{.kind = Shape::Kind::other_image};
  for (const std::string_view opaque :
       {"event_t", "clk_event_t", "queue_t", "ndrange_t", "reserve_id_t"}) {
    if (name == opaque) return Shape{};
  }
  if (name.starts_with("atomic_") && name != "atomic_flag") name.remove_prefix(7);
  for (const auto& [spelling, scalar] : other_scalars) {
    if (name != spelling) continue;
    Shape shape = number_shape(scalar);
    shape.is_bool = scalar == Scalar::u8;
    return shape;
  }
  for (const Scalar scalar : vector_elements) {
    const std::string_view spelling = to_string(scalar);
    if (!name.starts_with(spelling)) continue;
    for (const unsigned lanes : {1U, 2U, 3U, 4U, 8U, 16U}) {
      if (name.substr(spelling.size()) != (lanes == 1 ? "" : std::to_string(lanes))) continue;
      Shape shape = number_shape(scalar, lanes);
      shape.has_standard_size = true;
      return shape;
    }
  }
  return {};
}

void lay_out(Shape& record, const std::vector<MemberDeclaration>& members, const Packing& packing) {
  bool known = true;
  std::size_t end = 0;
  record.alignment = packing.stated_alignment;
  for (const auto& [member, stated_alignment, packed] : members) {
    const Shape& part = *member.type.shape;
    if (&part == &record || (part.kind == Shape::Kind::record && !part.is_complete)) {
      throw Unreadable("a struct has a member of incomplete type");
    }
    std::size_t alignment =
        std::max(packed || packing.packed ? 1 : part.alignment, stated_alignment);
    if (packing.max_alignment != 0) alignment = std::min(alignment, packing.max_alignment);
    const std::size_t offset = record.is_union ? 0 : round_up(end, alignment);
    end = std::max(end, offset + part.size);
    known &= part.size != 0 && end <= max_type_bytes;
    record.alignment = std::max(record.alignment, alignment);
    record.members.push_back({member.name, member.type, offset});
    hold(record, part);
  }
  record.size = known ? round_up(end, record.alignment) : 0;
  record.is_complete = true;
}

std::optional<Member> find_member(Qualified record, Word name, bool& through_union) {
  for (const Member& member : record->members) {
    std::optional<Member> found;
    if (member.name == name) found = {name, member.type};
    if (member.name == 0) found = find_member(member.type, name, through_union);
    if (!found) continue;
    through_union |= record->is_union && record->holds_pointer;
    return Member{name, record.qualify(found->type), member.offset + found->offset};
  }
  return {};
}

Type describe(Qualified type, const Words& words) {
  const Shape& element = innermost(*type.shape);
  Type result{std::string(words[type.spelling]), element.scalar, element.lanes, type->size,
              type->alignment};
  const bool has_fields =
      element.kind == Shape::Kind::record && !element.is_union && type->size != 0;
  if (has_fields && !flatten(*type.shape, "", 0, words, result.fields)) result.fields.clear();
  return result;
}

Type builtin_type(std::string_view name) {
  std::string plain(name);
  if (name == "unsigned" || name == "signed") plain += " int";
  if (plain.ends_with("short int") || plain.ends_with("long int")) plain.resize(plain.size() - 4);
  if (plain.starts_with("unsigned ")) plain.replace(0, 9, "u");
  if (plain.starts_with("signed ")) plain.erase(0, 7);
  const Shape shape = builtin_shape(plain).value_or(Shape{});
  return {std::string(name), shape.scalar, shape.lanes, shape.size, shape.alignment};
}

}  // namespace tandem::analysis
