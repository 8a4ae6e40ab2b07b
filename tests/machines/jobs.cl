// jobs.cl: light kernels whose time is the emulated machine's to set, by the prefix `job_`.
// Launch: 1-D, one work-item per element, any work-group size.
// Those that update an array give a different result if any item runs twice.

// Leaves every seventh element as it was.
__kernel void job_scale(__global const uint* from, __global uint* to) {
  const size_t i = get_global_id(0);
  if (i % 7 != 0) to[i] = 3 * from[i] + 1;
}

__kernel void job_copy(__global const uint* from, __global uint* to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

__kernel void job_bump(__global uint* values) {
  const size_t i = get_global_id(0);
  values[i] = 3 * values[i] + 1;
}

// The analysis does not follow `rotate`, so the array gets no reach.
__kernel void job_bump_mirrored(__global uint* values) {
  const size_t i = get_global_size(0) - 1 - rotate((uint)get_global_id(0), 0u);
  values[i] = 3 * values[i] + 1;
}

__kernel void job_count(__global const uint* values, __global uint* bins) {
  atomic_inc(&bins[values[get_global_id(0)] % 16]);
}

// Reading `bins` first keeps the maximum from being proved.
__kernel void job_peak(__global const uint* values, __global uint* bins) {
  const uint value = values[get_global_id(0)];
  if (value > bins[value % 16]) atomic_max(&bins[value % 16], value);
}

__kernel void job_keep_odd(__global const uint* values, __global uint* list, __global uint* count) {
  const uint value = values[get_global_id(0)];
  if (value % 2 == 1) list[atomic_inc(count)] = value;
}

__kernel void job_smear(__global const uint* from, __global uint* to) {
  const size_t i = get_global_id(0);
  to[i] = from[i] + (i > 0 ? from[i - 1] : 0) + (i + 1 < get_global_size(0) ? from[i + 1] : 0);
}
