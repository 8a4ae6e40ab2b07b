// lattice.cl: a D2Q9 lattice Boltzmann fluid on n x n cells with periodic edges, stored as nine
// planes. Launch: 2-D, one work-item for each cell.
__constant int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant float weight[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                              1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

float equilibrium(int k, float density, float2 u) {
  const float along = 3 * (cx[k] * u.x + cy[k] * u.y);
  return weight[k] * density * (1 + along + 0.5f * along * along - 1.5f * dot(u, u));
}

// Two bands that flow against each other, with a ripple across them.
__kernel void shear(__global float* f, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  const float2 u = (float2)(y < n / 2 ? 0.05f : -0.05f, 0.01f * sinpi(4.0f * x / n));
  for (int k = 0; k < 9; ++k) f[(k * n + y) * n + x] = equilibrium(k, 1, u);
}

__kernel void stream_and_collide(__global const float* now, __global float* next, int n,
                                 float omega) {
  const int x = get_global_id(0), y = get_global_id(1);
  float f[9], density = 0;
  float2 momentum = 0;
  for (int k = 0; k < 9; ++k) {
    f[k] = now[(k * n + (y - cy[k] + n) % n) * n + (x - cx[k] + n) % n];
    density += f[k];
    momentum += f[k] * (float2)(cx[k], cy[k]);
  }
  const float2 u = momentum / density;
  for (int k = 0; k < 9; ++k)
    next[(k * n + y) * n + x] = f[k] + omega * (equilibrium(k, density, u) - f[k]);
}
