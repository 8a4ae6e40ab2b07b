// onesweep.cl: a radix sort that reads the keys once to count all their digits, and then once for
// each byte. A tile learns where its keys go by looking back at what earlier tiles have published.
// Launch: clear_table with a group for each row before the tiles'; count_all_digits with any
//         number; then for each pass, sweep with one for each tile.
// Needs:  sort_keys.cl; LANE_KEYS.
#ifdef LOOKS_BACK

#define TILE_KEYS (GROUP_ITEMS * LANE_KEYS)
// An even number of passes ends in the caller's array.
#define PASSES (ITEM_BYTES < 2 ? 2 : ITEM_BYTES)

// The table has rows of 256 words: for each pass, where each digit's keys begin; then one with
// each pass's next tile; and then one for each tile, with a status for each digit.
#define STARTS_OF(pass) (table + 256 * (pass))
#define NEXT_TILE_OF(pass) (table + 256 * PASSES + (pass))
#define STATUSES (table + 256 * (PASSES + 1))

// A status is a count of keys, below two bits that say of which: this tile's, or also all earlier
// tiles'. The bits count on from pass to pass, so that what one pass leaves is empty to the next.
#define COUNT_MASK 0x3fffffffu
#define OF_ONE_TILE 0x40000000u
#define OF_ALL_TILES 0x80000000u
#define EMPTY_IN(pass) ((pass) << 31)
// So many statuses are read at a time.
#define LOOK_BACK_TILES 2

// Each team of lanes has a part of the tile, and counters of its own. A warp makes the best team.
#define TEAM_LANES 32
#define TEAMS (GROUP_ITEMS / TEAM_LANES)
#define TEAM_KEYS (TEAM_LANES * LANE_KEYS)
// The digit of the places past the last key.
#define NO_DIGIT 256

// Equal integers are alike, so nothing need tell which came first.
#if defined(WITH_VALUES) || defined(ITEM_INFINITY)
#define KEEPS_ORIGINS
#endif

INLINED void count_key(ItemBits key, uint descending, __local uint* counts) {
#pragma unroll
  for (uint pass = 0; pass < PASSES; ++pass) {
    atomic_inc(counts + 256 * pass + digit_of_key(key, 8 * pass, descending));
  }
}

GROUP_KERNEL count_all_digits(SORT_PARAMETERS, __global uint* table) {
  __local uint counts[PASSES * 256];
  __local uint sums[LANE_SUMS_SIZE];
  const uint lane = GROUP_LANE;
  for (uint pass = 0; pass < PASSES; ++pass) counts[256 * pass + lane] = 0;
  LOCAL_BARRIER;
  for (uint tile = get_group_id(0); tile * TILE_KEYS < size; tile += get_num_groups(0)) {
    STATUSES[256 * tile + lane] = EMPTY_IN(0);
    const uint first = tile * TILE_KEYS + lane;
    if (size - tile * TILE_KEYS < TILE_KEYS) {
      for (uint k = first; k < size; k += GROUP_ITEMS) count_key(keys[k], descending, counts);
      continue;
    }
    ItemBits held[LANE_KEYS];
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) held[j] = (keys + first)[j * GROUP_ITEMS];
#pragma unroll
    for (uint j = 0; j < LANE_KEYS; ++j) count_key(held[j], descending, counts);
  }
  for (uint pass = 0; pass < PASSES; ++pass) {
    LOCAL_BARRIER;
    uint total;
    atomic_add(STARTS_OF(pass) + lane, sum_of_earlier_lanes(counts[256 * pass + lane], sums, &total));
  }
}

// How many keys of the tiles before `tile` have this lane's digit. If one is slow to say, the lane
// counts them itself, so it never depends on another group's progress.
INLINED uint keys_before(uint tile, __global const ItemBits* keys, uint pass, uint descending,
                         volatile __global const uint* column) {
  uint before = 0;
  uint polls = 0;
  while (tile > 0) {
    uint statuses[LOOK_BACK_TILES];
#pragma unroll
    for (uint i = 0; i < LOOK_BACK_TILES; ++i) {
      statuses[i] = column[256 * max((int)(tile - 1 - i), 0)] - EMPTY_IN(pass);
    }
    bool is_known = true;
#pragma unroll
    for (uint i = 0; i < LOOK_BACK_TILES; ++i) {
      is_known = is_known && tile > 0 && statuses[i] > COUNT_MASK;
      if (is_known) {
        before += statuses[i] & COUNT_MASK;
        tile = statuses[i] & OF_ALL_TILES ? 0 : tile - 1;
      }
    }
    if (statuses[0] <= COUNT_MASK && ++polls > MAX_POLLS) {
      --tile;
#pragma unroll 1
      for (uint k = tile * TILE_KEYS; k < (tile + 1) * TILE_KEYS; ++k) {
        before += digit_of_key(keys[k], 8 * pass, descending) == GROUP_LANE;
      }
    }
  }
  return before;
}

// Sorts a tile in local memory, so that keys with one digit leave side by side. A key takes its
// place from an atomic counter. That is stable only if the lanes of a team take their turns in
// order, which OpenCL does not promise. So the order is checked, and put right if need be.
GROUP_KERNEL sweep(SORT_PARAMETERS, uint pass, __global uint* table) {
  __local ItemBits sorted[TILE_KEYS];
#ifdef KEEPS_ORIGINS
  __local ushort origins[TILE_KEYS];  // Where in the tile each key was.
#endif
  __local uint counters[TEAMS][NO_DIGIT + 1];
  __local uint sums[LANE_SUMS_SIZE];
  __local uint* const offsets = sums;  // From a digit's places in the tile to those in the output.
  __local uint ticket;
  __local uint is_unstable;
  const uint lane = GROUP_LANE;
  const uint shift = 8 * pass;

  // Tiles go to groups as these start, so that the earlier ones are already under way.
  if (lane == 0) {
    ticket = atomic_inc(NEXT_TILE_OF(pass));
    is_unstable = false;
  }
#pragma unroll
  for (uint team = 0; team < TEAMS; ++team) counters[team][lane] = 0;
  LOCAL_BARRIER;
  const uint tile = ticket;
  const uint first = tile * TILE_KEYS;
  const uint count = min(size - first, (uint)TILE_KEYS);
  const uint origin = lane / TEAM_LANES * TEAM_KEYS + lane % TEAM_LANES;
  const int left = count - origin;
  __local uint* const ours = counters[lane / TEAM_LANES];

  ItemBits held[LANE_KEYS];
#pragma unroll
  for (int j = 0; j < LANE_KEYS; ++j) {
    held[j] = j * TEAM_LANES < left ? (keys + first + origin)[j * TEAM_LANES] : 0;
  }
  const uint start_in_output = STARTS_OF(pass)[lane];
#define HELD_DIGIT(j) ((j) * TEAM_LANES < left ? digit_of_key(held[j], shift, descending) : NO_DIGIT)
#pragma unroll
  for (int j = 0; j < LANE_KEYS; ++j) atomic_inc(ours + HELD_DIGIT(j));
  LOCAL_BARRIER;

  // Each lane looks after one digit, and turns the teams' counts into their first places.
  uint in_tile = 0;
#pragma unroll
  for (uint team = 0; team < TEAMS; ++team) in_tile += counters[team][lane];
  volatile __global uint* const column = STATUSES + lane;
  column[256 * tile] = EMPTY_IN(pass) + OF_ONE_TILE + in_tile;
  uint total;
  const uint start = sum_of_earlier_lanes(in_tile, sums, &total);
#pragma unroll
  for (uint team = 0, next = start; team < TEAMS; ++team) {
    const uint in_team = counters[team][lane];
    counters[team][lane] = next;
    next += in_team;
  }
  if (lane < TEAMS) {
    counters[lane][NO_DIGIT] = clamp(count, lane * TEAM_KEYS, (lane + 1) * TEAM_KEYS);
  }
  LOCAL_BARRIER;

#pragma unroll
  for (int j = 0; j < LANE_KEYS; ++j) {
    const uint place = atomic_inc(ours + HELD_DIGIT(j));
    sorted[place] = held[j];
#ifdef KEEPS_ORIGINS
    origins[place] = origin + j * TEAM_LANES;
#endif
  }
  const uint before = keys_before(tile, keys, pass, descending, column);
  column[256 * tile] = EMPTY_IN(pass) + OF_ALL_TILES + before + in_tile;
  offsets[lane] = start_in_output + before - start;
  LOCAL_BARRIER;

  bool out_of_order = false;
#pragma unroll
  for (uint j = 0; j < LANE_KEYS; ++j) {
    const uint k = j * GROUP_ITEMS + lane;
    const uint previous = j == 0 ? max(k, 1u) - 1 : k - 1;
    const ItemBits key = sorted[k];
    const uint digit = digit_of_key(key, shift, descending);
    const uint place = offsets[digit] + k;
#ifdef KEEPS_ORIGINS
    out_of_order |= (k < count) & (origins[previous] > origins[k]) &
                    (digit_of_key(sorted[previous], shift, descending) == digit);
#else
    // The earlier passes have sorted the tile by its lower digits.
    const ItemBits digits_so_far = ((ItemBits)256 << shift) - 1;
    out_of_order |= (k < count) & ((order_of_key(sorted[previous], descending) & digits_so_far) >
                                   (order_of_key(key, descending) & digits_so_far));
#endif
    if (k >= count) continue;
    spare_keys[place] = key;
#ifdef WITH_VALUES
    spare_values[place] = values[first + origins[k]];
#endif
  }
  if (out_of_order) atomic_or(&is_unstable, true);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (!is_unstable || lane % TEAM_LANES != 0) return;

  // One lane of each team moves its keys again, from the last, where the counters now stand.
#pragma unroll 1
  for (uint k = min(origin + TEAM_KEYS, count); k-- > origin;) {
    const ItemBits key = keys[first + k];
    const uint digit = digit_of_key(key, shift, descending);
    const uint place = offsets[digit] + --ours[digit];
    spare_keys[place] = key;
#ifdef WITH_VALUES
    spare_values[place] = values[first + k];
#endif
  }
}

#endif
