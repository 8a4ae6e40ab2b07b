// vector_add.cl: c = a + b.
// Launch: 1-D, exactly one work-item per element, any work-group size.
// Split:  anywhere; item i touches only element i of each buffer.
// Needs:  OpenCL C 1.1, no extensions.
__kernel void vector_add(__global const float* a, __global const float* b, __global float* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}
