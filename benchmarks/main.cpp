#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <string_view>

#include "case.hpp"
#include "machine.hpp"

void bench::add_case(const std::string& name, std::function<Outcome()> body) {
  const auto once = [name, body = std::move(body)](benchmark::State& state) {
    constexpr std::chrono::seconds patience(45);
    for ([[maybe_unused]] const auto iteration : state) {
      auto running = std::async(std::launch::async, body);
      if (running.wait_for(patience) == std::future_status::timeout) {
        fmt::print(stderr, "{} took more than {} s.\n", name, patience.count());
        std::_Exit(1);
      }
      try {
        const Outcome outcome = running.get();
        state.counters.insert(outcome.figures.begin(), outcome.figures.end());
        state.SetLabel(outcome.label);
      } catch (const std::exception& error) {
        state.SkipWithError(error.what());
        break;
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), once)->Iterations(1)->Unit(benchmark::kSecond);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const bool small = argc == 2 && std::string_view(argv[1]) == "--small";
  if (!small && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  bench::Machine machine(small);
  bench::add_process_cases(machine);
  bench::add_peer_cases(machine);
  bench::add_array_cases(machine);
  bench::add_balance_cases(machine);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
