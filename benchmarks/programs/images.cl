// images.cl: rotates, blurs and shrinks an image. Launch: 2-D, one work-item for each pixel that is
// written. The sampler must take coordinates in pixels, and filter linearly.
__kernel void turn(__read_only image2d_t image, __write_only image2d_t result, sampler_t sampler,
                   float cosine, float sine) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 centre = convert_float2(get_image_dim(image)) / 2;
  const float2 p = convert_float2(at) + 0.5f - centre;
  const float2 from = centre + (float2)(cosine * p.x - sine * p.y, sine * p.x + cosine * p.y);
  write_imagef(result, at, read_imagef(image, sampler, from));
}

// Five binomial weights in three reads, since the sampler blends each outer pair.
__kernel void blur(__read_only image2d_t image, __write_only image2d_t result, sampler_t sampler,
                   float dx, float dy) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 p = convert_float2(at) + 0.5f, reach = 1.2f * (float2)(dx, dy);
  const float4 sides =
      read_imagef(image, sampler, p - reach) + read_imagef(image, sampler, p + reach);
  write_imagef(result, at, 0.375f * read_imagef(image, sampler, p) + 0.3125f * sides);
}

__kernel void shrink(__read_only image2d_t image, __write_only image2d_t result, sampler_t sampler,
                     float factor) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(result, at, read_imagef(image, sampler, (convert_float2(at) + 0.5f) * factor));
}
