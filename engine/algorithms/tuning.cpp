#include "algorithms/tuning.hpp"

#include <algorithm>

#include "algorithms/concatenate.hpp"
#include "platform/identity.hpp"

namespace tandem::algorithms {
namespace {

constexpr Tuning cpu_tuning{
    .group_items = 1, .store_items = 32768, .spans_per_unit = 4, .min_span_keys = 16384};
/// Twelve spans make whole waves, whether a compute unit holds two, three or four groups.
constexpr Tuning gpu_tuning{
    .group_items = 256, .store_items = 1024, .spans_per_unit = 12, .merged_keys = 8192};
/// What `scan_looking_back` needs for its widest elements.
constexpr std::uint64_t look_back_local_bytes = std::uint64_t{41} * 1024;

}  // namespace

Tuning tuning_for(const platform::Device& device) {
  // The serial shape's loops are long, and the other's are short.
  const bool cuts_loops_short = platform::cuts_loops_short(device.claims);
  const bool serial =
      !(device.claims_gpu || cuts_loops_short) || device.max_group_items < gpu_tuning.group_items;
  Tuning tuning = serial ? cpu_tuning : gpu_tuning;
  if (device.info.vendor == Vendor::intel) {  // Its GPUs' compiler would spill registers.
    tuning.lane_keys = 9;
    tuning.lane_pairs = 7;
  }
  tuning.compute_units = std::max(device.info.compute_units, 1U);
  if (device.info.vendor == Vendor::nvidia && !serial &&
      device.local_memory_bytes >= look_back_local_bytes &&
      std::ranges::count(device.extensions, "cl_khr_int64_base_atomics") != 0) {
    tuning.looks_back = true;
    tuning.lane_keys = tuning.lane_pairs = 32;
    tuning.merged_keys = std::max(tuning.merged_keys, 384 * tuning.compute_units);
  }
  tuning.local_bytes = device.local_memory_bytes;
  tuning.flushes_denormals = !device.has_denormals;
  tuning.cuts_loops_short = cuts_loops_short;
  tuning.compiler_crashes = cuts_loops_short && device.info.platform == "Clover";
  return tuning;
}

std::string Tuning::build_options() const {
  return concatenate("-D GROUP_ITEMS=", group_items, looks_back ? " -D LOOKS_BACK" : "",
                     flushes_denormals ? " -D FLUSHES_DENORMALS" : "",
                     cuts_loops_short ? " -D CUTS_LOOPS_SHORT" : "",
                     compiler_crashes ? " -D COMPILER_CRASHES" : "");
}

}  // namespace tandem::algorithms
