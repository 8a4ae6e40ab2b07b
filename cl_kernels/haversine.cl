// haversine.cl: the great-circle length in kilometres of each leg of a track given in degrees.
// Launch: 1-D, exactly one work-item per leg (one fewer than the points), any work-group size.
// Split:  anywhere; item i reads points i and i + 1, and writes leg i.
// Needs:  OpenCL C 1.1; with -D USE_DOUBLE, cl_khr_fp64.
#ifdef USE_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#define RADIANS_PER_DEGREE (M_PI / 180)
#else
typedef float real;
#define RADIANS_PER_DEGREE (M_PI_F / 180)
#endif

#define EARTH_DIAMETER_KM 12742

__kernel void haversine(__global const real* latitude, __global const real* longitude,
                        __global real* leg) {
  const size_t i = get_global_id(0);
  const real north = sin((latitude[i + 1] - latitude[i]) * (RADIANS_PER_DEGREE / 2));
  const real east = sin((longitude[i + 1] - longitude[i]) * (RADIANS_PER_DEGREE / 2));
  const real narrowing =
      cos(latitude[i] * RADIANS_PER_DEGREE) * cos(latitude[i + 1] * RADIANS_PER_DEGREE);
  leg[i] = EARTH_DIAMETER_KM * asin(sqrt(fmin(north * north + narrowing * east * east, 1)));
}
