// random.cl: random numbers that are pure functions of a seed and a position, for use in any
// algorithm's function. The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
// Needs: group.cl.

INLINED uint4 random_words(ulong seed, ulong position) {
  uint4 words = (uint4)((uint)position, (uint)(position >> 32), 0, 0);
  uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
#pragma unroll
  for (int step = 0; step < 10; ++step) {
    const ulong even = (ulong)0xD2511F53u * words.x;
    const ulong odd = (ulong)0xCD9E8D57u * words.z;
    words = (uint4)((uint)(odd >> 32) ^ words.y ^ key.x, (uint)odd,
                    (uint)(even >> 32) ^ words.w ^ key.y, (uint)even);
    key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
  }
  return words;
}

INLINED ulong random_bits(ulong seed, ulong position) {
  const uint4 words = random_words(seed, position);
  return upsample(words.y, words.x);
}

// In [0, 1).
INLINED float random_float(ulong seed, ulong position) {
  return (random_words(seed, position).y >> 8) * 0x1p-24f;
}

// PoCL does not vectorise its own log and cospi. These series are as good on the ranges needed.

// For 0 < x <= 1, from log(m) = 2 atanh((m - 1) / (m + 1)) with m near 1.
INLINED float random_log(float x) {
  const int exponent = (as_int(x) - as_int(M_SQRT1_2_F)) >> 23;
  const float m = as_float(as_int(x) - exponent * (1 << 23));
  const float s = (m - 1) / (m + 1);
  const float t = s * s;
  return exponent * M_LN2_F +
         2 * s * (1 + t * (1.0f / 3 + t * (1.0f / 5 + t * (1.0f / 7 + t * (1.0f / 9)))));
}

// For 0 <= x < 2, as the sine of an angle within a right one.
INLINED float random_cospi(float x) {
  const float angle = M_PI_F * (fabs(x - 1) - 0.5f);
  float sum = 1;
#pragma unroll
  for (int n = 12; n > 0; n -= 2) sum = 1 - sum * (angle * angle) * (1.0f / (n * (n + 1)));
  return angle * sum;
}

// By the Box-Muller transform.
INLINED float random_normal_float(ulong seed, ulong position) {
  const uint4 words = random_words(seed, position);
  return sqrt(-2 * random_log((words.y + 0.5f) * 0x1p-32f)) *
         random_cospi((words.w >> 8) * 0x1p-23f);
}

#ifdef cl_khr_fp64
INLINED double random_double(ulong seed, ulong position) {
  return (random_bits(seed, position) >> 11) * 0x1p-53;
}

INLINED double random_normal_double(ulong seed, ulong position) {
  const uint4 words = random_words(seed, position);
  return sqrt(-2 * log((upsample(words.y, words.x) + 0.5) * 0x1p-64)) *
         cospi((upsample(words.w, words.z) >> 11) * 0x1p-52);
}
#endif
