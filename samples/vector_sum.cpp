// Adds two vectors on every device that can help.
#include <iostream>
#include <numeric>
#include <tandem/tandem.hpp>
#include <vector>

#include "sample.hpp"
#include "vector_add.cl.hpp"

using tandem::in, tandem::out, tandem::Grid;

static void vector_sum(std::size_t n) {
  std::vector<float> a(n);
  std::iota(a.begin(), a.end(), 0);
  const std::vector<float> b(n, 0.5F);
  std::vector<float> c(n);

  tandem::Engine engine;
  const tandem::Kernel add = engine.compile(tandem::cl_source::vector_add, "vector_add");

  // All that a kernel written for one device needs. Each device gets only its part.
  tandem::Report report = engine.run(add, Grid{n}, in(a), in(b), out(c));
  std::cout << "First run:\n" << to_string(report) << '\n';
  sample::check(n, [&](std::size_t i) { return c[i] == a[i] + b[i]; });

  // Every run teaches Tandem how to share the next.
  c.assign(n, 0);
  for (int run = 2; run <= 10; ++run) report = engine.run(add, Grid{n}, in(a), in(b), out(c));
  std::cout << "\nTenth run:\n" << to_string(report) << '\n';
  sample::check(n, [&](std::size_t i) { return c[i] == a[i] + b[i]; });
}

int main(int argc, char** argv) { return sample::start(argc, argv, "ITEMS", 1 << 25, vector_sum); }
