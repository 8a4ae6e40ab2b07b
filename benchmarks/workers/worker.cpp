#include "workers/worker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>

#include "cli/timing/contest.hpp"
#include "haversine.cl.hpp"
#include "heat.cl.hpp"
#include "vector_add.cl.hpp"

namespace bench {
namespace {

Task read_task() {
  Task task;
  std::cin >> task.job >> task.type >> task.place;
  for (const Slot slot : every_slot) {
    std::cin >> task.counts[slot];
    task.bytes[slot].resize(task.counts[slot] * task.with_type([](auto x) { return sizeof(x); }));
    if (slot == slot_out) continue;
    std::ifstream file(slot == slot_a ? "a" : "b", std::ios::binary);
    file.exceptions(std::ios::failbit);
    file.read(task.array<char>(slot).data(), std::ssize(task.bytes[slot]));
  }
  return task;
}

std::vector<double> time_calls(const Work& work, double seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> times;
  do {
    work.before();
    times.push_back(seconds_of([&] { work.call(); }));
  } while (std::chrono::steady_clock::now() < end);
  return times;
}

double call_and_save(const Work& work, Task& task) {
  std::ranges::fill(task.bytes[slot_out], std::byte{});
  work.push_output();
  work.before();
  const double number = work.call();
  work.pull_output();
  std::ofstream("out", std::ios::binary)
      .write(task.array<char>(slot_out).data(), std::ssize(task.bytes[slot_out]));
  return number;
}

}  // namespace

std::size_t Task::width() const { return static_cast<std::size_t>(std::sqrt(counts[slot_out])); }

std::optional<SampleKernel> kernel_of(const Task& task) {
  namespace source = tandem::cl_source;
  if (task.job.starts_with("add")) return {{source::vector_add, "vector_add"}};
  if (task.job == "haversine") return {{source::haversine, "haversine"}};
  if (task.job == "stencil") return {{source::heat, "heat"}};
  return {};
}

void serve(const Prepare& prepare) {
  Task task;
  std::optional<Work> work;
  fmt::print("ready\n");
  for (std::string command; std::cin >> command;) {
    if (command == "prepare") {
      task = read_task();
      work = prepare(task);
      fmt::print("{}\n", work ? "ready" : "lacks");
    } else if (command == "time") {
      double seconds = 0;
      std::cin >> seconds;
      fmt::print("{}\n", fmt::join(time_calls(work.value(), seconds), " "));
    } else if (command == "check") {
      fmt::print("{}\n", call_and_save(work.value(), task));
    } else {
      work.reset();
      task = {};
      fmt::print("ready\n");
    }
  }
}

}  // namespace bench
