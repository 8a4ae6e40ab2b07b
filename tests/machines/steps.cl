// steps.cl: the kernels of a Script. Their time is the emulated machine's to set, as in jobs.cl.
// Launch: one work-item per element or pixel, any work-group size.

// Gives a different result if any item runs twice.
__kernel void job_advance(__global uint* values) {
  const size_t i = get_global_id(0);
  values[i] = 5 * values[i] + 3;
}

__kernel void job_blend(__global const uint* from, __global uint* to, int count) {
  const int i = get_global_id(0);
  to[i] = from[max(i - 1, 0)] + 3 * from[i] + 7 * from[min(i + 1, count - 1)];
}

// Which elements it writes depends on its input, so a run on wrong input leaves a trace.
__kernel void job_select(__global const uint* from, __global uint* to) {
  const size_t i = get_global_id(0);
  if (from[i] % 3 == 0) to[i] = from[i];
}

__kernel void job_brighten(read_only image2d_t from, write_only image2d_t to) {
  const int2 pixel = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(to, pixel, read_imageui(from, pixel) + 1);
}
