// mandelbrot.cl: how many steps each pixel takes to escape, up to `limit`.
// Launch: 2-D, exactly one work-item per pixel, any work-group size. `pixel` is a pixel's side in
//         the complex plane, and the picture is centred on -0.7.
// Split:  anywhere; row y writes only row y. Rows through the set cost far more than the others.
// Needs:  OpenCL C 1.1, no extensions.

// Without fused multiply-adds, every device rounds alike and counts the same steps.
#pragma OPENCL FP_CONTRACT OFF

__kernel void mandelbrot(__global uint* steps, float pixel, uint limit) {
  const size_t x = get_global_id(0), width = get_global_size(0);
  const size_t y = get_global_id(1), height = get_global_size(1);
  const float c_re = (x - 0.5f * width) * pixel - 0.7f;
  const float c_im = (y - 0.5f * height) * pixel;

  float re = 0, im = 0;
  uint n = 0;
  for (; n < limit && re * re + im * im <= 4; ++n) {
    const float next_re = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next_re;
  }
  steps[y * width + x] = n;
}
