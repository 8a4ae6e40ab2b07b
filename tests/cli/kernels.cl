// The kernels of the end-to-end tests, in one file so that they are built once.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct {
  char tag;
  float3 place;
  struct {
    short low, high;
  } range;
  double weights[2];
} Particle;

__kernel void scale(__global const float* x, __global float* y, float factor) {
  const size_t i = get_global_id(0);
  y[i] += factor * x[i];
}

__kernel void every_type(__global char* i1, __global uchar* u1, __global short* i2,
                         __global ushort* u2, __global int* i4, __global uint* u4,
                         __global long* i8, __global ulong* u8, __global half* f2,
                         __global float* f4, __global double* f8, __global float2* c8,
                         __global double2* c16, __global uchar* b1) {
  const size_t i = get_global_id(0);
  i1[i] += i, u1[i] += i, i2[i] += i, u2[i] += i, i4[i] += i, u4[i] += i, i8[i] += i, u8[i] += i;
  vstore_half(vload_half(i, f2) + i, i, f2);
  f4[i] += i, f8[i] += i, c8[i].x += i, c16[i].x += i;
  b1[i] = !b1[i];
}

__kernel void shift(__global float3* points, float3 by, __global const float* extra) {
  points[get_global_id(0)] += extra ? by + extra[0] : by;
}

__kernel void drift(__global Particle* particles, Particle by, __global Particle* copies) {
  const size_t i = get_global_id(0);
  particles[i].place += by.place;
  particles[i].range.high += by.range.high;
  particles[i].weights[1] *= by.weights[1];
  copies[i] = particles[i];
}

__kernel void neighbours(__global int* grid, __global int* sums) {
  const size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  const size_t below = min(y + 1, get_global_size(1) - 1);
  sums[y * width + x] = grid[y * width + x] + grid[below * width + x];
}

__kernel void group_sums(__global const int* planes, __global int* sums, __local int* scratch) {
  const size_t i = get_global_id(0);
  scratch[get_local_id(0)] = planes[i] + planes[get_global_size(0) + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) > 0) return;
  int sum = 0;
  for (size_t k = 0; k < get_local_size(0); ++k) sum += scratch[k];
  sums[get_group_id(0)] = sum;
}

__kernel void search(__global uint* hits, __global uint* count, __global int* largest) {
  const uint i = get_global_id(0);
  if (i % 7 == 0) hits[atomic_inc(count)] = i;
  atomic_max(largest, i);
}

__kernel void add_halves(volatile __global uint* total) {
  uint seen;
  do {
    seen = *total;
  } while (atomic_cmpxchg(total, seen, as_uint(as_float(seen) + 0.5f)) != seen);
}

__kernel void reverse(__global const float* x, __global float* y) {
  y[get_global_id(0)] = x[get_global_size(0) - 1 - get_global_id(0)];
}

__kernel void gather(__global const int* x, __global int* y) {
  y[get_global_id(0)] = x[y[get_global_id(0)]];
}

// The analysis does not follow `rotate`, so the arrays get no reach.
__kernel void swap_pairs(__global const int* x, __global int* y) {
  y[rotate((uint)get_global_id(0), 0u) ^ 1] = x[get_global_id(0)];
}

__kernel void slow(__global uint* result, uint rounds) {
  uint x = get_global_id(0);
  for (uint n = 0; n < rounds; ++n) x = x * x + n;
  result[get_global_id(0)] = x;
}

__kernel void pan(__read_only image2d_t source, __write_only image2d_t target, sampler_t sampler) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(target, at, read_imagef(source, sampler, at + (int2)(1, 0)));
}
