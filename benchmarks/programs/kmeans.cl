// kmeans.cl: one iteration of Lloyd's algorithm on the colours of at most 2^24 pixels.
#define K 16
#define GROUP 256
#define PER_ITEM 16

// Launch: 1-D, one work-item for each pixel.
__kernel void assign(__global const uchar4* pixels, __constant float4* centroids,
                     __global uchar* labels) {
  const int i = get_global_id(0);
  const float3 colour = convert_float3(pixels[i].xyz);
  float least = INFINITY;
  int nearest = 0;
  for (int k = 0; k < K; ++k) {
    const float3 apart = colour - centroids[k].xyz;
    const float squared = dot(apart, apart);
    if (squared < least) {
      least = squared;
      nearest = k;
    }
  }
  labels[i] = nearest;
}

// Adds each cluster's red, green, blue and count to `totals`.
// Launch: 1-D, one work-item for PER_ITEM pixels, in work-groups of GROUP.
__kernel void tally(__global const uchar4* pixels, __global const uchar* labels,
                    __global uint* totals) {
  __local uint sums[4 * K];
  const int me = get_local_id(0);
  if (me < 4 * K) sums[me] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < PER_ITEM; ++j) {
    const int i = (get_group_id(0) * PER_ITEM + j) * GROUP + me;
    const uchar4 colour = pixels[i];
    const int at = 4 * labels[i];
    atomic_add(&sums[at], colour.x);
    atomic_add(&sums[at + 1], colour.y);
    atomic_add(&sums[at + 2], colour.z);
    atomic_inc(&sums[at + 3]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < 4 * K) atomic_add(&totals[me], sums[me]);
}
