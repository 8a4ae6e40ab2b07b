// nbody.cl: softened gravity between all pairs. A body is its position and, in w, its mass.
// Launch: 1-D, one work-item for each body; `accelerate` in work-groups of GROUP.
#define GROUP 128

__kernel void accelerate(__global const float4* bodies, __global float4* velocities, int count,
                         float dt) {
  __local float4 others[GROUP];
  const int i = get_global_id(0), me = get_local_id(0);
  const float3 here = bodies[i].xyz;
  float3 pull = 0;
  for (int first = 0; first < count; first += GROUP) {
    others[me] = bodies[first + me];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < GROUP; ++j) {
      const float3 apart = others[j].xyz - here;
      const float inverse = rsqrt(dot(apart, apart) + 0.01f);
      pull += others[j].w * inverse * inverse * inverse * apart;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  velocities[i] += (float4)(pull * (dt / count), 0);
}

__kernel void drift(__global const float4* velocities, __global float4* bodies, float dt) {
  const int i = get_global_id(0);
  bodies[i] += dt * velocities[i];
}
