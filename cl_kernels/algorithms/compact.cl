// compact.cl: counts the elements that pass a pipeline's filters, and packs them in order.
// Launch: one group for each block.
// Needs:  query.cl.

GROUP_KERNEL count_blocks(__global uint* counts, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  Item value;
  uint kept = 0;
#if GROUP_ITEMS > 1
  __local uint sums[LANE_SUMS_SIZE];
  uint done = 0;
  for (; done + TILE_ITEMS <= count; done += TILE_ITEMS) {
    const ulong mine = first + done + GROUP_LANE;
    for (uint j = 0; j < RUN_ITEMS; ++j) kept += element_at(&pipeline, mine + j * GROUP_ITEMS, &value);
  }
  for (uint k = done + GROUP_LANE; k < count; k += GROUP_ITEMS) {
    kept += element_at(&pipeline, first + k, &value);
  }
  sum_of_earlier_lanes(kept, sums, &kept);
#else
  for (ulong k = 0; k < count; ++k) kept += element_at(&pipeline, first + k, &value);
#endif
  if (GROUP_LANE == 0) counts[BLOCK_INDEX] = kept;
}

// Block b fills `output` from `starts[b]`, and counts again. It stops short of `starts[b + 1]`, as
// the device that counted first may have rounded the predicate another way.
GROUP_KERNEL compact_blocks(__global const ulong* starts, __global StoredItem* output,
                            __global uint* counts, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  __global StoredItem* const packed = output + starts[BLOCK_INDEX];
  const uint room = (uint)(starts[BLOCK_INDEX + 1] - starts[BLOCK_INDEX]);
  uint kept = 0;
#if GROUP_ITEMS > 1
  __local uint places[IN_TILE(TILE_ITEMS)];
  __local uint sums[LANE_SUMS_SIZE];
  __local uint* const run = places + IN_TILE(GROUP_LANE * RUN_ITEMS);
  for (uint done = 0; done < count; done += TILE_ITEMS) {
    const ulong mine = first + done + GROUP_LANE;
    Item values[RUN_ITEMS];
    bool passed[RUN_ITEMS];
#pragma unroll
    for (uint j = 0; j < RUN_ITEMS; ++j) {
      // Lanes past the end repeat the last element, since a branch would make loads wait in turn.
      const ulong i = mine + j * GROUP_ITEMS;
      values[j] = 0;
      passed[j] = element_at(&pipeline, min(i, pipeline.size - 1), &values[j]) & (i < pipeline.size);
    }
#pragma unroll
    for (uint j = 0; j < RUN_ITEMS; ++j) places[LANE_SLOT(j)] = passed[j];
    LOCAL_BARRIER;

    uint flags = 0;
#pragma unroll
    for (uint k = 0; k < RUN_ITEMS; ++k) flags += run[k] << k;
    uint in_run = 0;
#pragma unroll
    for (uint k = 0; k < RUN_ITEMS; ++k) in_run += (flags >> k) & 1;
    uint in_tile;
    uint place = kept + sum_of_earlier_lanes(in_run, sums, &in_tile);
#pragma unroll
    for (uint k = 0; k < RUN_ITEMS; ++k) {
      run[k] = place;
      place += (flags >> k) & 1;
    }
    kept += in_tile;
    LOCAL_BARRIER;

#pragma unroll
    for (uint j = 0; j < RUN_ITEMS; ++j) {
      place = places[LANE_SLOT(j)];
      if (passed[j] && place < room) STORE_ITEM(values[j], place, packed);
    }
  }
#else
  // Every element is written and only some advance the place, as a branch would be mispredicted.
  for (uint done = 0; done < count; done += 256) {
    const ulong present = min(count - done, 256u);
    Item survivors[256];
    ulong found = 0;
#pragma unroll 4
    for (ulong k = 0; k < present; ++k) {
      Item value = 0;
      const bool passed = element_at(&pipeline, first + done + k, &value);
      survivors[found] = value;
      found += passed;
    }
    const ulong fitting = min(found, (ulong)sub_sat(room, kept));
    for (ulong k = 0; k < fitting; ++k) STORE_ITEM(survivors[k], kept + k, packed);
    kept += found;
  }
#endif
  if (GROUP_LANE == 0) counts[BLOCK_INDEX] = kept;
}
