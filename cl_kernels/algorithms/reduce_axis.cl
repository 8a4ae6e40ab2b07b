// reduce_axis.cl: one level of a reduction along an axis.
// The input is slabs of `length` rows, each of `width` elements. A number of rows, the fan-in,
// become one row of totals. It is a power of two, so that the totals are nodes of reduce.cl's tree.
// The first level reads the pipeline from `first_row` on, and each later one the level before.
// Launch: a lane for each of `outputs` on a GPU, and any number of groups on a CPU.
// Needs:  combine.cl. BUILT_IN_SUM and WITH_POSITIONS may be defined.

// The last slab ends early, at `end_row`, if the input does.
#define LEVEL_PARAMETERS                                                                         \
  __global Item *restrict totals, __global long *positions, __global const Item *earlier,        \
      __global const long *earlier_positions, ulong first_row, ulong end_row, ulong length,      \
      ulong width, ulong outputs
#define LEVEL_ARGUMENTS \
  totals, positions, earlier, earlier_positions, first_row, end_row, length, width, outputs
#define TERM(i) (is_first ? term_at(&pipeline, i) : earlier[i])

// As `reduce` gives it: a sum is never -0, and all NaNs are the same.
INLINED Item finished_total(Item total) {
#if defined(BUILT_IN_SUM) && defined(ITEM_INFINITY)
  const ItemBits size = AS_ITEM_BITS(total) & (ItemBits)(ITEM_SIGN - 1);
  const ItemBits quiet_nan = ITEM_INFINITY | ITEM_INFINITY >> 1;
  return AS_ITEM(size == 0 ? size : size > ITEM_INFINITY ? quiet_nan : AS_ITEM_BITS(total));
#else
  return total;
#endif
}

// `total` combines `present` terms from `first` on, the first of which is in row `row` of its slab.
INLINED void store_total(const Pipeline pipeline, bool is_first, ulong output, Item total,
                         ulong first, ulong row, uint present, LEVEL_PARAMETERS) {
  total = COMBINED(total, pipeline.identity);  // So the minimum of only NaNs is never a NaN.
  totals[output] = finished_total(total);
#ifdef WITH_POSITIONS
  long position = -1;
  for (uint k = 0; k < present && position < 0; ++k) {
    const ulong i = first + k * width;
    Item term = is_first ? total : earlier[i];
    if (is_first && !element_at(&pipeline, i, &term)) continue;
    if (rank_of_bits(AS_ITEM_BITS(term)) == rank_of_bits(AS_ITEM_BITS(total)))
      position = is_first ? (long)(row + k) : earlier_positions[i];
  }
  positions[output] = position;
#endif
}

// How many rows, from row `row` of the slab that starts at `slab_row`, go into one total.
INLINED uint rows_present(ulong slab_row, ulong row, ulong end_row, ulong length, uint fan_in) {
  return (uint)min((ulong)fan_in, sub_sat(min(length, end_row - slab_row), row));
}

#if GROUP_ITEMS > 1

#define FAN_IN 16

INLINED void fold_level(const Pipeline pipeline, bool is_first, LEVEL_PARAMETERS) {
  const ulong output = (ulong)get_group_id(0) * GROUP_ITEMS + GROUP_LANE;
  if (output >= outputs) return;
  const ulong parts = (length + FAN_IN - 1) / FAN_IN;
  const ulong output_row = output / width;
  const ulong slab = output_row / parts;
  const ulong slab_row = first_row + slab * length;
  const ulong row = (output_row - slab * parts) * FAN_IN;
  const ulong first = (slab_row + row) * width + (output - output_row * width);
  const uint present = rows_present(slab_row, row, end_row, length, FAN_IN);

  Item terms[FAN_IN];
#pragma unroll
  for (uint k = 0; k < FAN_IN; ++k) terms[k] = k < present ? TERM(first + k * width) : pipeline.identity;
  store_total(pipeline, is_first, output, FOLD_16(terms), first, row, present, LEVEL_ARGUMENTS);
}

#else

// Terms are first gathered in private memory, in loops that compilers vectorise: along the axis if
// its elements are neighbours, and otherwise across a strip of columns.
#define RUN_FAN_IN 1024
#define STRIP_FAN_IN 16
#define STRIP_COLUMNS 256

// Each level of the tree is written behind the one before.
INLINED Item fold_run(const Pipeline pipeline, bool is_first, ulong first, ulong present,
                      __global const Item* earlier) {
  Item tree[2 * RUN_FAN_IN + 16];
  tree[0] = pipeline.identity;
  for (ulong k = 0; k < present; ++k) tree[k] = TERM(first + k);
  Item* level = tree;
  for (ulong count = present; count > 1; count = (count + 1) / 2) {
    Item* const next = level + count;
    for (ulong k = 0; k < count / 2; ++k) next[k] = FOLD_2(level, 2 * k);
    if (count % 2 != 0) next[count / 2] = level[count - 1];
    level = next;
  }
  return level[0];
}

// Leaves the totals in the first row of `strip`.
INLINED void fold_strip(const Pipeline pipeline, bool is_first, ulong first, ulong present,
                        ulong columns, ulong width, __global const Item* earlier, Item* strip) {
  for (ulong c = 0; present == 0 && c < columns; ++c) strip[c] = pipeline.identity;
  for (ulong k = 0; k < present; ++k) {
    for (ulong c = 0; c < columns; ++c) strip[k * columns + c] = TERM(first + k * width + c);
  }
  for (ulong step = 1; step < present; step *= 2) {
    for (ulong k = 0; k + step < present; k += 2 * step) {
      Item* const row = strip + k * columns;
      for (ulong c = 0; c < columns; ++c) row[c] = COMBINED(row[c], row[step * columns + c]);
    }
  }
}

INLINED void fold_level(const Pipeline pipeline, bool is_first, LEVEL_PARAMETERS) {
  const uint fan_in = width == 1 ? RUN_FAN_IN : STRIP_FAN_IN;
  const ulong parts = (length + fan_in - 1) / fan_in;
  const ulong share = (outputs + get_num_groups(0) - 1) / get_num_groups(0);
  ulong output = get_group_id(0) * share;
  const ulong end = min(output + share, outputs);
  ulong slab_row = first_row + output / width / parts * length;
  ulong row = output / width % parts * fan_in;
  ulong column = output % width;

  Item strip[STRIP_FAN_IN * STRIP_COLUMNS];
  while (output < end) {
    const ulong first = (slab_row + row) * width + column;
    const uint present = rows_present(slab_row, row, end_row, length, fan_in);
    const ulong columns = min(min(width - column, end - output), (ulong)STRIP_COLUMNS);
    if (width == 1) {
      strip[0] = fold_run(pipeline, is_first, first, present, earlier);
    } else {
      fold_strip(pipeline, is_first, first, present, columns, width, earlier, strip);
    }
    for (ulong c = 0; c < columns; ++c)
      store_total(pipeline, is_first, output + c, strip[c], first + c, row, present, LEVEL_ARGUMENTS);

    output += columns;
    if ((column += columns) < width) continue;
    column = 0;
    if ((row += fan_in) < length) continue;
    row = 0;
    slab_row += length;
  }
}

#endif

GROUP_KERNEL fold_first_level(LEVEL_PARAMETERS, PIPELINE_PARAMETERS) {
  const Pipeline pipeline = THE_PIPELINE;
  fold_level(pipeline, true, LEVEL_ARGUMENTS);
}

GROUP_KERNEL fold_later_level(LEVEL_PARAMETERS, PIPELINE_PARAMETERS) {
  const Pipeline pipeline = THE_PIPELINE;
  fold_level(pipeline, false, LEVEL_ARGUMENTS);
}
