// marker.cl: shows whether a kernel wrote every word of an output (see engine/memory/marker.hpp).
// Launch: 1-D, any size; work-items stride over the words.
// Split:  never; it runs beside a piece, on that piece's device.
// Needs:  OpenCL C 1.1, no extensions.

__kernel void plant(__global uint* words, ulong first, ulong count, uint marker) {
  for (ulong i = get_global_id(0); i < count; i += get_global_size(0)) words[first + i] = marker;
}

// Every work-item that writes `found` writes the same value, so their order does not matter.
__kernel void seek(__global const uint* words, ulong first, ulong count, uint marker,
                   __global uint* found) {
  int seen = 0;
  for (ulong i = get_global_id(0); i < count; i += get_global_size(0)) {
    seen |= words[first + i] == marker;
  }
  if (seen) *found = 1;
}
