// The benchmarks' C++ side. The runner starts one process of it for each role.
#include <fmt/format.h>

#include <cstdio>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "devices.hpp"
#include "studies/study.hpp"
#include "workers/worker.hpp"

namespace bench {
namespace {

void print_devices() {
  nlohmann::json list;
  for (const tandem::platform::Device& device : devices_by_rank()) {
    list.push_back({{"id", device.info.id},
                    {"name", device.info.name},
                    {"driver", device.info.driver_version},
                    {"cpu", device.info.kind == tandem::DeviceKind::cpu}});
  }
  fmt::print("{}\n", list.dump());
}

void play(const std::string& role, const std::string& argument) {
  const std::map<std::string, std::function<Prepare()>> workers{
      {"cpp", tandem_worker},      {"opencl", opencl_worker},
      {"boost", boost_worker},     {"openmp_fast_math", openmp_fast_math_worker},
      {"openmp", openmp_worker},
#ifdef WITH_CLBLAST
      {"clblast", clblast_worker},
#endif
#ifdef WITH_VEXCL
      {"vexcl", vexcl_worker},
#endif
  };
  if (role == "devices") return print_devices();
  if (role == "studies") return serve_studies(argument == "--small");
  if (!workers.contains(role)) throw std::runtime_error("it is not in this build");
  serve(workers.at(role)());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::runtime_error("Start the benchmarks with benchmarks/run.");
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    bench::play(argv[1], argc > 2 ? argv[2] : "");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
