// VexCL, on every device, in the shares that its own bandwidth test gives them.
#include "devices.hpp"
#include "workers/peer.hpp"
// After devices.hpp, which sets the OpenCL version.
#include <memory>
#include <vexcl/element_index.hpp>
#include <vexcl/random.hpp>
#include <vexcl/reductor.hpp>
#include <vexcl/scan.hpp>
#include <vexcl/sort.hpp>
#include <vexcl/vector.hpp>

namespace bench {
namespace {

using Queues = std::vector<cl::CommandQueue>;

template <class T>
Call on_reals(const Queues& queues, const std::string& job, vex::vector<T>& a, vex::vector<T>& b,
              vex::vector<T>& c) {
  const vex::Reductor<T, vex::SUM> sum(queues);
  if (job == "sum") return [&, sum] { return sum(a); };
  if constexpr (std::is_same_v<T, float>) {
    if (job == "add") return with_no_number([&] { c = a + b; });
    if (job == "transform") return with_no_number([&] { c = 2.0F * a + b; });
    if (job == "pipeline")
      return [&, sum] { return sum(boost::proto::if_else(b > 0.0F, a * b, 0.0F)); };
    if (job == "min_max") {
      return [&, extremes = vex::Reductor<T, vex::MIN_MAX>(queues)] {
        const cl_float2 found = extremes(a);
        return found.s[1] - found.s[0];
      };
    }
    if (job == "random") {
      return with_no_number([&] { c = vex::Random<T>()(vex::element_index(), 1); });
    }
    if (job == "normal") {
      return with_no_number([&] { c = vex::RandomNormal<T>()(vex::element_index(), 1); });
    }
  }
  return {};
}

template <class T>
Call on_integers(const Queues& queues, const std::string& job, vex::vector<T>& a, vex::vector<T>& b,
                 vex::vector<T>& c) {
  if (job == "scan") return with_no_number([&] { vex::inclusive_scan(a, c); });
  if (job == "sort") return with_no_number([&] { vex::sort(c); });
  if constexpr (sizeof(T) == 4) {
    if (job == "exclusive_scan") return with_no_number([&] { vex::exclusive_scan(a, c); });
    if (job == "count_if") {
      return [&, sum = vex::Reductor<T, vex::SUM>(queues)] { return sum(a < 0); };
    }
    if (job == "sort_by_key") return with_no_number([&] { vex::sort_by_key(b, c); });
    if (job == "fill") return with_no_number([&] { c = 7; });
    if (job == "iota") return with_no_number([&] { c = vex::element_index(); });
  }
  return {};
}

template <class T>
std::optional<Work> work_for(const Queues& queues, Task& task) {
  const auto vectors = std::make_shared<std::vector<vex::vector<T>>>();
  vectors->reserve(task.counts.size());
  for (const std::size_t count : task.counts) vectors->emplace_back(queues, count);
  const auto upload = [&, vectors](Slot slot) {
    (*vectors)[slot].write_data(0, task.counts[slot], task.array<T>(slot).data(), false);
  };
  const auto download = [&, vectors](Slot slot, std::size_t count) {
    (*vectors)[slot].read_data(0, count, task.array<T>(slot).data(), false);
  };
  const auto finish = [&] {
    for (const cl::CommandQueue& queue : queues) queue.flush();
    for (const cl::CommandQueue& queue : queues) queue.finish();
  };
  const Mirror mirror{upload, download, finish};
  auto& all = *vectors;
  if constexpr (std::is_integral_v<T>) {
    return through(mirror, task, on_integers(queues, task.job, all[0], all[1], all[2]));
  } else {
    return through(mirror, task, on_reals(queues, task.job, all[0], all[1], all[2]));
  }
}

}  // namespace

Prepare vexcl_worker() {
  Queues queues;
  for (const auto& device : devices_by_rank()) queues.emplace_back(cl::Context(device.handle));
  return [queues](Task& task) {
    return task.with_type([&]<class T>(T) { return work_for<T>(queues, task); });
  };
}

}  // namespace bench
