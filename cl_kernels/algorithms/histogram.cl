// histogram.cl: counts elements into bins.
// Launch: one group for each block. `counts` holds a 64-bit counter for each bin, as two words.
// Needs:  query.cl.
#ifdef COMPILER_CRASHES
#error This algorithm would crash Clover on llvmpipe. Use rusticl or PoCL.
#endif
#define MAX_LOCAL_BINS 4096

#if ITEM_BYTES == 8 && defined(ITEM_INFINITY)
typedef double BinGuess;
#else
typedef float BinGuess;
#endif

INLINED void add_to_bin(__global uint* counts, uint bin, uint amount) {
  if (atomic_add(counts + 2 * bin, amount) > UINT_MAX - amount) atomic_inc(counts + 2 * bin + 1);
}

// The last bin whose edge is at most `rank`. Arithmetic only guesses, so rounding changes nothing.
INLINED uint bin_of_rank(ulong rank, BinGuess guess, __global const ulong* edges, uint bins) {
  uint bin = min(convert_uint_sat(guess), bins - 1);
  if (edges[bin] <= rank && (bin + 1 == bins || rank < edges[bin + 1])) return bin;
  bin = 0;
  for (uint end = bins; end - bin > 1;) {
    const uint middle = (bin + end) / 2;
    if (edges[middle] <= rank) {
      bin = middle;
    } else {
      end = middle;
    }
  }
  return bin;
}

// `edges` has the least rank in each bin, and `last_rank` is the greatest in the last.
GROUP_KERNEL histogram_blocks(__global const ulong* edges, __global uint* counts, uint bins,
                              ulong last_rank, BinGuess low, BinGuess bins_per_unit,
                              BLOCK_PARAMETERS) {
  __local uint tallies[MAX_LOCAL_BINS];
  OPEN_BLOCK;
  const uint local_bins = min(bins, (uint)MAX_LOCAL_BINS);
  const ulong first_rank = edges[0];
  for (uint bin = GROUP_LANE; bin < local_bins; bin += GROUP_ITEMS) tallies[bin] = 0;
  LOCAL_BARRIER;
  for (uint k = GROUP_LANE; k < count; k += GROUP_ITEMS) {
    Item value;
    if (!element_at(&pipeline, first + k, &value)) continue;
    const ulong rank = rank_of_bits(AS_ITEM_BITS(value));
    if (rank < first_rank || rank > last_rank) continue;
    const uint bin = bin_of_rank(rank, (value - low) * bins_per_unit, edges, bins);
    if (bin >= MAX_LOCAL_BINS) {
      add_to_bin(counts, bin, 1);
    } else if (GROUP_ITEMS > 1) {
      atomic_inc(tallies + bin);
    } else {
      ++tallies[bin];
    }
  }
  LOCAL_BARRIER;
  for (uint bin = GROUP_LANE; bin < local_bins; bin += GROUP_ITEMS) {
    if (tallies[bin] != 0) add_to_bin(counts, bin, tallies[bin]);
  }
}
