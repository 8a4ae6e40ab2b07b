#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/copy_if.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>
#include <cstdint>
#include <memory>

#include "peer.hpp"

namespace bench {
namespace {

namespace compute = boost::compute;

template <class T>
struct BoostJob {
  BoostJob(cl_device_id device, std::size_t size)
      : context(compute::device(device)),
        queue(context, context.get_device()),
        input(size, context),
        output(size, context) {}

  void compute_on_device(Algorithm algorithm, T* sum, T limit) {
    if constexpr (std::is_floating_point_v<T>) {
      compute::reduce(input.begin(), input.end(), sum, queue);
    } else if (algorithm == Algorithm::scan) {
      result_size = input.size();
      compute::inclusive_scan(input.begin(), input.end(), output.begin(), queue);
    } else if (algorithm == Algorithm::copy_if) {
      const auto keep = compute::lambda::_1 < limit;
      result_size = compute::copy_if(input.begin(), input.end(), output.begin(), keep, queue) -
                    output.begin();
    } else {
      result_size = input.size();
      compute::sort(input.begin(), input.end(), queue);
    }
    queue.finish();
  }

  compute::context context;
  compute::command_queue queue;
  compute::vector<T> input;
  compute::vector<T> output;
  std::size_t result_size = 0;
};

}  // namespace

template <class T>
Peer boost_compute(Algorithm algorithm, cl_device_id device, bool resident,
                   std::span<const T> input, std::span<T> output, T limit) {
  const auto job = std::make_shared<BoostJob<T>>(device, input.size());
  const auto upload = [=] {
    compute::copy(input.data(), input.data() + input.size(), job->input.begin(), job->queue);
  };
  const auto work = [=] { job->compute_on_device(algorithm, output.data(), limit); };
  const auto download = [=] {
    const auto first = (algorithm == Algorithm::sort ? job->input : job->output).begin();
    compute::copy(first, first + job->result_size, output.data(), job->queue);
  };
  if (!resident) return {.run = [=] { upload(), work(), download(); }};
  upload();
  if (algorithm != Algorithm::sort) return {.run = work, .fetch = download};
  job->output.assign(job->input.begin(), job->input.end(), job->queue);
  const auto restore = [=] {
    compute::copy(job->output.begin(), job->output.end(), job->input.begin(), job->queue);
    job->queue.finish();
  };
  return {restore, work, download};
}

#define INSTANTIATE(T) \
  template Peer boost_compute(Algorithm, cl_device_id, bool, std::span<const T>, std::span<T>, T)
INSTANTIATE(float);
INSTANTIATE(double);
INSTANTIATE(std::uint32_t);
INSTANTIATE(std::uint64_t);

}  // namespace bench
