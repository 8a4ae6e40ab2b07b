// combine.cl: the operator of a reduction or scan, whose definition the host generates.
// Needs: query.cl, with `Pipeline::identity`.

INLINED Item combine_items(const Pipeline* pipeline, Item x, Item y);

#ifndef ITEM_INFINITY
// Signed overflow is undefined; unsigned wraps.
#define COMBINE_SUM(x, y) AS_ITEM((ItemBits)(AS_ITEM_BITS(x) + AS_ITEM_BITS(y)))
#define COMBINE_MIN(x, y) min(x, y)
#define COMBINE_MAX(x, y) max(x, y)
#define COMBINE_OR(x, y) (x | y)
#define COMBINE_AND(x, y) (x & y)
#define COMBINE_XOR(x, y) (x ^ y)
#else
// A NaN loses both ways: its rank is the greatest, and wraps to the least.
#define COMBINE_MIN(x, y) (rank_of_bits(AS_ITEM_BITS(y)) < rank_of_bits(AS_ITEM_BITS(x)) ? y : x)
#define COMBINE_MAX(x, y) \
  (rank_of_bits(AS_ITEM_BITS(y)) + 1 > rank_of_bits(AS_ITEM_BITS(x)) + 1 ? y : x)
#if ITEM_BYTES == 8 || !defined(FLUSHES_DENORMALS)
#define COMBINE_SUM(x, y) (x + y)
#else
#define COMBINE_SUM(x, y) add_with_denormals(x, y)

// x * 2^64, for a tiny x.
INLINED float magnify_tiny(uint bits) {
  const uint size = bits & 0x7fffffff;
  const uint magnified = size < 0x00800000 ? as_uint(size * 0x1p-85f) : size + (64 << 23);
  return as_float(magnified | (bits & 0x80000000));
}

// IEEE 754 addition. Denormals can matter only if both terms are under 2^-100, and those are added
// at a scale where the device is exact.
INLINED float add_with_denormals(float x, float y) {
  if (max(as_uint(x) << 1, as_uint(y) << 1) >= (27u << 24)) return x + y;
  const uint sum = as_uint(magnify_tiny(as_uint(x)) + magnify_tiny(as_uint(y)));
  const uint size = sum & 0x7fffffff;
  const uint shrunk = size < (65 << 23) ? (uint)(as_float(size) * 0x1p85f) : size - (64 << 23);
  return as_float(shrunk | (sum & 0x80000000));
}
#endif
#endif

#define COMBINED(x, y) combine_items(&pipeline, x, y)
#define FOLD_2(v, k) COMBINED((v)[k], (v)[(k) + 1])
#define FOLD_4(v, k) COMBINED(FOLD_2(v, k), FOLD_2(v, (k) + 2))
#define FOLD_8(v, k) COMBINED(FOLD_4(v, k), FOLD_4(v, (k) + 4))
#define FOLD_16(v) COMBINED(FOLD_8(v, 0), FOLD_8(v, 8))

// What a filter drops counts as the identity.
INLINED Item term_at(const Pipeline* pipeline, ulong i) {
  Item value = pipeline->identity;
  element_at(pipeline, i, &value);
  return value;
}

#if GROUP_ITEMS > 1
#define TILE_SLOTS IN_TILE(TILE_ITEMS)

// The partial totals of a group, in local memory.
typedef struct {
  Item runs[PADDED_FOR(16, GROUP_ITEMS)];
  Item rows[PADDED_FOR(16, GROUP_ITEMS)];  // Sixteen runs each, for up to sixteen tiles.
} Partials;

// Reads side by side. Past `count`, the tile holds the identity.
INLINED void load_terms(const Pipeline* pipeline, ulong first, uint count, __local Item* tile) {
  const ulong mine = first + GROUP_LANE;
  if (count >= TILE_ITEMS) {
    for (uint j = 0; j < RUN_ITEMS; ++j) {
      tile[LANE_SLOT(j)] = term_at(pipeline, mine + j * GROUP_ITEMS);
    }
  } else {
#pragma unroll 1
    for (uint j = 0; j < RUN_ITEMS; ++j) {
      const bool inside = j * GROUP_ITEMS + GROUP_LANE < count;
      tile[LANE_SLOT(j)] = inside ? term_at(pipeline, mine + j * GROUP_ITEMS) : pipeline->identity;
    }
  }
}
#endif
