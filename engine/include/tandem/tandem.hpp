#pragma once
// Tandem runs an OpenCL kernel on every device in a machine at once.

#ifndef __cpp_concepts
#error "Tandem needs C++20. Compile with -std=c++20, or /std:c++20."
#else
#include "tandem/algorithms.hpp"
#include "tandem/argument.hpp"
#include "tandem/array.hpp"
#include "tandem/device.hpp"
#include "tandem/engine.hpp"
#include "tandem/error.hpp"
#include "tandem/event.hpp"
#include "tandem/grid.hpp"
#include "tandem/kernel.hpp"
#include "tandem/options.hpp"
#include "tandem/report.hpp"
#include "tandem/routine.hpp"
#endif
