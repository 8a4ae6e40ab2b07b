// min_max.cl: the first least and first greatest element of each block, NaNs aside.
// Launch: one group for each block.
// Needs:  query.cl.
#ifdef COMPILER_CRASHES
#error This algorithm would crash Clover on llvmpipe. Use rusticl or PoCL.
#endif
#define NO_PLACE 0xffffffffu
#ifdef ITEM_INFINITY
#define IS_NUMBER(rank) ((rank) != NAN_RANK)
#else
#define IS_NUMBER(rank) true
#endif

typedef struct {
  ItemBits rank;  // Inverted for the greatest, so that less is better in both searches.
  uint place;
} Contender;

INLINED Contender better_contender(Contender a, Contender b) {
  return b.rank < a.rank || (b.rank == a.rank && b.place < a.place) ? b : a;
}

// Enters elements `begin`, `begin + GROUP_ITEMS` and so on, below `end`.
INLINED void enter_contenders(const Pipeline* pipeline, ulong first, uint begin, uint end,
                              Contender* least, Contender* greatest) {
  Item value = 0;
  for (uint k = begin; k < end; k += GROUP_ITEMS) {
    const bool passes = element_at(pipeline, first + k, &value);
    const Contender low = {rank_of_bits(AS_ITEM_BITS(value)), k};
    const Contender high = {(ItemBits)~low.rank, k};
    if (passes && IS_NUMBER(low.rank)) {
      *least = better_contender(*least, low);
      *greatest = better_contender(*greatest, high);
    }
  }
}

#if GROUP_ITEMS == 1
#define STRETCH_ITEMS 256

// Ranks alone vectorise, so they pick the two stretches that are then searched for places.
INLINED void search_stretches(const Pipeline* pipeline, ulong first, uint count, Contender* least,
                              Contender* greatest) {
  Contender best[2] = {*least, *greatest};
  for (uint begin = 0; begin < count; begin += STRETCH_ITEMS) {
    const ulong end = min(begin + STRETCH_ITEMS, count);
    ItemBits low = NAN_RANK, high = 0, any = 0;
    for (ulong k = begin; k < end; ++k) {
      Item value = 0;
      const bool passes = element_at(pipeline, first + k, &value);
      const ItemBits rank = rank_of_bits(AS_ITEM_BITS(value));
      const ItemBits mask = passes && IS_NUMBER(rank) ? NAN_RANK : 0;
      const ItemBits or_greatest = rank | ~mask, or_least = rank & mask;
      low = or_greatest < low ? or_greatest : low;
      high = or_least > high ? or_least : high;
      any |= mask;
    }
    if (!any) continue;
    best[0] = better_contender(best[0], (Contender){low, begin});
    best[1] = better_contender(best[1], (Contender){(ItemBits)~high, begin});
  }
  for (uint side = 0; side < 2 && best[side].place != NO_PLACE; ++side) {
    const uint begin = best[side].place;
    enter_contenders(pipeline, first, begin, min(begin + STRETCH_ITEMS, count), least, greatest);
  }
}
#endif

// `found` gets four words for each block: the bits of the least and the greatest element, then
// their positions, which are ULONG_MAX if there is none.
GROUP_KERNEL min_max_blocks(__global ulong* found, BLOCK_PARAMETERS) {
  __local Contender contenders[2][GROUP_ITEMS];
  OPEN_BLOCK;
  const uint lane = GROUP_LANE;
  Contender least = {NAN_RANK, NO_PLACE};
  Contender greatest = least;
#if GROUP_ITEMS > 1
  enter_contenders(&pipeline, first, lane, count, &least, &greatest);
#else
  search_stretches(&pipeline, first, count, &least, &greatest);
#endif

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
    Item value = 0;
    if (place != NO_PLACE) element_at(&pipeline, first + place, &value);
    found[4 * BLOCK_INDEX + side] = AS_ITEM_BITS(value);
    found[4 * BLOCK_INDEX + 2 + side] = place == NO_PLACE ? ULONG_MAX : first + place;
  }
}
