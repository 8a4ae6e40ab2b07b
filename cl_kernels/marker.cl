// marker.cl: shows whether a kernel wrote every word of an output, and which blocks of an array it
// changed (see engine/memory/marker.hpp).
// Launch: 2-D, any size; work-items stride over the words of each row, and over the rows.
// Split:  never; it runs beside a piece, on that piece's device.
// Needs:  OpenCL C 1.1, no extensions.

#define RECTANGLE ulong first, ulong width, ulong pitch, ulong rows
#define FOR_EACH_WORD(at)                                                \
  for (ulong row = get_global_id(1); row < rows; row += get_global_size(1)) \
    for (ulong i = get_global_id(0), at = first + row * pitch + i; i < width; \
         i += get_global_size(0), at += get_global_size(0))

__kernel void plant(__global uint* words, RECTANGLE, uint marker) {
  FOR_EACH_WORD(at) words[at] = marker;
}

// Here and below, all work-items that write a flag write one value, so their order does not matter.
__kernel void seek(__global const uint* words, RECTANGLE, uint marker, __global uint* found) {
  int seen = 0;
  FOR_EACH_WORD(at) seen |= words[at] == marker;
  if (seen) *found = 1;
}

// A block has 2^block_bits words.
__kernel void compare(__global const uint* words, RECTANGLE, uint block_bits,
                      __global uint* changed, __global const uint* old_words) {
  FOR_EACH_WORD(at) {
    if (words[at] != old_words[at]) changed[at >> block_bits] = 1;
  }
}
