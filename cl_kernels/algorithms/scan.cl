// scan.cl: the running totals of each block, given that of all before it.
// Both shapes group floats alike: into runs, and sixteen runs into a row. A result is
// ((carry and earlier rows) and earlier runs of its row) and its run so far.
// Launch: one group for each block. `output` may be an input.
// Needs:  combine.cl.

// `sums` has, for each block, all that comes before it; or, if `are_totals`, its own total, and
// then `start` comes before them all.
#define SCAN_PARAMETERS                                                                \
  __global const Item* sums, uint are_totals, Item start, __global StoredItem* output, \
      uint exclusive, BLOCK_PARAMETERS
#define CARRY_INTO_BLOCK \
  (are_totals ? total_of_terms(pipeline, start, sums, BLOCK_INDEX) : sums[BLOCK_INDEX])

// Sums of floats pass from block to block with more digits, as they do on the host.
#ifdef CARRIES_DOUBLES
typedef double Carry;
#define CARRIED(carry, total) ((carry) + (total))
#else
typedef Item Carry;
#define CARRIED COMBINED
#endif

INLINED Item total_of_terms(const Pipeline pipeline, Carry total, __global const Item* terms,
                            uint count) {
  for (uint k = 0; k < count; ++k) total = CARRIED(total, terms[k]);
  return total;
}

// Launch: one group.
GROUP_KERNEL totals_to_carries(__global Item* sums, ulong blocks, Item start, PIPELINE_PARAMETERS) {
  const Pipeline pipeline = THE_PIPELINE;
  if (GROUP_LANE != 0) return;
  Carry carry = start;
  for (ulong block = 0; block < blocks; ++block) {
    const Item total = sums[block];
    sums[block] = carry;
    carry = CARRIED(carry, total);
  }
}

#if GROUP_ITEMS > 1

// Scans a tile that the lanes have just loaded, and stores up to `count` results. Returns the carry
// into the next tile.
INLINED Item scan_tile(const Pipeline pipeline, __local Item* tile, uint count, Item carry,
                       __global StoredItem* output, uint exclusive, __local Partials* partials) {
  __local Item* const runs = partials->runs;
  __local Item* const rows = partials->rows;
  const uint lane = GROUP_LANE;
  __local Item* const run = tile + IN_TILE(lane * RUN_ITEMS);

  LOCAL_BARRIER;
  Item within_run[RUN_ITEMS];
  Item total = pipeline.identity;
#pragma unroll
  for (uint k = 0; k < RUN_ITEMS; ++k) {
    const Item next = COMBINED(total, run[k]);
    within_run[k] = exclusive ? total : next;
    total = next;
  }
  runs[PADDED_FOR(16, lane)] = total;
  LOCAL_BARRIER;

  if (lane < 16) {
    __local Item* const row = runs + PADDED_FOR(16, 16 * lane);
    total = pipeline.identity;
#pragma unroll
    for (uint k = 0; k < 16; ++k) {
      const Item next = COMBINED(total, row[k]);
      row[k] = total;
      total = next;
    }
    rows[lane] = total;
  }
  LOCAL_BARRIER;

  Item before_row = carry;
#pragma unroll
  for (uint r = 0; r < 16; ++r) {
    if (r == lane / 16) before_row = carry;
    carry = COMBINED(carry, rows[r]);
  }
  const Item before_run = COMBINED(before_row, runs[PADDED_FOR(16, lane)]);
#pragma unroll
  for (uint k = 0; k < RUN_ITEMS; ++k) run[k] = COMBINED(before_run, within_run[k]);
  LOCAL_BARRIER;

  // A lane reads the very slots that it fills next, so no barrier follows.
#pragma unroll
  for (uint j = 0; j < RUN_ITEMS; ++j) {
    if (j * GROUP_ITEMS + lane < count) STORE_ITEM(tile[LANE_SLOT(j)], j * GROUP_ITEMS, output + lane);
  }
  return carry;
}

GROUP_KERNEL scan_blocks(SCAN_PARAMETERS) {
  __local Item tile[TILE_SLOTS];
  __local Partials partials;
  OPEN_BLOCK;
  Item carry = CARRY_INTO_BLOCK;
  for (uint done = 0; done < count; done += TILE_ITEMS) {
    load_terms(&pipeline, first + done, count - done, tile);
    carry = scan_tile(pipeline, tile, count - done, carry, output + first + done, exclusive, &partials);
  }
}

#elif !defined(ITEM_INFINITY)

// Integers come out the same in any grouping.
GROUP_KERNEL scan_blocks(SCAN_PARAMETERS) {
  OPEN_BLOCK;
  Item total = CARRY_INTO_BLOCK;
  if (exclusive) {
    for (ulong i = first; i < first + count; ++i) {
      const Item term = term_at(&pipeline, i);
      STORE_ITEM(total, i, output);
      total = COMBINED(total, term);
    }
  } else {
    for (ulong i = first; i < first + count; ++i) {
      total = COMBINED(total, term_at(&pipeline, i));
      STORE_ITEM(total, i, output);
    }
  }
}

#else

// Returns the run's total.
INLINED Item scan_run(const Pipeline pipeline, ulong first, uint count, Item before, bool exclusive,
                      __global StoredItem* output) {
  Item total = pipeline.identity;
  for (uint k = 0; k < count; ++k) {
    const Item next = COMBINED(total, term_at(&pipeline, first + k));
    STORE_ITEM(COMBINED(before, exclusive ? total : next), first + k, output);
    total = next;
  }
  return total;
}

GROUP_KERNEL scan_blocks(SCAN_PARAMETERS) {
  OPEN_BLOCK;
  Item before_row = CARRY_INTO_BLOCK;
  Item within_row = pipeline.identity;
  for (uint done = 0; done < count; done += RUN_ITEMS) {
    const ulong at = first + done;
    const Item before = COMBINED(before_row, within_row);
    // Constant arguments let the compiler unroll whole runs.
    const Item run = count - done < RUN_ITEMS
                         ? scan_run(pipeline, at, count - done, before, exclusive, output)
                     : exclusive ? scan_run(pipeline, at, RUN_ITEMS, before, true, output)
                                 : scan_run(pipeline, at, RUN_ITEMS, before, false, output);
    within_row = COMBINED(within_row, run);
    if (done / RUN_ITEMS % 16 == 15) {
      before_row = COMBINED(before_row, within_row);
      within_row = pipeline.identity;
    }
  }
}

#endif
