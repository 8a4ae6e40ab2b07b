// sum.cl: the exact sum of each block of integers, and a bound on its running totals.
// Launch: one group for each block, of at most 32768 elements, so no `long` here overflows.
// Needs:  combine.cl.

// A 64-bit term is added in halves. A narrower one counts as a high half alone.
#if ITEM_BYTES == 8
#define HIGH_HALF(term) ((long)((term) >> 32))
#define LOW_HALF(term) ((long)(uint)(term))
#else
#define HIGH_HALF(term) (term)
#define LOW_HALF(term) 0
#endif

// Only scans of narrow integers need the bound.
#define NEGATIVE_PART(term) (ITEM_BYTES < 4 && (term) < 0 ? (term) : 0)

#define ADD_TERM(i)                                        \
  do {                                                     \
    const Item term = term_at(&pipeline, i);               \
    high += HIGH_HALF(term);                               \
    low += LOW_HALF(term);                                 \
    negative += NEGATIVE_PART(term);                       \
  } while (0)

// Each block has three `sums`: of the high halves, of the low ones, and of the negative terms.
GROUP_KERNEL sum_blocks(__global long* sums, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  long high = 0;
  long low = 0;
  long negative = 0;
#if GROUP_ITEMS > 1
  __local long lanes[3][GROUP_ITEMS];
  const uint lane = GROUP_LANE;
  uint done = 0;
  for (; done + TILE_ITEMS <= count; done += TILE_ITEMS) {
    const ulong mine = first + done + lane;
    for (uint j = 0; j < RUN_ITEMS; ++j) ADD_TERM(mine + j * GROUP_ITEMS);
  }
  for (uint k = done + lane; k < count; k += GROUP_ITEMS) ADD_TERM(first + k);
  lanes[0][lane] = high;
  lanes[1][lane] = low;
  lanes[2][lane] = negative;
  LOCAL_BARRIER;

  // Sixteen lanes add up each row's columns, and then one their results.
  if (lane < 3 * 16) {
    __local long* const column = lanes[lane / 16] + lane % 16;
    long sum = 0;
    for (uint k = 0; k < GROUP_ITEMS; k += 16) sum += column[k];
    column[0] = sum;
  }
  LOCAL_BARRIER;
  if (lane < 3) {
    long sum = 0;
    for (uint k = 0; k < 16; ++k) sum += lanes[lane][k];
    sums[3 * BLOCK_INDEX + lane] = sum;
  }
#else
  for (ulong k = 0; k < count; ++k) ADD_TERM(first + k);
  sums[3 * BLOCK_INDEX] = high;
  sums[3 * BLOCK_INDEX + 1] = low;
  sums[3 * BLOCK_INDEX + 2] = negative;
#endif
}
