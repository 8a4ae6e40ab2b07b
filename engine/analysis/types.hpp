#pragma once
#include <optional>

#include "analysis/token.hpp"
#include "tandem/parameter.hpp"

namespace tandem::analysis {

/// An address space. `unstated` is private or generic, which need not be told apart.
enum class Space : std::uint8_t { unstated, global, constant, local };

struct Shape;

/// A type with its qualifiers. An array's qualifiers are its elements'.
struct Qualified {
  const Shape* shape = nullptr;
  Word spelling = 0;  ///< Its name in the source, if it has one.
  Space space = Space::unstated;
  bool is_const = false;
  bool is_volatile = false;
  bool is_writable_image = false;

  const Shape* operator->() const { return shape; }
  /// `part`, a member or element, with this type's qualifiers added.
  [[nodiscard]] Qualified qualify(Qualified part) const;
};

struct Member {
  Word name = 0;  ///< Zero for an anonymous struct or union.
  Qualified type;
  std::size_t offset = 0;
};

/// A type without qualifiers.
struct Shape {
  enum class Kind {
    nothing,
    number,
    pointer,
    array,
    record,
    image2d,
    image3d,
    other_image,
    sampler,
    opaque
  };

  Kind kind = Kind::opaque;
  Scalar scalar = Scalar::none;
  unsigned lanes = 1;
  std::size_t size = 0;  ///< Zero if unknown.
  std::size_t alignment = 1;
  Qualified target;  ///< Of a pointer or array.
  std::vector<Member> members;
  bool has_standard_size = false;  ///< The same on every device, unlike a struct or `size_t`.
  bool is_bool = false;
  bool is_enum = false;
  bool is_union = false;
  bool is_complete = false;    ///< Records only.
  bool holds_pointer = false;  ///< It is a pointer, or has one among its parts.
  int depth = 0;               ///< How deep its parts nest.

  [[nodiscard]] bool is_pointer() const { return kind == Kind::pointer; }
  [[nodiscard]] bool is_array() const { return kind == Kind::array; }
};

/// The shape of one of OpenCL C's own type names, such as `float4`, `size_t` or `image2d_t`.
[[nodiscard]] std::optional<Shape> builtin_shape(std::string_view name);

[[nodiscard]] Shape number_shape(Scalar scalar, unsigned lanes = 1);
[[nodiscard]] Shape pointer_shape(Qualified target);
/// A `count` of zero stands for an unknown one.
[[nodiscard]] Shape array_shape(Qualified element, std::uint64_t count);

/// A member as declared, before its offset is known.
struct MemberDeclaration {
  Member member;
  std::size_t stated_alignment = 1;
  bool packed = false;
};

/// What attributes and `#pragma pack` say about a whole struct or union.
struct Packing {
  std::size_t stated_alignment = 1;
  bool packed = false;
  std::size_t max_alignment = 0;  ///< Of a member; zero for no limit.
};

/// Completes a struct or union. Its size stays unknown if that of any member is.
void lay_out(Shape& record, const std::vector<MemberDeclaration>& members, const Packing& packing);

/// `record.name`, which may lie in an anonymous member.
[[nodiscard]] std::optional<Member> find_member(Qualified record, Word name, bool& through_union);

/// The type as the public API describes it.
[[nodiscard]] Type describe(Qualified type, const Words& words);

}  // namespace tandem::analysis
