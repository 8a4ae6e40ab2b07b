#include "peers.hpp"
// After peers.hpp, which sets the OpenCL version.
#include <boost/compute/algorithm/copy_n.hpp>
#include <boost/compute/container/vector.hpp>
#include <memory>

namespace bench {

Contender boost_compute(const Job& job, const cl::Device& device) {
  namespace compute = boost::compute;
  const compute::context context{compute::device(device())};
  compute::command_queue queue(context, context.get_device());
  compute::kernel kernel =
      compute::program::build_with_source(std::string(job.source), context, job.options)
          .create_kernel(job.kernel);

  const auto vectors = std::make_shared<std::vector<compute::vector<cl_uint>>>();
  vectors->reserve(job.arguments.size());
  for (const tandem::Argument& argument : job.arguments) {
    vectors->emplace_back(std::get<tandem::Memory>(argument).bytes / sizeof(cl_uint), context);
    kernel.set_arg(vectors->size() - 1, vectors->back());
  }

  return contender("boost_compute", job, [job, queue, kernel, vectors]() mutable {
    for (std::size_t i = 0; i + 1 < vectors->size(); ++i) {
      const auto* host =
          reinterpret_cast<cl_uint*>(std::get<tandem::Memory>(job.arguments[i]).data);
      compute::copy_n(host, (*vectors)[i].size(), (*vectors)[i].begin(), queue);
    }
    queue.enqueue_1d_range_kernel(kernel, 0, job.items(), 0);
    compute::copy_n(vectors->back().begin(), vectors->back().size(),
                    reinterpret_cast<cl_uint*>(job.output().data), queue);
    return tandem::Report{};
  });
}

}  // namespace bench
