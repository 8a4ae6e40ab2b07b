#include "launch/check_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <string>

#include "tandem/error.hpp"

namespace tandem::runtime {
namespace {

std::string spell_type(HostType type) {
  if (type.scalar == Scalar::none) return fmt::format("a struct of {} bytes", type.size);
  const std::string name(to_string(type.scalar));
  const std::size_t count = type.size / size_of(type.scalar);
  return count == 1 ? name : fmt::format("{} x {}", count, name);
}

[[noreturn]] void refuse_type(const Parameter& parameter, HostType given) {
  throw ArgumentError(fmt::format(
      "the kernel takes {} ({} byte{}), but was given {}. Convert it, or change the kernel.",
      parameter.type.name, parameter.type.size, parameter.type.size == 1 ? "" : "s",
      spell_type(given)));
}

/// Signedness may differ, and a half, which C++ lacks, may travel as a 16-bit integer.
bool alike(Scalar host, Scalar kernel) {
  return host == Scalar::none || kernel == Scalar::none ||
         (size_of(host) == size_of(kernel) &&
          (is_floating(host) == is_floating(kernel) || kernel == Scalar::f16));
}

/// A 32-bit integer holds a pixel of four 8-bit channels.
bool is_packed_pixel(HostType host, const Type& kernel) {
  return (host.scalar == Scalar::i32 || host.scalar == Scalar::u32) &&
         size_of(kernel.scalar) == 1 && kernel.lanes == 4;
}

/// Numbers pass for a struct only if it is made of their like. Bytes pass for any, and a union's
/// field is listed as bytes.
bool alike(HostType host, const Type& kernel) {
  if (is_packed_pixel(host, kernel)) return true;
  return alike(host.scalar, kernel.scalar) &&
         (size_of(host.scalar) <= 1 || std::ranges::all_of(kernel.fields, [&](const Field& field) {
            return field.scalar == Scalar::u8 || alike(host.scalar, field.scalar);
          }));
}

void check_value(const Parameter& parameter, const Value& value) {
  const Scalar host = value.type.scalar;
  const Scalar kernel = parameter.type.scalar;
  if (!alike(value.type, parameter.type) ||
      (parameter.type.size != 0 && parameter.type.size != value.bytes.size())) {
    refuse_type(parameter, value.type);
  }
  const bool signedness_differs =
      host != kernel && host != Scalar::none && kernel != Scalar::none && !is_floating(kernel);
  if (signedness_differs && size_of(host) > 1 && size_of(host) == size_of(kernel) &&
      value.bytes.size() == size_of(host)) {
    const char top =
        std::endian::native == std::endian::little ? value.bytes.back() : value.bytes[0];
    if ((top & 0x80) != 0) {
      throw ArgumentError(fmt::format(
          "this {} value does not fit the kernel's {}. Cast it, if its bits are what is meant.",
          spell_type(value.type), parameter.type.name));
    }
  }
}

void check_elements(const Parameter& parameter, HostType host, std::size_t bytes, bool may_retype) {
  const Type& kernel = parameter.type;
  if (kernel.size == 0) return;
  const bool swapped_as_integers =
      may_retype && is_floating(host.scalar) && size_of(host.scalar) == size_of(kernel.scalar);
  const bool both_structs = host.scalar == Scalar::none && kernel.scalar == Scalar::none;
  const bool tiles = both_structs ? host.size == kernel.size || host.size == 1
                                  : host.size % kernel.size == 0 || kernel.size % host.size == 0;
  if (!(alike(host, kernel) || swapped_as_integers) || !tiles) {
    refuse_type(parameter, host);
  }
  if (bytes % kernel.size != 0) {
    throw ArgumentError(fmt::format(
        "its {} bytes are not a whole number of {}, which takes {} bytes. Resize the array.", bytes,
        kernel.name, kernel.size));
  }
}

[[noreturn]] void refuse_kind(Parameter::Kind kind) {
  using Kind = Parameter::Kind;
  throw ArgumentError(
      kind == Kind::value      ? "the kernel takes a value here. Pass a plain number or struct."
      : kind == Kind::global   ? "the kernel takes an array here. Pass in(a), out(a) or inout(a)."
      : kind == Kind::constant ? "the kernel takes a __constant array here. Pass in(a)."
      : kind == Kind::local    ? "the kernel takes __local memory here. Pass local<T>(count)."
      : kind == Kind::sampler  ? "the kernel takes a sampler here. Pass a tandem::Sampler."
      : kind == Kind::unsupported
          ? "Tandem cannot pass this type. Use an array or an image."
          : "the kernel takes an image here. Pass in(a).image(shape) or out(a).image(shape).");
}

std::string spell_field(const Field& field) {
  return fmt::format("{}{}{} at byte {}", to_string(field.scalar), field.name.empty() ? "" : " ",
                     field.name, field.offset);
}

/// The kernel's field that the host's contradicts, if there is one.
const Field* contradicted(const Field& host, std::span<const Field> fields) {
  const auto end_of = [](const Field& field) {
    return field.offset + field.count * size_of(field.scalar);
  };
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  const Field* namesake = nullptr;
  bool in_place = false;
  for (const Field& kernel : fields) {
    const bool overlaps = kernel.offset < end_of(host) && host.offset < end_of(kernel);
    const bool may_be_union = kernel.scalar == Scalar::u8 && kernel.count > 1;
    if (overlaps && !may_be_union &&
        (host.scalar != kernel.scalar || (host.offset - kernel.offset) % size_of(host.scalar) != 0))
      return &kernel;
    if (host.name.empty() || !std::ranges::equal(host.name, kernel.name, {}, lower, lower))
      continue;
    namesake = &kernel;
    in_place |= host.offset == kernel.offset;
  }
  return in_place ? nullptr : namesake;
}

}  // namespace

void check_kind_and_type(const Parameter& parameter, const analysis::Usage& usage,
                         const Argument& argument) {
  using Kind = Parameter::Kind;
  const Kind kind = parameter.kind;
  const bool pointer = kind == Kind::global || kind == Kind::constant;
  if (const auto* memory = std::get_if<Memory>(&argument)) {
    const bool image = kind == Kind::image2d || kind == Kind::image3d || kind == Kind::other_image;
    if ((memory->shape ? !image : !pointer) ||
        (kind == Kind::constant && memory->direction == Direction::out)) {
      refuse_kind(kind);
    }
    if (!memory->data && !memory->array && !memory->remote && memory->bytes != 0) {
      throw ArgumentError("the array's address is null. Pass nullptr for a null buffer.");
    }
    if (pointer) {
      check_elements(parameter, memory->type, memory->whole_bytes(),
                     memory->reach.kind == Reach::Kind::reduced && !usage.keeps_type);
    }
  } else if (const auto* value = std::get_if<Value>(&argument)) {
    if (kind != Kind::value) refuse_kind(kind);
    check_value(parameter, *value);
  } else if (const auto* local = std::get_if<Local>(&argument)) {
    if (kind != Kind::local) refuse_kind(kind);
    if (local->count == 0) throw ArgumentError("local memory cannot be empty. Ask for at least 1.");
    check_elements(parameter, local->type, /*bytes=*/0, /*may_retype=*/false);
  } else if (const auto* sampler = std::get_if<Sampler>(&argument)) {
    if (kind != Kind::sampler) refuse_kind(kind);
    if (sampler->edge >= Sampler::Edge::repeat && !sampler->normalized_coordinates) {
      throw ArgumentError("a repeating sampler needs normalized_coordinates. Set that too.");
    }
  } else if (!pointer) {
    refuse_kind(kind);
  }
}

}  // namespace tandem::runtime

void tandem::check_fields(std::span<const Field> given, const Type& type) {
  for (const Field& host : given) {
    if (host.scalar == Scalar::none) continue;
    // A struct of like numbers passes for those numbers, or for vectors of them.
    const Field numbers{.scalar = type.scalar, .count = host.offset + 1};
    const Field* const kernel = runtime::contradicted(
        host, type.scalar == Scalar::none ? std::span(type.fields) : std::span(&numbers, 1));
    if (!kernel) continue;
    throw ArgumentError(
        fmt::format("the kernel's {} has {}, but was given a struct with {}. Give it the same "
                    "fields, in the same order and with the same padding.",
                    type.name, runtime::spell_field(*kernel), runtime::spell_field(host)));
  }
}
