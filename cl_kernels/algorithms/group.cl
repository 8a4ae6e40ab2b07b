// group.cl: what every algorithm's kernels share.
// Kernels come in two shapes, which give the same bits. GROUP_ITEMS is 256 on a GPU, whose items
// read side by side and meet at barriers; it is 1 on a CPU, where each item walks its own memory.
// No result depends on the sub-group width, or on one group making progress while another waits.
// Needs: OpenCL C 1.1.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Devices differ in what they fuse.
#pragma OPENCL FP_CONTRACT OFF

#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void
#define INLINED __attribute__((always_inline))
#define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_LANE ((uint)get_local_id(0))
#define IS_LAST_LANE (GROUP_LANE == GROUP_ITEMS - 1)

// Where item `k` of a local array lies, so that lanes which each read `run` neighbours, or one
// each, all hit different banks.
#define PADDED_FOR(run, k) ((k) + (k) / (2 * (run)))

#ifdef LOOKS_BACK
// A group asks this often for what an earlier one should publish, and then works it out itself.
#define MAX_POLLS 1024

GROUP_KERNEL clear_table(__global uint* table) { table[get_global_id(0)] = 0; }
#endif

#if GROUP_ITEMS > 1
#define LANE_SUMS_SIZE (PADDED_FOR(16, GROUP_ITEMS) + 16)

// The sum of `value` over the lanes before this one. A barrier must pass before `sums` is reused.
INLINED uint sum_of_earlier_lanes(uint value, __local uint* sums, uint* total) {
  __local uint* const rows = sums + PADDED_FOR(16, GROUP_ITEMS);
  const uint lane = GROUP_LANE;
  sums[PADDED_FOR(16, lane)] = value;
  LOCAL_BARRIER;
  if (lane < 16) {
    __local uint* const row = sums + PADDED_FOR(16, 16 * lane);
    uint sum = 0;
#pragma unroll
    for (uint k = 0; k < 16; ++k) {
      const uint next = row[k];
      row[k] = sum;
      sum += next;
    }
    rows[lane] = sum;
  }
  LOCAL_BARRIER;
  uint earlier_rows = 0;
  uint sum = 0;
#pragma unroll
  for (uint r = 0; r < 16; ++r) {
    if (r == lane / 16) earlier_rows = sum;
    sum += rows[r];
  }
  *total = sum;
  return earlier_rows + sums[PADDED_FOR(16, lane)];
}
#endif
