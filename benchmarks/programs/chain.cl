// chain.cl: six element-wise steps, each of which keeps numbers between 0 and 1.
// No kernel adds to a product, so all devices round alike.
// Launch: 1-D, one work-item for each float.
__kernel void scale(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = a[i] * k;
}

__kernel void raise(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = a[i] + (1 - k);
}

__kernel void bend(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = a[i] * (1 + k - a[i]);
}

__kernel void invert(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = fabs(k - a[i]);
}

__kernel void limit(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = fmin(a[i], k);
}

// It is chaotic, so a difference of one bit soon shows.
__kernel void fold(__global const float* a, __global float* b, float k) {
  const size_t i = get_global_id(0);
  b[i] = 4 * k * a[i] * (1 - a[i]);
}
