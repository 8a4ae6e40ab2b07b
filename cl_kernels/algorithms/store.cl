// store.cl: writes a pipeline's elements to an array.
// Launch: one group for each block. `output` may be an input.
// Needs:  query.cl.

#if GROUP_ITEMS > 1

// A store may change an input, so no load moves past it: a GPU's lane makes several first.
#define BATCH_ITEMS 4

GROUP_KERNEL store_blocks(__global StoredItem* output, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  for (ulong k = GROUP_LANE; k < count; k += BATCH_ITEMS * GROUP_ITEMS) {
    Item values[BATCH_ITEMS];
#pragma unroll
    for (uint j = 0; j < BATCH_ITEMS; ++j) {
      if (k + j * GROUP_ITEMS < count) element_at(&pipeline, first + k + j * GROUP_ITEMS, &values[j]);
    }
#pragma unroll
    for (uint j = 0; j < BATCH_ITEMS; ++j) {
      if (k + j * GROUP_ITEMS < count) STORE_ITEM(values[j], first + k + j * GROUP_ITEMS, output);
    }
  }
}

#else

GROUP_KERNEL store_blocks(__global StoredItem* output, BLOCK_PARAMETERS) {
  OPEN_BLOCK;
  for (ulong i = first; i < first + count; ++i) {
    Item value;
    element_at(&pipeline, i, &value);
    STORE_ITEM(value, i, output);
  }
}

#endif
