// cg.cl: the parts of conjugate gradients, for Poisson's equation on a square of n x n cells.
// Launch: one work-item for each cell; `laplacian` in 2-D, and the others in 1-D.
#define GROUP 256

__kernel void start(__global const float* b, __global float* x, __global float* r,
                    __global float* p) {
  const int i = get_global_id(0);
  x[i] = 0;
  r[i] = p[i] = b[i];
}

__kernel void laplacian(__global const float* p, __global float* q, int n) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  float sum = 4 * p[i];
  if (x > 0) sum -= p[i - 1];
  if (x < n - 1) sum -= p[i + 1];
  if (y > 0) sum -= p[i - n];
  if (y < n - 1) sum -= p[i + n];
  q[i] = sum;
}

// Launch: any number of work-groups of GROUP items. Each leaves one sum for the host to add.
__kernel void inner_product(__global const float* a, __global const float* b, __global float* sums,
                            int count) {
  __local float partial[GROUP];
  const int me = get_local_id(0);
  float sum = 0;
  for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += a[i] * b[i];
  partial[me] = sum;
  for (int reach = GROUP / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < reach) partial[me] += partial[me + reach];
  }
  if (me == 0) sums[get_group_id(0)] = partial[0];
}

__kernel void advance(__global const float* p, __global const float* q, __global float* x,
                      __global float* r, float alpha) {
  const int i = get_global_id(0);
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
}

__kernel void redirect(__global const float* r, __global float* p, float beta) {
  const int i = get_global_id(0);
  p[i] = r[i] + beta * p[i];
}
