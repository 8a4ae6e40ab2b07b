// self_test.cl: mixes each input with its id, and reverses each work-group through local memory.
// Launch: 1-D, at any offset; `scratch` holds one uint for each item of a group.
// Split:  on group boundaries.
// Needs:  OpenCL C 1.1, no extensions.
__kernel void self_test(__global const uint* input, __global uint* output, __local uint* scratch) {
  const size_t i = get_global_id(0);
  scratch[get_local_id(0)] = input[i] * 2654435761u + (uint)i;
  barrier(CLK_LOCAL_MEM_FENCE);
  output[i] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}
