// great_circle.cl: a function for an algorithm to call. Points are latitude and longitude in degrees.
// Needs: cl_khr_fp64.
double great_circle_km(double from_north, double from_east, double to_north, double to_east) {
  const double north = sin(radians(to_north - from_north) / 2);
  const double east = sin(radians(to_east - from_east) / 2);
  const double narrowing = cos(radians(from_north)) * cos(radians(to_north));
  return 12742 * asin(sqrt(fmin(north * north + narrowing * east * east, 1)));
}
