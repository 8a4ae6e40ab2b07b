// Types, host ranges, arrays and their views.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "bindings/c/boundary.hpp"

namespace tandem::c {

static_assert(TANDEM_F64 == static_cast<int>(Scalar::f64));
static_assert(TANDEM_XOR == static_cast<int>(Reduction::bit_xor));
static_assert(TANDEM_OVERWRITE == static_cast<int>(UntypedArray::Access::overwrite));

Reduction to_reduction(const tandem_reduction& reduction) {
  return enumerator<Reduction>(reduction, TANDEM_XOR, "tandem_reduction");
}

HostType to_host_type(const tandem_type& type, std::size_t element_size) {
  const int code = enumerator<int>(type, TANDEM_BOOL, "tandem_type");
  const bool boolean = code == TANDEM_BOOL;
  const Scalar scalar = boolean ? Scalar::u8 : static_cast<Scalar>(code);
  const std::size_t own_size = std::max<std::size_t>(size_of(scalar), 1);
  if (element_size % own_size != 0) {
    throw ArgumentError(fmt::format(
        "An element of {} bytes cannot be made of numbers of {}. Use TANDEM_BYTES for a struct.",
        element_size, own_size));
  }
  return {scalar, std::max(element_size, own_size), boolean};
}

Memory to_memory(const tandem_data& data, Direction direction) {
  Memory memory{.direction = direction};
  if (data.array) {
    memory.array = data.array->elements.state();
    memory.data = data.array->elements.address();
    memory.type = data.array->type;
    memory.bytes = data.array->elements.size() * memory.type.size;
    return memory;
  }
  memory.type = to_host_type(data.type, data.element_size);
  if (data.count > PTRDIFF_MAX / memory.type.size) {
    throw ArgumentError(fmt::format(
        "No memory holds {} elements. Check for a negative number in the count.", data.count));
  }
  if (data.count != 0 && !data.host) refuse_null("host");
  memory.data = static_cast<std::byte*>(const_cast<void*>(data.host));
  memory.bytes = data.count * memory.type.size;
  return memory;
}

}  // namespace tandem::c

using namespace tandem;
using namespace tandem::c;

tandem_data tandem_host(tandem_type type, const void* elements, size_t count) {
  return {.type = type, .count = count, .host = elements};
}

tandem_data tandem_resident(const tandem_array* array) {
  // The count makes a null array an error, where it would be an empty range.
  return {.count = array ? array->elements.size() : 1, .array = array};
}

tandem_status tandem_array_create(tandem_engine* engine, tandem_type type, size_t element_size,
                                  size_t count, tandem_array** array) {
  return guarded([&] {
    tandem_array*& result = required(array, "array");
    const HostType element = to_host_type(type, element_size);
    result = new tandem_array{{required(engine, "engine"), count, element.size}, element};
  });
}

tandem_status tandem_array_subspan(const tandem_array* array, size_t first, size_t count,
                                   tandem_array** part) {
  return guarded([&] {
    tandem_array*& result = required(part, "part");
    const tandem_array& whole = required(array, "array");
    result = new tandem_array{whole.elements.subspan(first, count), whole.type};
  });
}

void tandem_array_free(tandem_array* array) { delete array; }

tandem_status tandem_view_create(const tandem_array* array, tandem_access access, size_t first,
                                 size_t count, tandem_view** view) {
  return guarded([&] {
    tandem_view*& result = required(view, "view");
    const auto way = enumerator<UntypedArray::Access>(access, TANDEM_OVERWRITE, "tandem_access");
    result = new tandem_view{required(array, "array").elements.borrow(way, first, count)};
  });
}

void* tandem_view_data(const tandem_view* view) { return view ? view->loan.get() : nullptr; }

void tandem_view_free(tandem_view* view) { delete view; }
