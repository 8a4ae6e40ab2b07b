// min_max.cl: the first least and first greatest element of each block, NaNs aside.
// Launch: one group for each block.
// Needs:  query.cl.
#define NO_PLACE 0xffffffffu

typedef struct {
  ItemBits rank;  // Inverted for the greatest, so that less is better in both searches.
  uint place;
} Contender;

INLINED Contender better_contender(Contender a, Contender b) {
  return b.rank < a.rank || (b.rank == a.rank && b.place < a.place) ? b : a;
}

// `found` gets four words for each block: the bits of the least and the greatest element, then
// their positions, which are ULONG_MAX if there is none.
GROUP_KERNEL min_max_blocks(__global ulong* found, BLOCK_PARAMETERS) {
  __local Contender contenders[2][GROUP_ITEMS];
  OPEN_BLOCK;
  const uint lane = GROUP_LANE;
  Contender least = {NAN_RANK, NO_PLACE};
  Contender greatest = least;
  Item value = 0;
  for (uint k = lane; k < count; k += GROUP_ITEMS) {
    bool counts = element_at(&pipeline, first + k, &value);
    const Contender low = {rank_of_bits(AS_ITEM_BITS(value)), k};
    const Contender high = {(ItemBits)~low.rank, k};
#ifdef ITEM_INFINITY
    counts = counts && low.rank != NAN_RANK;
#endif
    if (counts) {
      least = better_contender(least, low);
      greatest = better_contender(greatest, high);
    }
  }

  contenders[0][lane] = least;
  contenders[1][lane] = greatest;
  for (uint width = GROUP_ITEMS / 2; width > 0; width /= 2) {
    LOCAL_BARRIER;
    for (uint side = 0; side < 2 && lane < width; ++side) {
      contenders[side][lane] =
          better_contender(contenders[side][lane], contenders[side][lane + width]);
    }
  }
  for (uint side = 0; side < 2 && lane == 0; ++side) {
    const uint place = contenders[side][0].place;
    if (place != NO_PLACE) element_at(&pipeline, first + place, &value);
    found[4 * BLOCK_INDEX + side] = AS_ITEM_BITS(value);
    found[4 * BLOCK_INDEX + 2 + side] = place == NO_PLACE ? ULONG_MAX : first + place;
  }
}
