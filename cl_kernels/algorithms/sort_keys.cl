// sort_keys.cl: what the sorts' kernels share. All are stable, and take up to 2^30 keys.
// Needs: rank.cl; with values, the type Payload and WITH_VALUES.
#ifdef COMPILER_CRASHES
#error This algorithm would crash Clover on llvmpipe. Use rusticl or PoCL.
#endif
#ifndef WITH_VALUES
typedef uchar Payload;
#endif

#define SORT_PARAMETERS                                                                \
  __global ItemBits *keys, __global Payload *values, __global ItemBits *spare_keys,    \
      __global Payload *spare_values, uint size, uint descending

// Keys are sorted by this number, from the least.
INLINED ItemBits order_of_key(ItemBits key, uint descending) {
  return rank_of_bits(key) ^ (ItemBits)(0 - (ItemBits)descending);
}

INLINED uint digit_of_key(ItemBits key, uint shift, uint descending) {
  return ((uint)(rank_of_bits(key) >> shift) ^ (0 - descending)) & 255;
}
