#pragma once
// Tandem over several machines. Link Tandem::mpi, and start the program with mpirun.

#include "tandem/mpi/algorithms.hpp"
#include "tandem/mpi/cluster.hpp"
#include "tandem/mpi/distributed.hpp"
#include "tandem/tandem.hpp"
