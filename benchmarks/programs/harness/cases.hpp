#pragma once
#include "harness/compare.hpp"

namespace programs {

// Each program is in the file of its name.
Row measure_photo(Machine& machine, Size size);
Row measure_video(Machine& machine, Size size);
Row measure_images(Machine& machine, Size size);
Row measure_cg(Machine& machine, Size size);
Row measure_heat(Machine& machine, Size size);
Row measure_lattice(Machine& machine, Size size);
Row measure_nbody(Machine& machine, Size size);
Row measure_kmeans(Machine& machine, Size size);
Row measure_raytracer(Machine& machine, Size size);
Row measure_chain(Machine& machine, Size size, int rounds);
Row measure_transpose(Machine& machine, Size size);

// The rest are in queue.cpp.
enum class Call { enqueue, run, submit };
Row measure_launch(Machine& machine, Size size, Call call, bool with_scalar);
Row measure_memory(Machine& machine, Size size);
Row measure_overlap(Machine& machine, Size size);
Row measure_streaming(Machine& machine, Size size);
Row measure_round_trip(Machine& machine, Size size);

/// Runs one small kernel on each side, so that no program's first call pays to start a driver.
void start_drivers(Machine& machine);

}  // namespace programs
