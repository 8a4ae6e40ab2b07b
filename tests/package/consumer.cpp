// The main job, through nothing but what a package holds. It needs two devices.
#include <cstdio>
#include <numeric>
#include <tandem/tandem.hpp>
#include <vector>

using tandem::in, tandem::out, tandem::Grid;

constexpr const char* source = R"(
kernel void twice(global const int* x, global int* y) {
  y[get_global_id(0)] = 2 * x[get_global_id(0)];
})";

static void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

static void split_a_job(tandem::Engine& engine) {
  std::vector<int> x(100'003);
  std::iota(x.begin(), x.end(), 0);
  std::vector<int> y(x.size());

  const tandem::Report report =
      engine.run(engine.compile(source, "twice"), tandem::RunOptions{.split = {1, 1}},
                 Grid{x.size()}, in(x).per_item(), out(y).per_item());

  std::puts(to_string(report).c_str());
  require(report.devices.at(0).items > 0 && report.devices.at(1).items > 0, "a device was idle");
  for (const int i : x) require(y[i] == 2 * i, "a result is wrong");
}

static bool errors_keep_their_type() {
  try {
    const tandem::Engine engine("no such device");
  } catch (const tandem::ArgumentError&) {
    return true;
  }
  return false;
}

int main() {
  try {
    tandem::Engine engine;
    split_a_job(engine);
    require(errors_keep_their_type(), "a bad selector was accepted");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
