// See calls.py.
#include <chrono>
#include <cstdio>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::size_t items = std::stoul(argv[2]);
  const std::vector<float> a(items, 1);
  const std::vector<float> b(items, 2);
  std::vector<float> c(items);
  tandem::Engine engine;
  const tandem::Kernel add = engine.compile(argv[1], "vector_add");

  for (int call = std::stoi(argv[3]); call > 0; --call) {
    const auto start = std::chrono::steady_clock::now();
    const tandem::Report report = engine.run(add, tandem::Grid{items}, tandem::in(a).per_item(),
                                             tandem::in(b).per_item(), tandem::out(c).per_item());
    const std::chrono::duration<double> seen = std::chrono::steady_clock::now() - start;
    std::printf("%.9f %.9f\n", seen.count(), report.seconds);
  }
  return c.back() == 3 ? 0 : 1;
}
