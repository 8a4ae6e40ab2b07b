// Tandem against other ways to do the same job, host to host in ordinary vectors.
#include "case.hpp"
#include "machine.hpp"
#include "peer_openmp.hpp"
#include "peers.hpp"

namespace bench {
namespace {

Contender native(std::string name, const Job& job,
                 void (*loop)(const float*, const float*, float*, std::ptrdiff_t)) {
  return contender(std::move(name), job, [job, loop] {
    const auto array = [&](std::size_t i) {
      return reinterpret_cast<float*>(std::get<tandem::Memory>(job.arguments[i]).data);
    };
    loop(array(0), array(1), array(2), job.items());
    return tandem::Report{};
  });
}

}  // namespace

void add_peer_cases(Machine& machine) {
  const std::size_t n = machine.items(1 << 27);

  add_case("peers/add", [&machine, n] {
    Team& team = machine.whole();
    const Job job = machine.jobs.vector_add(n);
    auto contenders = team.contenders(job);
    contenders.push_back(plain_opencl(job, team.devices[team.gpu]));
    contenders.push_back(boost_compute(job, team.devices[team.gpu]));
    contenders.push_back(native("openmp", job, openmp::vector_add));
    return contest(contenders, machine.seconds(0.6));
  });

  add_case("peers/haversine", [&machine, n] {
    Team& team = machine.whole();
    const Job job = machine.jobs.haversine(n);
    return contest(
        {on_engine("all", job, team.together), plain_opencl(job, team.devices[team.gpu]),
         boost_compute(job, team.devices[team.gpu]), native("openmp", job, openmp::haversine),
         native("openmp_fast_math", job, openmp_fast_math::haversine)},
        machine.seconds(0.6));
  });

  add_case("peers/haversine_10000", [&machine] {
    Team& team = machine.whole();
    const Job job = machine.jobs.haversine_double(10'000 - 1);
    return contest(
        {on_engine("all", job, team.together), plain_opencl(job, team.devices[team.gpu])},
        machine.seconds(0.2));
  });
}

}  // namespace bench
