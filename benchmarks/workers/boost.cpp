// Boost.Compute, on one device.
#include "devices.hpp"
#include "workers/peer.hpp"
// After devices.hpp, which sets the OpenCL version.
#include <boost/compute/algorithm.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>
#include <memory>

namespace bench {
namespace {

namespace compute = boost::compute;
using compute::lambda::_1;

template <class T>
Call on_reals(compute::command_queue& queue, const std::string& job, compute::vector<T>& a,
              compute::vector<T>& b, compute::vector<T>& c) {
  if (job == "sum") {
    return [&] {
      T sum = 0;
      compute::reduce(a.begin(), a.end(), &sum, queue);
      return sum;
    };
  }
  if constexpr (std::is_same_v<T, float>) {
    const auto transform = [&](const auto& function) {
      return with_no_number([&, function] {
        compute::transform(a.begin(), a.end(), b.begin(), c.begin(), function, queue);
      });
    };
    if (job == "add") return transform(compute::plus<T>());
    BOOST_COMPUTE_FUNCTION(float, twice_plus, (float x, float y), { return 2 * x + y; });
    if (job == "transform") return transform(twice_plus);
    if (job == "pipeline") {
      BOOST_COMPUTE_FUNCTION(float, term, (float x, float y), { return y > 0 ? x * y : 0; });
      return [&, term] {
        T sum = 0;
        const auto pairs = compute::make_zip_iterator(boost::make_tuple(a.begin(), b.begin()));
        compute::transform_reduce(pairs, pairs + a.size(), &sum, compute::detail::unpack(term),
                                  compute::plus<T>(), queue);
        return sum;
      };
    }
    if (job == "min_max") {
      return [&] {
        const auto [least, greatest] = compute::minmax_element(a.begin(), a.end(), queue);
        return greatest.read(queue) - least.read(queue);
      };
    }
  }
  return {};
}

template <class T>
Call on_integers(compute::command_queue& queue, const std::string& job, compute::vector<T>& a,
                 compute::vector<T>& b, compute::vector<T>& c) {
  if (job == "copy_if") {
    return
        [&] { return compute::copy_if(a.begin(), a.end(), c.begin(), _1 < 0, queue) - c.begin(); };
  }
  if (job == "scan") {
    return with_no_number([&] { compute::inclusive_scan(a.begin(), a.end(), c.begin(), queue); });
  }
  if (job == "sort") return with_no_number([&] { compute::sort(c.begin(), c.end(), queue); });
  if constexpr (sizeof(T) == 4) {
    if (job == "exclusive_scan") {
      return with_no_number([&] { compute::exclusive_scan(a.begin(), a.end(), c.begin(), queue); });
    }
    if (job == "count_if") {
      return [&] { return compute::count_if(a.begin(), a.end(), _1 < 0, queue); };
    }
    if (job == "sort_by_key") {
      return with_no_number(
          [&] { compute::stable_sort_by_key(b.begin(), b.end(), c.begin(), queue); });
    }
    if (job == "fill") return with_no_number([&] { compute::fill(c.begin(), c.end(), 7, queue); });
    if (job == "iota") return with_no_number([&] { compute::iota(c.begin(), c.end(), 0, queue); });
  }
  return {};
}

template <class T>
std::optional<Work> work_for(compute::command_queue& queue, Task& task) {
  const auto vectors = std::make_shared<std::vector<compute::vector<T>>>();
  vectors->reserve(task.counts.size());
  for (const std::size_t count : task.counts) vectors->emplace_back(count, queue.get_context());
  const auto upload = [&, vectors](Slot slot) {
    const T* const host = task.array<T>(slot).data();
    compute::copy_async(host, host + task.counts[slot], (*vectors)[slot].begin(), queue);
  };
  const auto download = [&, vectors](Slot slot, std::size_t count) {
    const auto first = (*vectors)[slot].begin();
    compute::copy_async(first, first + count, task.array<T>(slot).data(), queue);
  };
  const Mirror mirror{upload, download, [&] { queue.finish(); }};
  auto& all = *vectors;
  if constexpr (std::is_integral_v<T>) {
    return through(mirror, task, on_integers(queue, task.job, all[0], all[1], all[2]));
  } else {
    return through(mirror, task, on_reals(queue, task.job, all[0], all[1], all[2]));
  }
}

}  // namespace

Prepare boost_worker() {
  const compute::device device(devices_by_rank().front().handle());
  return [queue = compute::command_queue(compute::context(device), device)](Task& task) mutable {
    return task.with_type([&]<class T>(T) { return work_for<T>(queue, task); });
  };
}

}  // namespace bench
