// transpose.cl: mirrors a square of n x n floats. Launch: 2-D, one work-item for each.
__kernel void transpose(__global const float* a, __global float* b, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  b[x * n + y] = a[y * n + x];
}
