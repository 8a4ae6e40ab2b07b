// The kernels that every binding's tests run.
__kernel void saxpy(float a, __global const float* x, __global float* y) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
}

__kernel void add(__global const float* a, __global const float* b, __global float* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}

// Leaves the first and last row alone.
__kernel void smooth(__global const int* from, __global int* to) {
  const size_t width = get_global_size(0), y = get_global_id(1), i = y * width + get_global_id(0);
  if (y > 0 && y + 1 < get_global_size(1)) to[i] = from[i - width] + from[i + width];
}

__kernel void odd_ones(__global const int* values, __global int* found, __global int* count) {
  const int value = values[get_global_id(0)];
  if (value & 1) found[atomic_inc(count)] = value;
}

__kernel void largest(__global const int* values, __global int* result) {
  atomic_max(result, values[get_global_id(0)]);
}

// Reverses each work-group's values, and gives its first.
__kernel void mirror(__global int* values, __global int* firsts, __local int* tile) {
  tile[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
  if (get_local_id(0) == 0) firsts[get_group_id(0)] = tile[0];
}

__kernel void reverse(__global const int* from, __global int* to) {
  to[get_global_id(0)] = from[get_global_size(0) - 1 - get_global_id(0)];
}

// Writes two planes, `stride` apart.
__kernel void ids(__global int* planes, int stride, __global const int* nothing) {
  const int i = get_global_id(0);
  planes[i] = i;
  planes[i + stride] = nothing ? 0 : -i;
}

typedef struct {
  float weight;
  int tag;
} Item;

__kernel void weigh(__global Item* items, Item change, float4 scale, uchar shift) {
  __global Item* item = items + get_global_id(0);
  item->weight = (item->weight + change.weight) * scale.w;
  item->tag = (item->tag + change.tag) << shift;
}

// Takes time in proportion to `rounds`, and then adds 1.
__kernel void slow_increment(__global int* values, int rounds) {
  uint state = get_global_id(0) + 1;
  for (int r = 0; r < rounds; ++r) {  // A xorshift, which never reaches 0.
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
  }
  values[get_global_id(0)] += state != 0;
}

// Moves the picture down a row, and adds 1 to red, 2 to green and 3 to blue.
__kernel void tint(__read_only image2d_t from, sampler_t sampler, __write_only image2d_t to) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(to, at, read_imageui(from, sampler, at - (int2)(0, 1)) + (uint4)(1, 2, 3, 0));
}

__kernel void brighten(__global uchar4* pixels) { pixels[get_global_id(0)] += (uchar4)(1, 2, 3, 4); }

// The last element takes the first.
__kernel void rotate_left(__global const int* from, __global int* to) {
  to[get_global_id(0)] = from[(get_global_id(0) + 1) % get_global_size(0)];
}
