#include "launch/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "launch/check.hpp"
#include "launch/footprint.hpp"
#include "launch/image.hpp"
#include "launch/infer.hpp"

namespace tandem::runtime {
namespace {

bool made_of_words(const Type& type) {
  if (type.scalar != Scalar::none) return size_of(type.scalar) >= 4 && type.lanes != 3;
  std::size_t covered = 0;
  for (const Field& field : type.fields) {
    if (size_of(field.scalar) < 4 || field.offset != covered) return false;
    covered += field.count * size_of(field.scalar);
  }
  return covered != 0 && covered == type.size;
}

Binding::Role role_of(const Parameter& parameter, analysis::Usage usage, const Memory& memory) {
  using Role = Binding::Role;
  if (memory.reach.kind == Reach::Kind::reduced) return Role::reduced;
  if (memory.reach.kind == Reach::Kind::appended) return Role::appended;
  if (parameter.read_only) return Role::input;
  if (memory.direction == Direction::in) return Role::scratch;
  // An `out` that the source reads is an `inout`, whatever the caller has said.
  const bool replaced = (usage.never_read || memory.shape) && !usage.synchronises;
  return memory.direction == Direction::out && replaced ? Role::output : Role::update;
}

Binding bind_one(const Signature& signature, std::size_t index, const Memory& memory) {
  const Parameter& parameter = signature.facts.parameters[index];
  const analysis::Usage usage = signature.facts.usage[index];
  const Binding::Role role = role_of(parameter, usage, memory);
  const bool constant = parameter.kind == Parameter::Kind::constant;
  return {.host = memory::first_byte(memory),
          .bytes = memory.bytes,
          .array = {memory.array.get(), memory::first_byte(memory)},
          .uses = {{index, &memory, 0, element_bytes(parameter, memory)}},
          // A type that the analysis could not see may be the widest there is.
          .alignment = memory.shape               ? element_bytes(parameter, memory)
                       : parameter.type.size != 0 ? parameter.type.alignment
                                                  : 128,
          .store_unit = usage.store_unit,
          .role = role,
          .scalar = reduced_scalar(parameter, memory),
          .sliced = is_spatial(memory.reach) && !constant && signature.rewritten,
          .constant = constant,
          .always_copied = role == Binding::Role::scratch || (memory.shape && !memory.array) ||
                           host_pixels(memory),
          .markable = role == Binding::Role::output && usage.only_stored && !memory.shape &&
                      made_of_words(parameter.type)};
}

bool same_footprints(const Binding::Use& a, const Binding::Use& b) {
  const Reach& x = a.memory->reach;
  const Reach& y = b.memory->reach;
  // Whether these keep pieces apart together is known once the cut is.
  if (inferred_touches(x) && inferred_touches(y))
    return a.zero() == b.zero() && a.element_bytes == b.element_bytes;
  return a.zero() == b.zero() && a.element_bytes == b.element_bytes && x.kind == y.kind &&
         x.kind != Reach::Kind::custom && x.step == y.step && x.halo == y.halo &&
         x.wraps == y.wraps && x.planes == y.planes && x.plane_stride == y.plane_stride;
}

const void* start_of(const Binding& binding) {
  return binding.host ? binding.host : binding.memory().identity();
}

/// `later` starts no earlier than `first`. A remote array has no address, and overlaps only itself.
bool starts_within(const Binding& later, const Binding& first) {
  if (!first.host || !later.host) return start_of(first) == start_of(later);
  return std::less<>()(later.host, first.host + first.bytes);
}

/// `other` starts within `first`.
void absorb(Binding& first, const Binding& other, const Signature& signature, bool lenient) {
  using Role = Binding::Role;
  Binding::Use use = other.uses.front();
  use.base = static_cast<std::uint64_t>(other.host - first.host);
  const bool writes = first.written() || other.written();
  // OpenCL leaves it undefined to read and write one image, but drivers let a kernel do so.
  const bool one_image = lenient && use.base == 0 && first.memory().shape == other.memory().shape;
  if ((writes && (first.is_image() || other.is_image()) && !one_image) ||
      (use.base != 0 && !signature.rewritten && !lenient)) {
    const auto& parameters = signature.facts.parameters;
    throw ArgumentError(fmt::format(
        "{} and {} overlap, which {}. Pass a copy for one of them.",
        name_argument(parameters, first.uses.front().index), name_argument(parameters, use.index),
        signature.rewritten ? "an image cannot if either is written"
                            : "needs a source that Tandem can analyse"));
  }
  first.role = writes ? Role::update : std::max(first.role, other.role);
  first.sliced =
      first.sliced && other.sliced &&
      (!writes || std::all_of(first.uses.begin(), first.uses.end(), [&](const Binding::Use& known) {
        return same_footprints(known, use);
      }));
  // A view of an Array, beside the Array.
  if (!first.array && other.array) first.array = {&other.array.whole(), first.host};
  first.always_copied = first.role == Role::scratch || (first.always_copied && !writes);
  first.bytes = std::max(first.bytes, use.base + other.bytes);
  first.constant = first.constant || other.constant;
  first.markable = false;
  first.store_unit = std::gcd(std::min(first.store_unit, other.store_unit), use.base);
  first.uses.insert(other.alignment > first.alignment ? first.uses.begin() : first.uses.end(), use);
  first.alignment = std::max(first.alignment, other.alignment);
}

/// Where bytes that are counted as `indexed_bytes` does lie in the array. A row takes the padding
/// after it along, so that ranges stay in one piece.
memory::ByteSet with_padding(memory::ByteSet indexed, const Memory& memory) {
  const std::optional<memory::HostPixels> host = host_pixels(memory);
  if (!host) return indexed;
  const auto place = [&](std::uint64_t byte) -> std::uint64_t {
    const std::uint64_t pixel = byte / host->pixel_bytes;
    return pixel < host->count ? host->offset_of(pixel) : memory.bytes;
  };
  std::vector<memory::Bytes> ranges;
  indexed.for_each_range([&](memory::Bytes range) {
    ranges.push_back({place(range.begin), place(range.end)});
  });
  return memory::ByteSet(std::move(ranges));
}

}  // namespace

memory::ByteSet Binding::reached(const Use& use, const Shape& shape, const Piece& piece) const {
  if (const InferredTouches* const inferred = inferred_touches(use.memory->reach))
    return inferred->bytes(shape.cut, piece);
  return touched_bytes(use.memory->reach, shape, piece,
                       {indexed_bytes(*use.memory), use.element_bytes, plane_end});
}

memory::ByteSet Binding::footprint(const Shape& shape, const Piece& piece) const {
  if (!sliced) return memory::ByteSet(whole());
  memory::ByteSet all;
  for (const Use& use : uses) {
    all += (with_padding(reached(use, shape, piece), *use.memory) & memory::ByteSet(use.held()))
               .shifted(use.zero());
  }
  return all;
}

std::shared_ptr<const memory::Pinned> Binding::pinned_for(
    const memory::DeviceContext& context) const {
  return array && !host_pixels(memory()) ? array.whole().pinned_for(context) : nullptr;
}

std::vector<Binding> bind_arrays(const Signature& signature, std::span<const Argument> arguments,
                                 bool lenient) {
  std::vector<Binding> bindings;
  bindings.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&arguments[i]);
    if (memory && memory->bytes != 0) bindings.push_back(bind_one(signature, i, *memory));
  }
  const std::less<> before;
  std::sort(bindings.begin(), bindings.end(),
            [&](const Binding& a, const Binding& b) { return before(start_of(a), start_of(b)); });

  for (std::size_t i = 0; i < bindings.size(); ++i) {
    for (std::size_t next = i + 1;
         next < bindings.size() && starts_within(bindings[next], bindings[i]);) {
      Binding& first = bindings[i];
      Binding& other = bindings[next];
      // Inputs that cannot be one buffer travel apart. Buffers in place must not overlap.
      const bool unlike = first.is_image() || other.is_image() ||
                          first.constant != other.constant || !signature.rewritten;
      if (unlike && !first.written() && !other.written()) {
        (first.constant ? first : other).always_copied = true;
        ++next;
        continue;
      }
      absorb(first, other, signature, lenient);
      bindings.erase(bindings.begin() + static_cast<std::ptrdiff_t>(next));
    }
  }
  for (Binding& binding : bindings) {
    // A device keeps one image for each Array.
    const auto is_another_image_of_it = [&](const Binding& other) {
      return &other != &binding && other.is_image() && other.array &&
             &other.array.whole() == &binding.array.whole();
    };
    if (binding.is_image() && binding.array)
      binding.always_copied |= std::ranges::any_of(bindings, is_another_image_of_it);
    const std::int64_t offset = binding.array.offset() + binding.uses.front().base;
    // A part is found in its Array's window by an offset, which has to suit the kernel's type.
    binding.can_stay = binding.array && !binding.always_copied &&
                       (offset == 0 || (signature.rewritten && !binding.constant &&
                                        offset % binding.alignment == 0));
  }
  // Back in the kernel's order, so that nothing later depends on where the arrays happen to lie.
  std::sort(bindings.begin(), bindings.end(),
            [](const Binding& a, const Binding& b) { return a.uses[0].index < b.uses[0].index; });
  return bindings;
}

}  // namespace tandem::runtime
