#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "memory/copy_team.hpp"
#include "tandem/parameter.hpp"
#include "tandem/reach.hpp"

namespace tandem::memory {

/// An array, and what each device made of its own copy of it.
struct Versions {
  std::span<std::byte> original;
  std::vector<const std::byte*> copies;
  std::size_t element_bytes = 1;
};

/// Whether two copies changed one element to different values. Elements are compared as bits.
[[nodiscard]] bool conflict(CopyTeam& team, const Versions& versions);

/// Writes each copy's changes into the original. There must be no conflict.
void merge_changes(CopyTeam& team, const Versions& versions);

/// Sets every scalar to the value that `reduction` leaves unchanged.
void fill_identity(std::span<std::byte> values, Scalar scalar, Reduction reduction);

/// Reduces each copy into the original, in order. Integer sums wrap, as OpenCL's atomics do.
void merge_reduced(CopyTeam& team, const Versions& versions, Scalar scalar, Reduction reduction);

/// The value of an unsigned counter of 4 or 8 bytes.
[[nodiscard]] std::uint64_t read_counter(const std::byte* counter, Scalar scalar);

}  // namespace tandem::memory
