// look_back_scan.cl: a scan in one pass. Each group holds its block in local memory, publishes the
// block's total, and looks back for the nearest block whose running total is known. It adds the
// totals from there on in order, so the result is that of scan_blocks to the bit.
// Launch: clear_table, then one group for each block, of up to BLOCK_TILES tiles. `output` may be
//         an input.
// Needs:  reduce.cl and scan.cl.
#ifdef LOOKS_BACK
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define BLOCK_TILES 2
// So many earlier blocks are looked at together. The last lane, which publishes, has none of them,
// so that both can wait for memory at once.
#define WINDOW_BLOCKS 64

// The table has two numbers for each block, after 32 bytes whose first word counts the groups that
// have started. A word holds 32 bits of a number beside a flag, so that one load gets both.
#define CARRY_WORDS (sizeof(Carry) == 8 ? 2 : 1)
#define TOTAL_OF(block) (table + 4 + 2 * CARRY_WORDS * (block))
#define RUNNING_TOTAL_OF(block) (TOTAL_OF(block) + CARRY_WORDS)
#define PUBLISHED ((ulong)1 << 32)

typedef union {
  uint parts[2];
  Carry value;
} CarryParts;

INLINED bool read_published(volatile __global const ulong* words, Carry* value) {
  const ulong low = words[0];
  const ulong high = CARRY_WORDS == 2 ? words[1] : low;
  const CarryParts carry = {{(uint)low, (uint)high}};
  *value = carry.value;
  return (low & high & PUBLISHED) != 0;
}

INLINED void publish(volatile __global ulong* words, Carry value) {
  CarryParts carry = {{0, 0}};
  carry.value = value;
  for (uint w = 0; w < CARRY_WORDS; ++w) words[w] = PUBLISHED | carry.parts[w];
}

// Returns the value that was published first. A block's own group waits for this before it writes,
// so a total that another group has made of overwritten elements never counts.
INLINED Carry publish_once(volatile __global ulong* words, Carry value) {
  CarryParts carry = {{0, 0}};
  carry.value = value;
  for (uint w = 0; w < CARRY_WORDS; ++w) {
    const ulong old = atom_cmpxchg(words + w, 0UL, PUBLISHED | carry.parts[w]);
    if (old != 0) carry.parts[w] = (uint)old;
  }
  return carry.value;
}

typedef struct {
  Carry values[WINDOW_BLOCKS];  // From the latest block back. A running total, where there is one.
  // Twice the place of the first block that has a running total, or else no total. Odd if that.
  uint nearest;
} Window;

#define ONLY_TOTALS (2 * WINDOW_BLOCKS + 1)

// Reads what the blocks before `end` have published, and returns `nearest`.
INLINED uint read_window(__local Window* window, volatile __global ulong* table, uint end,
                         Item start) {
  const uint lane = GROUP_LANE;
  if (lane < WINDOW_BLOCKS) {
    Carry total = start;
    Carry running_total = start;
    const bool has_total = lane >= end || read_published(TOTAL_OF(end - 1 - lane), &total);
    const bool has_running_total =
        lane >= end || read_published(RUNNING_TOTAL_OF(end - 1 - lane), &running_total);
    window->values[lane] = has_running_total ? running_total : total;
    if (has_running_total || !has_total) atomic_min(&window->nearest, 2 * lane + !has_running_total);
  }
  LOCAL_BARRIER;
  return window->nearest;
}

INLINED Carry total_of_window(const Pipeline pipeline, __local const Window* window) {
  uint k = window->nearest / 2;
  Carry carry = window->values[k];
#pragma unroll 8
  while (k > 0) carry = CARRIED(carry, window->values[--k]);
  return carry;
}

GROUP_KERNEL scan_looking_back(volatile __global ulong* table, Item start,
                               __global StoredItem* output, uint exclusive, BLOCK_PARAMETERS) {
  __local Item tiles[BLOCK_TILES][TILE_SLOTS];
  __local Partials partials;
  __local Window window;
  __local uint ticket;
  __local Item carry_into_block;
  const Pipeline pipeline = THE_PIPELINE;

  // Blocks go to groups as these start, so that the earlier ones are already under way.
  if (IS_LAST_LANE) {
    ticket = atom_inc(table);
    window.nearest = ONLY_TOTALS;
  }
  LOCAL_BARRIER;
  const uint block = ticket;
  const ulong first = (ulong)block * block_items;
  const uint count = (uint)min((ulong)block_items, pipeline.size - first);
  for (uint t = 0; t * TILE_ITEMS < count; ++t) {
    load_terms(&pipeline, first + t * TILE_ITEMS, count - t * TILE_ITEMS, tiles[t]);
  }
  for (uint t = 0; t * TILE_ITEMS < count; ++t) fold_tile(pipeline, t, tiles[t], &partials);
  Carry total = total_of_rows(pipeline, &partials);
  if (IS_LAST_LANE) total = publish_once(TOTAL_OF(block), total);

  // A group that has waited long enough does the work of those that it waits for. It finds a
  // missing total itself, and moves its window back to where a running total can be worked out.
  uint end = block;
  for (uint polls = 0;; ++polls) {
    const uint nearest = read_window(&window, table, end, start);
    if (nearest % 2 == 0 && end == block) break;
    if (nearest % 2 == 0) {
      if (IS_LAST_LANE) publish(RUNNING_TOTAL_OF(end - 1), total_of_window(pipeline, &window));
      end = block;
    } else if (polls >= MAX_POLLS && nearest == ONLY_TOTALS) {
      end -= WINDOW_BLOCKS - 1;
    } else if (polls >= MAX_POLLS) {
      const uint late = end - 1 - nearest / 2;
      const Item its_total =
          total_of_block(pipeline, (ulong)late * block_items, block_items, tiles[0], &partials);
      // OpenCL only promises that a group sees its own stores, so it stores whichever total won.
      if (IS_LAST_LANE) publish(TOTAL_OF(late), publish_once(TOTAL_OF(late), its_total));
      load_terms(&pipeline, first, count, tiles[0]);  // That tile was borrowed.
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (IS_LAST_LANE) window.nearest = ONLY_TOTALS;
    LOCAL_BARRIER;
  }

  if (IS_LAST_LANE) {
    const Carry before = total_of_window(pipeline, &window);
    publish(RUNNING_TOTAL_OF(block), CARRIED(before, total));
    carry_into_block = before;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  Item carry = carry_into_block;
  for (uint t = 0; t * TILE_ITEMS < count; ++t) {
    carry = scan_tile(pipeline, tiles[t], count - t * TILE_ITEMS, carry,
                      output + first + t * TILE_ITEMS, exclusive, &partials);
  }
}

#endif
