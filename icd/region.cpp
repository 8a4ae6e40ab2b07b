#include "icd/region.hpp"

#include <algorithm>

#include "memory/arithmetic.hpp"
#include "platform/fork.hpp"

namespace tandem::icd {
namespace {

/// It stays at the largest number instead of wrapping.
std::uint64_t saturated_offset(const BoxSize& place, Pitches pitches) {
  return memory::plus(place[0], memory::plus(memory::times(place[1], pitches.row),
                                             memory::times(place[2], pitches.slice)));
}

bool has_gaps_on_a_device(const Region& region, const BoxSize& box) {
  return region.memory.array && region.pitches.leaves_gaps(box) &&
         region.memory.array->latest_device();
}

}  // namespace

Memory new_array(const VirtualDevice& device, std::size_t bytes, void* host_memory,
                 const std::shared_ptr<memory::DeviceContext>& first_device) {
  auto array = platform::leaked_after_fork(std::make_shared<memory::ArrayState>(
      device.machine().host, static_cast<std::byte*>(host_memory), bytes, first_device));
  return {.data = array->data(), .array = std::move(array), .bytes = bytes};
}

Region packed_region(const VirtualDevice& device, const BoxSize& box,
                     const std::shared_ptr<memory::DeviceContext>& first_device) {
  return {new_array(device, box[0] * box[1] * box[2], nullptr, first_device), Pitches::tight(box)};
}

Memory part_of(const Memory& whole, std::size_t offset, std::size_t bytes) {
  require(bytes != 0 && offset <= whole.bytes && bytes <= whole.bytes - offset, CL_INVALID_VALUE);
  return {.data = whole.data + offset, .array = whole.array, .bytes = bytes};
}

Region region_of(const Memory& whole, const BoxSize& origin, const BoxSize& box, Pitches pitches) {
  require(std::ranges::count(box, 0) == 0, CL_INVALID_VALUE);
  return {part_of(whole, saturated_offset(origin, pitches),
                  saturated_offset({box[0], box[1] - 1, box[2] - 1}, pitches)),
          pitches};
}

Region host_region(const void* first, const BoxSize& origin, const BoxSize& box, Pitches pitches) {
  require(first != nullptr, CL_INVALID_VALUE);
  const Memory all{.data = static_cast<std::byte*>(const_cast<void*>(first)), .bytes = PTRDIFF_MAX};
  return region_of(all, origin, box, pitches);
}

BoxSize read_box(const std::size_t* numbers) {
  require(numbers != nullptr, CL_INVALID_VALUE);
  return {numbers[0], numbers[1], numbers[2]};
}

Pitches read_pitches(const BoxSize& box, Pitches given) {
  if (given.row == 0) given.row = box[0];
  const std::uint64_t least_slice = memory::times(given.row, box[1]);
  if (given.slice == 0) given.slice = least_slice;
  require(given.row != 0 && given.row >= box[0] && given.slice >= least_slice, CL_INVALID_VALUE);
  return given;
}

bool overlap(const Region& a, const Region& b, const BoxSize& box) {
  if (!memory::addresses_of(a.memory).overlaps(memory::addresses_of(b.memory))) return false;
  const auto row = [&](const Region& region, std::size_t n) {
    const std::size_t offset = region.pitches.offset({0, n % box[1], n / box[1]});
    return memory::addresses_of(region.memory.data, {offset, offset + box[0]});
  };
  // The rows of each are in the order of their addresses.
  for (std::size_t i = 0, j = 0; std::max(i, j) < box[1] * box[2];
       ++(row(a, i).begin < row(b, j).begin ? i : j)) {
    if (row(a, i).overlaps(row(b, j))) return true;
  }
  return false;
}

tandem::Event copy_box(const VirtualDevice& device, const Region& from, const Region& to,
                       const BoxSize& box) {
  const auto copy = [&](const Region& source, const Region& target) {
    return device.commands.enqueue_copy(source.memory, target.memory,
                                        {box, source.pitches, target.pitches});
  };
  const Region& inner = from.memory.array ? from : to;
  if ((from.memory.array && to.memory.array) || from.memory.data == to.memory.data ||
      !has_gaps_on_a_device(inner, box))
    return copy(from, to);
  // A device copies boxes only within its own memory, and moves unbroken runs to and from the host.
  const Region packed = packed_region(device, box, inner.memory.array->latest_device());
  (void)copy(from, packed);
  return copy(packed, to);
}

tandem::Event fill_box(const VirtualDevice& device, const std::string& pattern, const Region& to,
                       const BoxSize& box) {
  const auto fill = [&](const Memory& target) {
    const BoxSize run{target.bytes, 1, 1};
    return device.commands.enqueue_copy({}, target,
                                        {.box = run, .to = Pitches::tight(run), .fill = pattern});
  };
  if (!to.pitches.leaves_gaps(box)) return fill(to.memory);
  const Region packed = packed_region(device, box, to.memory.array->latest_device());
  (void)fill(packed.memory);
  return copy_box(device, packed, to, box);
}

}  // namespace tandem::icd
