// photo.cl: four filters on RGBA pixels. Launch: 2-D, one work-item for each pixel.
int4 pixel(__global const uchar4* image, int x, int y, int w, int h) {
  return convert_int4(image[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)]);
}

__kernel void denoise(__global const uchar4* image, __global uchar4* result, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  int4 sum = 8;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      sum += (2 - dx * dx) * (2 - dy * dy) * pixel(image, x + dx, y + dy, w, h);
  result[y * w + x] = convert_uchar4(sum >> 4);
}

__kernel void sharpen(__global const uchar4* image, __global uchar4* result, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int4 around = pixel(image, x - 1, y, w, h) + pixel(image, x + 1, y, w, h) +
                      pixel(image, x, y - 1, w, h) + pixel(image, x, y + 1, w, h);
  result[y * w + x] = convert_uchar4_sat(5 * pixel(image, x, y, w, h) - around);
}

__kernel void tone(__global const uchar4* image, __global uchar4* result, int w, float contrast) {
  const int i = get_global_id(1) * w + get_global_id(0);
  const float4 colour = convert_float4(image[i]) / 255;
  const float4 curved = colour * colour * (3 - 2 * colour);
  result[i] = convert_uchar4_sat(255 * mix(colour, curved, contrast) + 0.5f);
}

__kernel void vignette(__global const uchar4* image, __global uchar4* result, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  const float2 offset = (float2)((float)x / w, (float)y / h) - 0.5f;
  const float light = 1 - dot(offset, offset);
  result[y * w + x] = convert_uchar4_sat(light * convert_float4(image[y * w + x]) + 0.5f);
}
