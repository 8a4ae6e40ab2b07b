// queue.cl: kernels whose own work is beside the point. Launch: 1-D, one work-item for each float.
__kernel void increment(__global const float* a, __global float* b) {
  const size_t i = get_global_id(0);
  b[i] = a[i] + 1;
}

__kernel void add(__global const float* a, __global float* b, float amount) {
  const size_t i = get_global_id(0);
  b[i] = a[i] + amount;
}

// Each round needs the one before, so a few items take long and leave most of a device idle.
__kernel void churn(__global float* result, int rounds) {
  uint x = get_global_id(0);
  for (int i = 0; i < rounds; ++i) x = (x ^ (x >> 15)) * 0x2c1b3c6du + 1;
  result[get_global_id(0)] = x >> 8;
}
