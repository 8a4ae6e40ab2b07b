// rank.cl: orders any scalar by its bits, so that flushed denormals and a lack of `double` or `half`
// make no difference.
// Needs: the unsigned type ItemBits; ITEM_SIGN, its sign bit or 0; for floats, ITEM_INFINITY.
#define NAN_RANK ((ItemBits)~(ItemBits)0)

// The two zeros have one rank, and so have all NaNs.
INLINED ItemBits rank_of_bits(ItemBits bits) {
#ifdef ITEM_INFINITY
  const ItemBits size = bits & (ItemBits)(ITEM_SIGN - 1);
  return size > ITEM_INFINITY ? NAN_RANK : size == bits ? ITEM_SIGN + size : ITEM_SIGN - size;
#else
  return bits ^ ITEM_SIGN;
#endif
}
