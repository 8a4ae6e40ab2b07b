#pragma once
#include "cli/timing/contest.hpp"
#include "platform/opencl.hpp"

namespace bench {

/// "pinned_link": only the job's transfers, from pinned memory and both ways at once.
Contender pinned_link(const Job& job, const cl::Device& device);

}  // namespace bench
