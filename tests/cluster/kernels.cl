// kernels.cl: one kernel for each way in which a launch can use its arrays.
// The analysis does not follow `rotate`, so an array that it indexes gets no reach.

__kernel void add(__global const int* a, __global const int* b, __global int* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}

// Gives another result if an item runs twice, and leaves every seventh element alone.
__kernel void bump(__global int* a, int k) {
  const size_t i = get_global_id(0);
  if (i % 7 != 0) a[i] = 3 * a[i] + k;
}

__kernel void add_first(__global const int* a, __constant int* table, __global int* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + table[0];
}

__kernel void ids(__global int4* seen) {
  const size_t x = get_global_id(0) - get_global_offset(0);
  const size_t y = get_global_id(1) - get_global_offset(1);
  seen[y * get_global_size(0) + x] = (int4)((int)get_global_id(1), (int)get_group_id(1),
                                            (int)get_num_groups(1), (int)get_global_size(1));
}

__kernel void twice(__global const int* a, __global int* b) {
  const size_t i = get_global_id(0);
  b[i] = 2 * a[i];
}

__kernel void smear(__global const int* a, __global int* b) {
  const size_t i = get_global_id(0), n = get_global_size(0);
  b[i] = (a[(i + n - 1) % n] + a[rotate((uint)i, 0u)] + a[(i + 1) % n]) % 1009;
}

__kernel void blur_rows(__global const int* a, __global int* b) {
  const size_t width = get_global_size(0), y = get_global_id(1), i = y * width + get_global_id(0);
  b[i] = (a[y > 0 ? i - width : i] + a[i] + a[y + 1 < get_global_size(1) ? i + width : i]) % 1009;
}

__kernel void two_planes(__global int* a) {
  const size_t i = get_global_id(0);
  a[rotate((uint)i, 0u)] += 1;
  a[i + get_global_size(0)] += 2;
}

// Item i writes element i of `b` from the end, wrapped to `count` elements.
__kernel void reverse(__global const int* a, __global int* b, int count) {
  const size_t i = get_global_id(0);
  b[(get_global_size(0) - 1 - rotate((uint)i, 0u)) % count] = a[i];
}

__kernel void tally(__global int* a, __global int* bins) {
  const size_t i = get_global_id(0);
  atomic_inc(&bins[a[i] % 8]);
  a[i] += 1;
}

__kernel void take_turns(__global int* turns, __global int* next) {
  turns[get_global_id(0)] = atomic_inc(next);
}

// A negative value takes its slot, and leaves it unwritten.
__kernel void keep_odd(__global const int* a, __global int* list, __global int* count, int room) {
  const int value = a[get_global_id(0)];
  if (value % 2 == 0) return;
  const int slot = atomic_inc(count);
  if (slot < room && value > 0) list[slot] = value;
}

// Item i copies the first byte of its `stride` to the last, with one added.
__kernel void stamp(__global uchar* bytes, ulong stride) {
  const ulong first = get_global_id(0) * stride;
  bytes[first + stride - 1] = bytes[first] + 1;
}

typedef struct {
  char tag;
  int value;
} Padded;

__kernel void fill_from(__global int* a, Padded padded) { a[get_global_id(0)] = padded.value; }
