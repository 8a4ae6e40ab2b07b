// fixed_point.cl: iterates the logistic map x = 3.99 x (1 - x) in 32.32 fixed point, from a start
// that depends on the item. The map is chaotic, so one wrong bit anywhere changes the result.
// Launch: 1-D, exactly one work-item per element, any work-group size.
// Split:  anywhere; item i writes only element i.
// Needs:  OpenCL C 1.1 with 64-bit integers.
#define ONE (1UL << 32)
#define GROWTH (399 * ONE / 100)

ulong multiply(ulong a, ulong b) { return mul_hi(a, b) << 32 | a * b >> 32; }

__kernel void fixed_point(__global ulong* result, uint steps) {
  const size_t i = get_global_id(0);
  ulong x = (uint)i * 2654435769u | 1;
  for (uint n = 0; n < steps; ++n) x = multiply(GROWTH, multiply(x, ONE - x));
  result[i] = x;
}
