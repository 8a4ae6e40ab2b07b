#include "cli/timing/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace bench {
namespace {

constexpr int turns = 8;

/// A contender's progress through a contest.
struct Entry {
  const Contender* who;
  tandem::Report report;
  std::vector<double> times;
  double spent = 0;
  std::string failure;

  [[nodiscard]] bool is_tandem() const { return !report.devices.empty(); }

  void time_a_call() {
    tandem::Report latest;
    times.push_back(seconds_of([&] { latest = who->call(); }));
    spent += times.back();
    report = std::move(latest);
  }

  /// Tandem learns from each call, and needs more of them than a peer does.
  void warm_up(double seconds) {
    who->call_and_check();
    do {
      time_a_call();
    } while ((times.size() < 400 && spent < seconds / 2) ||
             (is_tandem() && times.size() < 10 && spent < 2 * seconds));
    times.clear();
    spent = 0;
  }

  /// However slow, it is timed in every other turn if it is Tandem, and in three turns if not.
  void take_turn(int turn, double seconds) {
    const std::size_t least_calls = 1 + turn / (is_tandem() ? 2 : 3);
    while (times.size() < least_calls || spent < seconds * (turn + 1) / turns) time_a_call();
  }
};

}  // namespace

const tandem::Kernel& Engine::kernel_for(const Job& job) {
  const std::string key = job.kernel + ' ' + job.options;
  if (!kernels_.contains(key)) {
    kernels_.emplace(key, compile(job.source, job.kernel, job.options));
    kernels_.at(key).wait_until_built();
  }
  return kernels_.at(key);
}

Outcome contest(const std::vector<Contender>& contenders, double seconds) {
  std::vector<Entry> entries;
  entries.reserve(contenders.size());
  for (const Contender& one : contenders) entries.push_back({&one});
  const auto for_each_left = [&](const auto& step) {
    for (Entry& entry : entries) {
      try {
        if (entry.failure.empty()) step(entry);
      } catch (const std::exception& error) {
        entry.failure = fmt::format("{} FAILED: {}", entry.who->name, error.what());
      }
    }
  };

  Outcome outcome;
  for_each_left([&](Entry& entry) { entry.warm_up(seconds); });
  for (int turn = 0; turn < turns; ++turn) {
    for_each_left([&](Entry& entry) { entry.take_turn(turn, seconds); });
  }
  for_each_left([&](Entry& entry) {
    if (entry.report.devices.size() > 1) {
      entry.who->call_and_check();  // The split has changed since the first check.
      outcome.note(entry.who->name + " " + shares(entry.report));
    }
    outcome.figures[entry.who->name] = median(entry.times);
  });
  for (const Entry& entry : entries) {
    if (!entry.failure.empty()) outcome.note(entry.failure);
  }
  return outcome;
}

Contender contender(std::string name, const Job& job, std::function<tandem::Report()> call) {
  auto call_and_check = [job, call] {
    job.spoil_output();
    call();
    job.check_output();
  };
  return {std::move(name), std::move(call), std::move(call_and_check)};
}

Contender on_engine(std::string name, const Job& job, Engine& engine,
                    const tandem::RunOptions& options) {
  return contender(std::move(name), job, [&engine, job, options, kernel = engine.kernel_for(job)] {
    return engine.run_list(kernel, options, job.grid, job.arguments);
  });
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::string shares(const tandem::Report& report) {
  std::uint64_t items = 0;
  for (const auto& device : report.devices) items += device.items;
  std::string text;
  for (const auto& device : report.devices) {
    text += fmt::format("{}{:.1f}%", text.empty() ? "" : "+", 100.0 * device.items / items);
  }
  return text + ": " + report.reason;
}

}  // namespace bench
