// Native loops on the host's cores.
#include "workers/openmp_loops.hpp"
#include "workers/worker.hpp"

namespace bench {
namespace {

std::optional<Work> looping(Task& task, decltype(openmp::haversine)* loop) {
  if (task.place != "host") return {};
  return Work{with_no_number([&task, loop] {
    const auto output = task.array<float>(slot_out);
    loop(task.array<float>(slot_a).data(), task.array<float>(slot_b).data(), output.data(),
         std::ssize(output));
  })};
}

}  // namespace

Prepare openmp_worker() {
  return [](Task& task) {
    if (task.job == "add") return looping(task, openmp::vector_add);
    return task.job == "haversine" ? looping(task, openmp::haversine) : std::nullopt;
  };
}

Prepare openmp_fast_math_worker() {
  return [](Task& task) {
    return task.job == "haversine" ? looping(task, openmp_fast_math::haversine) : std::nullopt;
  };
}

}  // namespace bench
