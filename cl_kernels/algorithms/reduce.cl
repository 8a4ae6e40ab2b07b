// reduce.cl: the total of each block.
// Both shapes combine floats 0 and 1, 2 and 3, and so on, then those pairs likewise. Blocks are
// powers of two, so their totals are nodes of one tree over the whole input, whatever their size.
// Launch: one group for each block, of at most 32768 elements.
// Needs:  combine.cl.

#if GROUP_ITEMS > 1

#define ROW_OF_LANE PADDED_FOR(16, 16 * (GROUP_LANE % 16))

// Keeps the totals of the rows of a block's tile number `t`, which the lanes have just loaded.
INLINED void fold_tile(const Pipeline pipeline, uint t, __local const Item* tile,
                       __local Partials* partials) {
  const uint lane = GROUP_LANE;
  __local const Item* const run = tile + IN_TILE(lane * RUN_ITEMS);
  if (t == 0) partials->rows[PADDED_FOR(16, lane)] = pipeline.identity;
  LOCAL_BARRIER;
  partials->runs[PADDED_FOR(16, lane)] = RUN_ITEMS == 8 ? FOLD_8(run, 0) : FOLD_16(run);
  LOCAL_BARRIER;
  if (lane < 16) partials->rows[PADDED_FOR(16, 16 * t + lane)] = FOLD_16(partials->runs + ROW_OF_LANE);
}

// The total of the folded tiles. Only the last lane gets it.
INLINED Item total_of_rows(const Pipeline pipeline, __local Partials* partials) {
  LOCAL_BARRIER;
  if (GROUP_LANE < 16) partials->runs[GROUP_LANE] = FOLD_16(partials->rows + ROW_OF_LANE);
  LOCAL_BARRIER;
  return IS_LAST_LANE ? FOLD_16(partials->runs) : pipeline.identity;
}

INLINED Item total_of_block(const Pipeline pipeline, ulong first, uint count, __local Item* tile,
                            __local Partials* partials) {
  for (uint t = 0; t * TILE_ITEMS < count; ++t) {
    load_terms(&pipeline, first + t * TILE_ITEMS, count - t * TILE_ITEMS, tile);
    fold_tile(pipeline, t, tile, partials);
  }
  return total_of_rows(pipeline, partials);
}

GROUP_KERNEL reduce_blocks(__global Item* totals, BLOCK_PARAMETERS) {
  __local Item tile[TILE_SLOTS];
  __local Partials partials;
  OPEN_BLOCK;
  const Item total = total_of_block(pipeline, first, count, tile, &partials);
  if (IS_LAST_LANE) totals[BLOCK_INDEX] = total;
}

#elif !defined(ITEM_INFINITY)

// Integers come out the same in any grouping, and compilers vectorise this one best.
GROUP_KERNEL reduce_blocks(__global Item* totals, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  Item total = pipeline.identity;
  for (ulong k = 0; k < count; ++k) total = COMBINED(total, term_at(&pipeline, first + k));
  totals[BLOCK_INDEX] = total;
}

#else

// A level at a time, between two arrays, since that is what compilers vectorise.
INLINED Item fold_256(const Pipeline pipeline, Item* values) {
  Item pairs[128];
  for (int k = 0; k < 128; ++k) pairs[k] = FOLD_2(values, 2 * k);
  for (int k = 0; k < 64; ++k) values[k] = FOLD_2(pairs, 2 * k);
  for (int k = 0; k < 32; ++k) pairs[k] = FOLD_2(values, 2 * k);
  for (int k = 0; k < 16; ++k) values[k] = FOLD_2(pairs, 2 * k);
  return FOLD_16(values);
}

GROUP_KERNEL reduce_blocks(__global Item* totals, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  Item terms[256];
  Item rows[256];
  for (uint r = 0; r < 256; ++r) rows[r] = pipeline.identity;
  for (uint r = 0; r * 256 < count; ++r) {
    const ulong present = min(count - r * 256, 256u);
    for (ulong k = 0; k < present; ++k) terms[k] = term_at(&pipeline, first + r * 256 + k);
    for (ulong k = present; k < 256; ++k) terms[k] = pipeline.identity;
    rows[r] = fold_256(pipeline, terms);
  }
  totals[BLOCK_INDEX] = fold_256(pipeline, rows);
}

#endif
