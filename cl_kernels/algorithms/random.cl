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

// By the Box-Muller transform.
INLINED float random_normal_float(ulong seed, ulong position) {
  const uint4 words = random_words(seed, position);
  return sqrt(-2 * log((words.y + 0.5f) * 0x1p-32f)) * cospi((words.w >> 8) * 0x1p-23f);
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
