// radix_sort.cl: sorts a byte at a time from the lowest, and reads the keys twice for each.
// Launch: for each byte, count_digits and move_by_digit with one group for each span of keys, and
//         between them, on a GPU, sum_digits with 256 groups. Or on a CPU, sort_few as one group.
// Needs:  sort_keys.cl; LANE_KEYS, which is odd and at most 15.
#ifndef LOOKS_BACK

#define OPEN_SPAN                             \
  const uint begin = get_group_id(0) * span; \
  const uint end = min(begin + span, size)

#if GROUP_ITEMS > 1

#define TILE_KEYS (GROUP_ITEMS * LANE_KEYS)
#define IN_COUNTERS(k) PADDED_FOR(16, k)

typedef struct {
  ItemBits keys[TILE_KEYS];
#ifdef WITH_VALUES
  ushort origins[TILE_KEYS];  // Where in the tile each key was at first.
#endif
  uint counters[IN_COUNTERS(8 * GROUP_ITEMS)];
  uint sums[LANE_SUMS_SIZE];
} SortTile;

INLINED void load_keys(__local SortTile* tile, __global const ItemBits* keys, uint count) {
  ItemBits mine[LANE_KEYS];
#pragma unroll
  for (uint j = 0; j < LANE_KEYS; ++j) mine[j] = keys[min(j * GROUP_ITEMS + GROUP_LANE, count - 1)];
#pragma unroll
  for (uint j = 0; j < LANE_KEYS; ++j) {
    const uint k = j * GROUP_ITEMS + GROUP_LANE;
    tile->keys[k] = mine[j];
#ifdef WITH_VALUES
    tile->origins[k] = k;
#endif
  }
  LOCAL_BARRIER;
}

// Sorts the first `count` of a tile by four bits. Each lane counts its own run of keys, so that
// nothing is atomic, and one sum over all lanes' counts gives every key its place.
INLINED void sort_by_nibble(__local SortTile* tile, uint count, uint shift, uint descending) {
  const uint lane = GROUP_LANE;
  ItemBits keys[LANE_KEYS];
#ifdef WITH_VALUES
  ushort origins[LANE_KEYS];
#endif
  uint marks[LANE_KEYS];  // A key's nibble, and above it how many before it in the run share that.
  ulong seen = 0;         // Sixteen counts of four bits.
#pragma unroll
  for (uint j = 0; j < LANE_KEYS; ++j) {
    const uint k = lane * LANE_KEYS + j;
    keys[j] = tile->keys[k];
#ifdef WITH_VALUES
    origins[j] = tile->origins[k];
#endif
    const uint nibble = k < count ? digit_of_key(keys[j], shift, descending) & 15 : 15;
    marks[j] = (uint)(seen >> (4 * nibble)) << 4 | nibble;
    seen += (ulong)1 << (4 * nibble);
  }

  // Nibbles n and n + 8 share a word, which halves the work of the sum.
  __local uint* const column = tile->counters + IN_COUNTERS(lane);
#pragma unroll
  for (uint n = 0; n < 8; ++n) {
    column[n * IN_COUNTERS(GROUP_ITEMS)] =
        ((uint)seen >> (4 * n) & 15) | ((uint)(seen >> 32) >> (4 * n) & 15) << 16;
  }
  LOCAL_BARRIER;

  __local uint* const row = tile->counters + IN_COUNTERS(8 * lane);
  uint within_row[8];
  uint sum = 0;
#pragma unroll
  for (uint k = 0; k < 8; ++k) {
    within_row[k] = sum;
    sum += row[k];
  }
  uint total;
  sum = sum_of_earlier_lanes(sum, tile->sums, &total);
  sum += total << 16;
#pragma unroll
  for (uint k = 0; k < 8; ++k) row[k] = sum + within_row[k];
  LOCAL_BARRIER;

#pragma unroll
  for (uint j = 0; j < LANE_KEYS; ++j) {
    const uint both = column[(marks[j] & 7) * IN_COUNTERS(GROUP_ITEMS)];
    const uint place = (marks[j] & 8 ? both >> 16 : both & 0xffff) + (marks[j] >> 4 & 15);
    tile->keys[place] = keys[j];
#ifdef WITH_VALUES
    tile->origins[place] = origins[j];
#endif
  }
  LOCAL_BARRIER;
}

// `table` gets 256 counts for each span.
GROUP_KERNEL count_digits(SORT_PARAMETERS, uint shift, uint span, __global uint* table) {
  __local uint counts[256];
  OPEN_SPAN;
  counts[GROUP_LANE] = 0;
  LOCAL_BARRIER;
  for (uint k = begin + GROUP_LANE; k < end; k += TILE_KEYS) {
    ItemBits mine[LANE_KEYS];
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) mine[j] = keys[min(k + j * GROUP_ITEMS, end - 1)];
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) {
      if (k + j * GROUP_ITEMS < end) atomic_inc(counts + digit_of_key(mine[j], shift, descending));
    }
  }
  LOCAL_BARRIER;
  table[256 * get_group_id(0) + GROUP_LANE] = counts[GROUP_LANE];
}

// Each count becomes the sum of its digit's in earlier spans, and one more row gets the totals.
GROUP_KERNEL sum_digits(uint spans, __global uint* table) {
  __local uint sums[LANE_SUMS_SIZE];
  __global uint* const column = table + get_group_id(0);
  const uint span = (spans + GROUP_ITEMS - 1) / GROUP_ITEMS;
  const uint begin = GROUP_LANE * span;
  const uint end = min(begin + span, spans);
  uint sum = 0;
  for (uint s = begin; s < end; ++s) sum += column[256 * s];
  uint total;
  sum = sum_of_earlier_lanes(sum, sums, &total);
  for (uint s = begin; s < end; ++s) {
    const uint count = column[256 * s];
    column[256 * s] = sum;
    sum += count;
  }
  if (GROUP_LANE == 0) column[256 * spans] = total;
}

// Sorts each tile where it lies, so that keys with one digit leave side by side.
GROUP_KERNEL move_by_digit(SORT_PARAMETERS, uint shift, uint span, __global const uint* table) {
  __local SortTile tile;
  __local uint offsets[256];  // From a digit's places in the tile to those in the output.
  __local ushort starts[256];
  __local ushort ends[256];
  OPEN_SPAN;
  const uint lane = GROUP_LANE;
  uint total;
  // Each lane looks after one digit.
  uint next = table[256 * get_group_id(0) + lane] +
              sum_of_earlier_lanes(table[256 * get_num_groups(0) + lane], tile.sums, &total);

  for (uint first = begin; first < end; first += TILE_KEYS) {
    const uint count = min(end - first, (uint)TILE_KEYS);
    starts[lane] = ends[lane] = 0;
    load_keys(&tile, keys + first, count);
    sort_by_nibble(&tile, count, shift, descending);
    sort_by_nibble(&tile, count, shift + 4, descending);

    ItemBits sorted[LANE_KEYS];
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) {
      const uint k = j * GROUP_ITEMS + lane;
      sorted[j] = tile.keys[k];
      const uint digit = digit_of_key(sorted[j], shift, descending);
      const uint previous = digit_of_key(tile.keys[max(k, 1u) - 1], shift, descending);
      if (digit != previous && k < count) starts[digit] = ends[previous] = k;
    }
    if (lane == 0) ends[digit_of_key(tile.keys[count - 1], shift, descending)] = count;
    LOCAL_BARRIER;
    offsets[lane] = next - starts[lane];
    next += ends[lane] - starts[lane];
    LOCAL_BARRIER;

    // A lane reads only those origins that it sets next, so no barrier follows.
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) {
      const uint k = j * GROUP_ITEMS + lane;
      const uint place = offsets[digit_of_key(sorted[j], shift, descending)] + k;
      if (k < count) {
        spare_keys[place] = sorted[j];
#ifdef WITH_VALUES
        spare_values[place] = values[first + tile.origins[k]];
#endif
      }
    }
  }
}

#else

INLINED void count_span(__global const ItemBits* keys, uint begin, uint end, uint shift,
                        uint descending, uint* counts) {
  for (uint digit = 0; digit < 256; ++digit) counts[digit] = 0;
  for (uint k = begin; k < end; ++k) ++counts[digit_of_key(keys[k], shift, descending)];
}

// `size` is where the span ends. `next` holds each digit's first place.
INLINED void move_span(SORT_PARAMETERS, uint begin, uint shift, uint* next) {
  for (uint k = begin; k < size; ++k) {
    const ItemBits key = keys[k];
    const uint place = next[digit_of_key(key, shift, descending)]++;
    spare_keys[place] = key;
#ifdef WITH_VALUES
    spare_values[place] = values[k];
#endif
  }
}

INLINED void sort_by_digit(SORT_PARAMETERS, uint shift) {
  uint next[256];
  count_span(keys, 0, size, shift, descending, next);
  for (uint digit = 0, sum = 0; digit < 256; ++digit) {
    const uint count = next[digit];
    next[digit] = sum;
    sum += count;
  }
  move_span(keys, values, spare_keys, spare_values, size, descending, 0, shift, next);
}

GROUP_KERNEL sort_few(SORT_PARAMETERS) {
  for (uint shift = 0; shift < 8 * ITEM_BYTES; shift += 16) {
    sort_by_digit(keys, values, spare_keys, spare_values, size, descending, shift);
    sort_by_digit(spare_keys, spare_values, keys, values, size, descending, shift + 8);
  }
}

GROUP_KERNEL count_digits(SORT_PARAMETERS, uint shift, uint span, __global uint* table) {
  OPEN_SPAN;
  uint counts[256];
  count_span(keys, begin, end, shift, descending, counts);
  for (uint digit = 0; digit < 256; ++digit) table[256 * get_group_id(0) + digit] = counts[digit];
}

// Spans are few, so each sums the table for itself, and saves a launch.
GROUP_KERNEL move_by_digit(SORT_PARAMETERS, uint shift, uint span, __global const uint* table) {
  OPEN_SPAN;
  uint next[256];
  uint totals[256];
  for (uint digit = 0; digit < 256; ++digit) totals[digit] = 0;
  for (uint s = 0; s < get_num_groups(0); ++s) {
    for (uint digit = 0; digit < 256 && s == get_group_id(0); ++digit) next[digit] = totals[digit];
    for (ulong digit = 0; digit < 256; ++digit) totals[digit] += table[256 * s + digit];
  }
  for (uint digit = 0, sum = 0; digit < 256; sum += totals[digit++]) next[digit] += sum;
  move_span(keys, values, spare_keys, spare_values, end, descending, begin, shift, next);
}

#endif
#endif
