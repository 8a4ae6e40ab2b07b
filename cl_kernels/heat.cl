// heat.cl: one step of heat spreading through a plate whose edges are insulated.
// Launch: 2-D, exactly one work-item per cell, any work-group size.
// Split:  anywhere; row y reads rows y - 1 to y + 1 of `now`, and writes row y of `next`.
// Needs:  OpenCL C 1.1, no extensions.
__kernel void heat(__global const float* now, __global float* next) {
  const size_t x = get_global_id(0), width = get_global_size(0);
  const size_t y = get_global_id(1), height = get_global_size(1);
  const size_t i = y * width + x;

  const float left = now[x > 0 ? i - 1 : i];
  const float right = now[x + 1 < width ? i + 1 : i];
  const float above = now[y > 0 ? i - width : i];
  const float below = now[y + 1 < height ? i + width : i];
  next[i] = 0.2f * (now[i] + left + right + above + below);
}
