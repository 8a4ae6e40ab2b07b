// multiply_add.cl: does nothing but arithmetic, to show a device's peak rate. Each round is 32
// independent multiply-adds, which is 64 floating-point operations.
// Launch: 1-D, exactly one work-item per element, any work-group size.
// Split:  anywhere; item i writes only element i.
// Needs:  OpenCL C 1.1, no extensions.
__kernel void multiply_add(__global float* result, uint rounds) {
  const size_t i = get_global_id(0);
  float16 a = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (float)i;
  float16 b = a + 16;
  for (uint n = 0; n < rounds; ++n) {
    a = a * 0.999f + 1;
    b = b * 0.999f + 1;
  }
  const float8 sums = a.lo + a.hi + b.lo + b.hi;
  result[i] = dot(sums.lo, sums.hi);
}
