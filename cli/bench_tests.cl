// bench_tests.cl: the kernels of `tandem bench --json`. Each gives a different result if an item runs
// twice, or not at all.
// Launch: 1-D, one work-item per element, any work-group size.
// Needs:  OpenCL C 1.1, no extensions.

// Split: anywhere; item i reads one element either side of its own.
__kernel void add_neighbours(__global const uint* from, __global uint* to) {
  const size_t i = get_global_id(0);
  const uint before = i > 0 ? from[i - 1] : 0;
  const uint after = i + 1 < get_global_size(0) ? from[i + 1] : 0;
  to[i] = 3 * to[i] + before + after;
}

// Split: anywhere, but `places` can point anywhere, so the devices' results have to be merged.
__kernel void scatter(__global const uint* places, __global uint* to) {
  const size_t i = get_global_id(0);
  to[places[i]] += (uint)i;
}
