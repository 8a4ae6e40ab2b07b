// raytracer.cl: diffuse spheres under a sky. A sphere is its centre and, in w, its radius.
// Launch: 2-D, one work-item for each pixel of a square of n x n.
float next_random(uint* state) {
  *state = (*state ^ (*state >> 15)) * 0x2c1b3c6du + 0x9e3779b9u;
  return (*state >> 8) * 0x1p-24f;
}

float3 on_unit_sphere(uint* state) {
  const float z = 2 * next_random(state) - 1, angle = 2 * next_random(state);
  const float radius = sqrt(1 - z * z);
  return (float3)(radius * cospi(angle), radius * sinpi(angle), z);
}

// Follows one path from each pixel, and adds its light to that of the frames before.
__kernel void trace(__global const float4* spheres, __global float4* light, int count, int n,
                    int frame) {
  const int x = get_global_id(0), y = get_global_id(1);
  uint state = (y * n + x) * 9781u + frame * 0x68e31da4u;
  next_random(&state);
  const float u = (x + next_random(&state)) / n, v = (y + next_random(&state)) / n;
  float3 origin = (float3)(0, 2, -6), way = normalize((float3)(u - 0.5f, 0.2f - v, 1));
  float3 colour = 1, gathered = 0;
  for (int bounce = 0; bounce < 5; ++bounce) {
    float nearest = INFINITY;
    int hit = -1;
    for (int s = 0; s < count; ++s) {
      const float3 apart = spheres[s].xyz - origin;
      const float along = dot(apart, way);
      const float inside = along * along - dot(apart, apart) + spheres[s].w * spheres[s].w;
      if (inside <= 0) continue;
      const float t = along - sqrt(inside);
      if (t > 0.01f && t < nearest) {
        nearest = t;
        hit = s;
      }
    }
    if (hit < 0) {
      gathered = colour * mix((float3)(1), (float3)(0.4f, 0.6f, 1), 0.5f + 0.5f * way.y);
      break;
    }
    origin += nearest * way;
    way = normalize(normalize(origin - spheres[hit].xyz) + 0.99f * on_unit_sphere(&state));
    colour *= 0.4f + 0.25f * (float3)(hit % 3, hit / 3 % 3, hit / 9 % 3);
  }
  const float4 before = frame == 0 ? (float4)(0) : light[y * n + x];
  light[y * n + x] = before + (float4)(gathered, 1);
}

__kernel void develop(__global const float4* light, __global uchar4* pixels, int n) {
  const int i = get_global_id(1) * n + get_global_id(0);
  pixels[i] = convert_uchar4_sat(255 * sqrt(light[i] / light[i].w) + 0.5f);
}
