// heat.cl: one explicit step of diffusion on an insulated square of n x n cells.
// Launch: 2-D, one work-item for each cell.
__kernel void diffuse(__global const float* now, __global float* next, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  const float here = now[y * n + x];
  const float around = now[y * n + max(x - 1, 0)] + now[y * n + min(x + 1, n - 1)] +
                       now[max(y - 1, 0) * n + x] + now[min(y + 1, n - 1) * n + x];
  next[y * n + x] = here + 0.2f * (around - 4 * here);
}
