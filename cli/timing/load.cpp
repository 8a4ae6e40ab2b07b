#include "cli/timing/load.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <vector>

namespace bench {

double busy_fraction(unsigned cores, double seconds) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  // A thread that does nothing but read the clock sees a longer step only if it was not running.
  constexpr std::chrono::microseconds longest_step{100};
  const auto start = Clock::now();
  const auto seconds_running = [&] {
    Clock::duration running{};
    for (auto last = Clock::now(); last - start < Seconds(seconds);) {
      const auto now = Clock::now();
      if (now - last < longest_step) running += now - last;
      last = now;
    }
    return Seconds(running).count();
  };

  std::vector<std::future<double>> threads(cores);
  for (auto& thread : threads) thread = std::async(std::launch::async, seconds_running);
  double running = 0;
  for (auto& thread : threads) running += thread.get();
  return std::max(0.0, 1 - running / (cores * seconds));
}

}  // namespace bench
