#pragma once
// Every transfer of OpenCL's is a copy of a box of bytes between two regions.
#include "icd/virtual_device.hpp"
#include "memory/copy_pattern.hpp"

namespace tandem::icd {

using memory::BoxSize;
using memory::Pitches;

/// Where a box lies: in the memory from its first byte to its last, at these pitches.
struct Region {
  Memory memory;
  Pitches pitches;
};

/// An Array of bytes, over `host_memory` if that is not null.
[[nodiscard]] Memory new_array(const VirtualDevice& device, std::size_t bytes, void* host_memory,
                               const std::shared_ptr<memory::DeviceContext>& first_device);
/// A new one that holds the box without gaps.
[[nodiscard]] Region packed_region(const VirtualDevice& device, const BoxSize& box,
                                   const std::shared_ptr<memory::DeviceContext>& first_device);

// These throw CL_INVALID_VALUE for what is empty, null or out of bounds.
[[nodiscard]] Memory part_of(const Memory& whole, std::size_t offset, std::size_t bytes);
[[nodiscard]] Region region_of(const Memory& whole, const BoxSize& origin, const BoxSize& box,
                               Pitches pitches);
[[nodiscard]] Region host_region(const void* first, const BoxSize& origin, const BoxSize& box,
                                 Pitches pitches);
/// Three numbers that a program has passed.
[[nodiscard]] BoxSize read_box(const std::size_t* numbers);
/// A program's pitches, in which zero stands for the least.
[[nodiscard]] Pitches read_pitches(const BoxSize& box, Pitches given);

/// Whether the box has a byte in the same place in both.
[[nodiscard]] bool overlap(const Region& a, const Region& b, const BoxSize& box);

// These add commands to the engine's queue, and return the event of the last.
[[nodiscard]] tandem::Event copy_box(const VirtualDevice& device, const Region& from,
                                     const Region& to, const BoxSize& box);
[[nodiscard]] tandem::Event fill_box(const VirtualDevice& device, const std::string& pattern,
                                     const Region& to, const BoxSize& box);

}  // namespace tandem::icd
