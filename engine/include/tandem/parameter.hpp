#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/export.hpp"

namespace tandem {

/// OpenCL C's arithmetic types. `none` stands for anything else: structs, unions, `void`.
enum class Scalar { none, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

[[nodiscard]] constexpr std::size_t size_of(Scalar scalar) {
  constexpr std::size_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
  return sizes[static_cast<int>(scalar)];
}

/// OpenCL C's name for it; "void" for `none`.
[[nodiscard]] constexpr std::string_view to_string(Scalar scalar) {
  constexpr std::string_view names[] = {"void", "char", "uchar", "short", "ushort", "int",
                                        "uint", "long", "ulong", "half",  "float",  "double"};
  return names[static_cast<int>(scalar)];
}

[[nodiscard]] constexpr bool is_floating(Scalar scalar) { return scalar >= Scalar::f16; }

/// A run of like scalars within a struct. Nested structs, arrays and vectors are flattened.
struct Field {
  std::string name;  ///< With its path: "position.x".
  std::size_t offset = 0;
  Scalar scalar = Scalar::none;
  std::size_t count = 1;
};

/// The type of a value, or of what a pointer points to, with typedefs resolved.
struct Type {
  std::string name;  ///< As the kernel spells it.
  Scalar scalar = Scalar::none;
  unsigned lanes = 1;    ///< 3 for a `float3`, whose size is still 16.
  std::size_t size = 0;  ///< Zero where unknown, as for `void`.
  std::size_t alignment = 1;
  std::vector<Field> fields;  ///< Structs only.
};

/// A launch knows only the size of the host's struct; this is for callers that know its fields.
/// Throws ArgumentError if one lies where `type` has another scalar, or has the name, in any letter
/// case, of a field that lies elsewhere.
TANDEM_API void check_fields(std::span<const Field> given, const Type& type);

/// One parameter of a kernel.
struct Parameter {
  enum class Kind {
    value,
    global,
    constant,
    local,
    image2d,
    image3d,
    sampler,
    unsupported,
    other_image
  };

  std::string name;
  Kind kind = Kind::value;
  Type type;
  bool read_only = false;  ///< The kernel cannot write through it.
  /// For an image, what the kernel reads or writes its pixels as: `f32`, `i32` or `u32`. It is
  /// `none` if no such call was found, or if the calls differ.
  Scalar pixel_scalar = Scalar::none;
};

}  // namespace tandem
