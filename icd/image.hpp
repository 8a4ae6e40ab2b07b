#pragma once
#include "icd/memory_object.hpp"

namespace tandem::icd {

/// Some pixels of an image, in bytes.
struct ImagePart {
  /// Throws CL_INVALID_VALUE unless they lie within it.
  ImagePart(const MemoryObject& image, const std::size_t* first_pixel, const std::size_t* pixels);

  BoxSize origin;
  BoxSize box;
  Region region;
};

/// The pitches of a box of an image of this type in a program's memory, from those that it gave.
[[nodiscard]] Pitches read_image_pitches(cl_mem_object_type type, const BoxSize& box,
                                         Pitches given);
/// The opposite: what the program is told.
[[nodiscard]] Pitches told_image_pitches(cl_mem_object_type type, Pitches pitches);

}  // namespace tandem::icd
