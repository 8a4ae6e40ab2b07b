// Structs, unions and enums, and the attributes that change their layout.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// The type in which Clang stores an enum whose values span this range.
Scalar enum_scalar(std::int64_t lowest, std::int64_t highest, bool packed) {
  const auto fits = [&](int bits) {
    const std::int64_t half = std::int64_t{1} << (bits - 1);
    return lowest < 0 ? lowest >= -half && highest < half : highest < 2 * half;
  };
  if (packed && fits(8)) return lowest < 0 ? Scalar::i8 : Scalar::u8;
  if (packed && fits(16)) return lowest < 0 ? Scalar::i16 : Scalar::u16;
  return fits(32) ? Scalar::i32 : Scalar::i64;
}

}  // namespace

std::size_t Parser::constant_size() {
  const Constant value = constant_expression();
  if (!value || value->bits == 0 || value->bits > (1U << 28)) refuse();
  return static_cast<std::size_t>(value->bits);
}

/// Takes one `__attribute__((...))`, if there is one.
bool Parser::attributes(Attributes& result) {
  if (!accept("__attribute__"_w) && !accept("__attribute"_w)) return false;
  expect("("_w);
  expect("("_w);
  while (!accept(")"_w)) {
    if (accept(","_w)) continue;
    std::string_view name = words_[expect_name()];
    if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
      name = name.substr(2, name.size() - 4);
    }
    for (const char* const unknown : {"address_space", "alias", "cleanup", "mode", "vector_size"}) {
      if (name == unknown) throw Unreadable(fmt::format("it uses the attribute {}", name));
    }
    if (name.starts_with("opencl_") && name != "opencl_unroll_hint") refuse();  // Address spaces.
    result.packed |= name == "packed";
    result.overloadable |= name == "overloadable";
    if (name == "aligned" && peek() != "("_w) result.alignment = 16;
    if (peek() != "("_w) continue;
    if (name != "aligned" && name != "ext_vector_type" && name != "reqd_work_group_size") {
      skip_brackets();
      continue;
    }
    ++at_;
    const std::size_t first = constant_size();
    if (name == "aligned") {
      result.alignment = std::max(result.alignment, first);
    } else if (name == "ext_vector_type") {
      result.lanes = static_cast<unsigned>(first);
    } else {
      result.required_group = {first, 0, 0};
      for (const std::size_t d : {1, 2}) {
        expect(","_w);
        (*result.required_group)[d] = constant_size();
      }
    }
    expect(")"_w);
  }
  expect(")"_w);
  return true;
}

/// The limit that `#pragma pack` puts on alignment at the current token, or zero.
std::size_t Parser::pragma_pack() const {
  const auto after = std::upper_bound(packs_.begin(), packs_.end(), std::pair{at_, SIZE_MAX});
  return after == packs_.begin() ? 0 : std::prev(after)->second;
}

void Parser::read_pack_pragmas() {
  std::vector<std::size_t> stack{0};
  for (const auto& [position, line] : text_.directives) {
    const std::string_view text = words_[line];
    if (!text.starts_with("#pragma pack ")) continue;
    const auto digit = text.find_first_of("0123456789");
    if (text.find("( push") != std::string_view::npos) {
      stack.push_back(stack.back());
    } else if (text.find("( pop") != std::string_view::npos && stack.size() > 1) {
      stack.pop_back();
    } else {
      stack.back() = 0;
    }
    if (digit != std::string_view::npos) {
      const Constant limit = literal_value(text.substr(digit, text.find(' ', digit) - digit));
      if (limit && limit->bits <= 16) stack.back() = static_cast<std::size_t>(limit->bits);
    }
    if (!packs_.empty() && packs_.back().first == position) packs_.pop_back();
    packs_.emplace_back(position, stack.back());
  }
}

Qualified Parser::record() {
  const Word keyword = tokens_[at_++].word;
  Attributes stated;
  while (attributes(stated)) continue;
  const Word tag = at_name() ? expect_name() : 0;
  const bool defines = peek() == "{"_w;
  if (tag == 0 && !defines) refuse();

  Shape* shape = names_[tag].tag;
  if (shape == nullptr || (defines && shape->is_complete)) {
    shape = &unit_.shapes.emplace_back(
        Shape{.kind = Shape::Kind::record, .is_union = keyword == "union"_w});
    if (tag != 0) redeclare(tag).tag = shape;
  }
  if (defines) {
    const std::size_t max_alignment = pragma_pack();
    const std::vector<MemberDeclaration> declared = members();
    while (attributes(stated)) continue;
    if (shape->is_complete) refuse();  // It was defined again inside itself.
    lay_out(*shape, declared, {stated.alignment, stated.packed, max_alignment});
  }
  return {shape, tag == 0 ? keyword
                          : words_.intern_copy(fmt::format("{} {}", words_[keyword], words_[tag]))};
}

std::vector<MemberDeclaration> Parser::members() {
  std::vector<MemberDeclaration> result;
  expect("{"_w);
  while (!accept("}"_w)) {
    if (accept(";"_w)) continue;
    const Specifiers common = specifiers();
    do {
      const Declarator each = declarator(common);
      if (each.function) refuse();
      const bool is_anonymous =
          common.type.spelling == "struct"_w || common.type.spelling == "union"_w;
      if (each.name == 0 && !is_anonymous) continue;
      result.push_back({{each.name, each.type}, each.attributes.alignment, each.attributes.packed});
    } while (accept(","_w));
    if (peek() != "}"_w) expect(";"_w);
  }
  return result;
}

Qualified Parser::enumeration() {
  ++at_;
  Attributes stated;
  while (attributes(stated)) continue;
  const Word tag = at_name() ? expect_name() : 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  if (accept("{"_w)) {
    for (Constant next = Integer{}; !accept("}"_w); next = fold_binary("+"_w, next, Integer{1})) {
      const Word enumerator = expect_name();
      if (accept("="_w)) next = constant_expression();
      lowest = std::min(lowest, static_cast<std::int64_t>(next.value_or(Integer{}).bits));
      highest = std::max(highest, static_cast<std::int64_t>(next.value_or(Integer{}).bits));
      // One that is beyond an `int` has a type of the compiler's choosing.
      const bool is_int = next && narrowed(*next, 4, false).bits == next->bits &&
                          (!next->is_unsigned || next->bits <= INT32_MAX);
      redeclare(enumerator).binding = {
          .kind = is_int ? Binding::Kind::enumerator : Binding::Kind::unknown_constant,
          .value = next ? next->bits : 0};
      if (peek() != "}"_w) expect(","_w);
    }
    while (attributes(stated)) continue;
  }
  Shape shape = number_shape(enum_scalar(lowest, highest, stated.packed));
  shape.is_enum = true;
  Qualified type = make(std::move(shape));
  type.spelling = tag == 0 ? "enum"_w : words_.intern_copy(fmt::format("enum {}", words_[tag]));
  return type;
}

}  // namespace tandem::analysis
