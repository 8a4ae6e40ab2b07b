// merge_sort.cl: sorts few keys on a GPU, in two launches. Each key counts those that come before
// it, first in its own run and then in all runs. That is far more work than a radix sort does, but
// all of it can be done at once, and a small sort is bound by its launches.
// Launch: sort_runs with an item for each key, then merge_runs with KEY_LANES for each.
// Needs:  sort_keys.cl.
#if GROUP_ITEMS > 1

#define RUN_BITS 9
#define RUN_KEYS (1 << RUN_BITS)
#define KEY_LANES 4
// A lane searches this many runs at a time, so that their loads overlap.
#define LANE_RUNS 4

GROUP_KERNEL sort_runs(SORT_PARAMETERS) {
  __local ItemBits orders[RUN_KEYS];
  const uint me = get_global_id(0);
  const uint first = me / RUN_KEYS * RUN_KEYS;
  const ItemBits key = keys[min(me, size - 1)];
#pragma unroll
  for (uint j = 0; j < RUN_KEYS; j += GROUP_ITEMS) {
    const uint k = first + j + GROUP_LANE;
    orders[j + GROUP_LANE] = k < size ? order_of_key(keys[k], descending) : NAN_RANK;
  }
  LOCAL_BARRIER;
  if (me >= size) return;

  // An equal key comes first if it did before. Neighbouring lanes disagree on that in one row only.
  const ItemBits order = order_of_key(key, descending);
  __local const ItemBits* const own_row = orders + (me - first) / 32 * 32;
  uint place = first;
  for (__local const ItemBits* row = orders; row < own_row; row += 32) {
#pragma unroll
    for (uint j = 0; j < 32; ++j) place += row[j] <= order;
  }
#pragma unroll
  for (uint j = 0; j < 32; ++j) place += j < me % 32 ? own_row[j] <= order : own_row[j] < order;
  for (__local const ItemBits* row = own_row + 32; row < orders + RUN_KEYS; row += 32) {
#pragma unroll
    for (uint j = 0; j < 32; ++j) place += row[j] < order;
  }
  spare_keys[place] = key;
#ifdef WITH_VALUES
  spare_values[place] = values[me];
#endif
}

GROUP_KERNEL merge_runs(SORT_PARAMETERS) {
  __local uint places[GROUP_ITEMS];
  const uint group_keys = GROUP_ITEMS / KEY_LANES;
  const uint me = get_group_id(0) * group_keys + GROUP_LANE % group_keys;
  const ItemBits key = spare_keys[min(me, size - 1)];
  const ItemBits order = order_of_key(key, descending);
  const uint stride = KEY_LANES * RUN_KEYS;
  uint place = 0;
  for (uint first = GROUP_LANE / group_keys * RUN_KEYS; first < size; first += LANE_RUNS * stride) {
    uint before[LANE_RUNS] = {0};
    // A binary search, whose last step comes twice so that it can pass a whole run.
#pragma unroll
    for (uint level = 1; level <= RUN_BITS + 1; ++level) {
      const uint step = max(RUN_KEYS >> level, 1);
#pragma unroll
      for (uint r = 0; r < LANE_RUNS; ++r) {
        const uint k = first + r * stride + before[r] + step - 1;
        const ItemBits other = order_of_key(spare_keys[min(k, size - 1)], descending);
        before[r] += (k < size) & ((other < order) | ((other == order) & (k < me))) ? step : 0;
      }
    }
#pragma unroll
    for (uint r = 0; r < LANE_RUNS; ++r) place += before[r];
  }
  places[GROUP_LANE] = place;
  LOCAL_BARRIER;
  if (GROUP_LANE >= group_keys || me >= size) return;
  for (uint k = 1; k < KEY_LANES; ++k) place += places[GROUP_LANE + k * group_keys];
  keys[place] = key;
#ifdef WITH_VALUES
  values[place] = spare_values[me];
#endif
}

#endif
