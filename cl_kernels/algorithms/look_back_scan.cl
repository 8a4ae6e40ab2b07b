// look_back_scan.cl: a scan in one pass. Each group publishes its block's total, and then looks
// back for the nearest block whose running total is known. It adds the totals from there on in
// order, so the result is that of scan_blocks to the bit. The block is read again from the cache.
// Launch: clear_table, then one group for each block. `output` may be an input.
// Needs:  reduce.cl and scan.cl.
#ifdef LOOKS_BACK
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// So many earlier blocks are looked at together.
#define WINDOW_BLOCKS 128
// It is not one of the window's, so that both can wait for memory at once.
#define IS_PUBLISHER (GROUP_LANE == GROUP_ITEMS - 1)

// The table has four words for each block, after four whose first counts the groups that have
// started. A word holds 32 bits of a number beside a flag, so that one load gets both.
#define TOTAL_OF(block) (table + 4 * (block) + 4)
#define RUNNING_TOTAL_OF(block) (table + 4 * (block) + 6)
#define CARRY_WORDS (sizeof(Carry) == 8 ? 2 : 1)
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
  __local BlockMemory memory;
  __local Window window;
  __local uint ticket;
  __local Item carry;
  const Pipeline pipeline = THE_PIPELINE;
#define FIRST_OF(block) ((ulong)(block) * block_items)
#define COUNT_OF(block) ((uint)min((ulong)block_items, pipeline.size - FIRST_OF(block)))

  // Blocks go to groups as these start, so that the earlier ones are already under way.
  if (IS_PUBLISHER) {
    ticket = atom_inc(table);
    window.nearest = ONLY_TOTALS;
  }
  LOCAL_BARRIER;
  const uint block = ticket;
  Carry total = total_of_block(pipeline, FIRST_OF(block), COUNT_OF(block), &memory);
  if (IS_PUBLISHER) total = publish_once(TOTAL_OF(block), total);

  // A group that has waited long enough does the work of those that it waits for. It finds a
  // missing total itself, and moves its window back to where a running total can be worked out.
  uint end = block;
  for (uint polls = 0;; ++polls) {
    const uint nearest = read_window(&window, table, end, start);
    if (nearest % 2 == 0 && end == block) break;
    if (nearest % 2 == 0) {
      if (IS_PUBLISHER) publish(RUNNING_TOTAL_OF(end - 1), total_of_window(pipeline, &window));
      end = block;
    } else if (polls >= MAX_POLLS && nearest == ONLY_TOTALS) {
      end -= WINDOW_BLOCKS - 1;
    } else if (polls >= MAX_POLLS) {
      const uint late = end - 1 - nearest / 2;
      const Item its_total = total_of_block(pipeline, FIRST_OF(late), block_items, &memory);
      if (IS_PUBLISHER) publish_once(TOTAL_OF(late), its_total);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (IS_PUBLISHER) window.nearest = ONLY_TOTALS;
    LOCAL_BARRIER;
  }

  if (IS_PUBLISHER) {
    const Carry before = total_of_window(pipeline, &window);
    publish(RUNNING_TOTAL_OF(block), CARRIED(before, total));
    carry = before;
  }
  LOCAL_BARRIER;
  scan_block(pipeline, FIRST_OF(block), COUNT_OF(block), carry, output, exclusive, &memory);
}

#endif
