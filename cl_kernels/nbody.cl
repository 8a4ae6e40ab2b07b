// nbody.cl: one Verlet step of bodies that all attract each other. A body is (x, y, z, mass).
// Launch: 1-D, exactly one work-item per body, any work-group size.
// Split:  anywhere; item i reads all of `now`, and touches only element i of `before` and `next`.
// Needs:  OpenCL C 1.1, no extensions.

// Added to each squared distance, so that a near miss, or a body's own pull, stays finite.
#define SOFTENING 0.01f

__kernel void nbody(__global const float4* before, __global const float4* now,
                    __global float4* next, float dt) {
  const size_t i = get_global_id(0), count = get_global_size(0);
  const float4 body = now[i];

  float3 pull = 0;
  for (size_t j = 0; j < count; ++j) {
    const float4 other = now[j];
    const float3 apart = other.xyz - body.xyz;
    const float nearness = rsqrt(dot(apart, apart) + SOFTENING);
    pull += other.w * nearness * nearness * nearness * apart;
  }
  next[i] = (float4)(2 * body.xyz - before[i].xyz + dt * dt * pull, body.w);
}
