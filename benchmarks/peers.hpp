#pragma once
// Other ways to do a job, as a careful user would write them: built once, buffers kept.
#include "cli/timing/contest.hpp"
#include "platform/opencl.hpp"

namespace bench {

/// "opencl": write the inputs, launch, read the output.
Contender plain_opencl(const Job& job, const cl::Device& device);
/// "raw_launch": only the launch and a wait, on data that is already there.
Contender raw_launch(const Job& job, const cl::Device& device);
/// "pinned_link": only the job's transfers, from pinned memory and both ways at once.
Contender pinned_link(const Job& job, const cl::Device& device);
/// "boost_compute": its vectors and copies, around the same kernel.
Contender boost_compute(const Job& job, const cl::Device& device);

}  // namespace bench
