// video.cl: decodes, steadies and outlines a frame. Launch: 2-D, one work-item for each pixel.

// NV12 is a plane of luma, and then one pair of chroma for each 2 x 2 pixels.
__kernel void decode(__global const uchar* nv12, __global uchar4* rgba, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int chroma = (h + y / 2) * w + x / 2 * 2;
  const int luma = 298 * (nv12[y * w + x] - 16) + 128;
  const int u = nv12[chroma] - 128, v = nv12[chroma + 1] - 128;
  const int3 rgb = (int3)(luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u) >> 8;
  rgba[y * w + x] = convert_uchar4_sat((int4)(rgb, 255));
}

// Averages each pixel over time, except where it has changed much.
__kernel void steady(__global const uchar4* frame, __global uchar4* history, int w) {
  const int i = get_global_id(1) * w + get_global_id(0);
  const int4 now = convert_int4(frame[i]), before = convert_int4(history[i]);
  const int moved = any(abs(now - before) > 64u);
  history[i] = convert_uchar4(moved ? now : (now + 3 * before + 2) >> 2);
}

__kernel void outline(__global const uchar4* frame, __global uchar4* result, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int across = frame[y * w + min(x + 1, w - 1)].y - frame[y * w + max(x - 1, 0)].y;
  const int down = frame[min(y + 1, h - 1) * w + x].y - frame[max(y - 1, 0) * w + x].y;
  const int edge = abs(across) + abs(down);
  result[y * w + x] =
      convert_uchar4_sat(convert_int4(frame[y * w + x]) - (int4)(edge, edge, edge, 0));
}
