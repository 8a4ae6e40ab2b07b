#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <tandem/tandem.hpp>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/redactor.hpp"
#include "cli/self_test.hpp"
#include "cli/table.hpp"
#include "cli/timing/contest.hpp"
#include "cli/timing/load.hpp"
#include "multiply_add.cl.hpp"
#include "platform/host.hpp"
#include "vector_add.cl.hpp"

namespace tandem::cli {
namespace {

/// How much to measure: the largest job's items, and the time to spend on each figure.
struct Effort {
  std::size_t items;
  double seconds;
};

/// Handing out pieces takes about a tenth of this, so a shorter job's gain says little of the
/// devices.
constexpr double shortest_fair_seconds = 0.001;
/// A machine whose cores are taken for more than this part of the time is busy.
constexpr double busy_threshold = 0.15;

double flops_of(Engine& engine, Effort effort) {
  const Kernel kernel = engine.compile(cl_source::multiply_add, "multiply_add");
  Array<float> result(engine, effort.items / 16);
  const auto run = [&](std::uint32_t rounds) {
    return engine.run(kernel, Grid{result.size()}, out(result).per_item(), rounds).seconds;
  };
  std::uint32_t rounds = 1;
  while (std::min(run(rounds), run(rounds)) < effort.seconds / 8) rounds *= 2;
  const double seconds = std::min(run(rounds), run(rounds));
  return 64.0 * rounds * result.size() / seconds;
}

/// Upload and download, between pinned memory and the device.
Tree transfer_rates(Engine& engine, Effort effort) {
  const Kernel add = engine.compile(cl_source::vector_add, "vector_add");
  std::vector<double> upload;
  std::vector<double> download;
  for (int trial = 0; trial < 5; ++trial) {
    // New each time: Arrays with this history would stream, and leave nothing to download.
    const Array<float> input(engine, effort.items);
    Array<float> output(engine, effort.items);
    const Report report = engine.run(add, Grid{effort.items}, in(input).per_item(),
                                     in(input).per_item(), out(output).per_item());
    if (report.devices[0].bytes_in == 0) return {{"in_place", true}};
    upload.push_back(report.devices[0].bytes_in / report.seconds);
    download.push_back(effort.items * sizeof(float) /
                       bench::seconds_of([&] { (void)output.read(); }));
  }
  return {{"in_place", false},
          {"upload_bytes_per_second", bench::median(upload)},
          {"download_bytes_per_second", bench::median(download)}};
}

/// Each result below has an `error`, and lacks the figures that an error kept it from measuring.
Tree measure_device(const Device& device, Engine& alone, Effort effort) {
  Tree result = tree_of(device);
  result["error"] = "";
  try {
    result["flops"] = flops_of(alone, effort);
    result.update(transfer_rates(alone, effort));
  } catch (const Error& error) {
    result["error"] = error.what();
  }
  return result;
}

Tree measure_job(const bench::Job& job, bench::Engine& together, std::vector<bench::Engine>& alone,
                 Effort effort) {
  std::vector<bench::Contender> contenders;
  contenders.reserve(alone.size() + 1);
  Tree result{{"name", job.kernel}, {"items", job.items()}, {"seconds", Tree::object()}};
  try {
    for (bench::Engine& engine : alone)
      contenders.push_back(on_engine(engine.devices().front().id, job, engine));
    contenders.push_back(on_engine("together", job, together));
  } catch (const Error& error) {
    result["error"] = error.what();
    return result;
  }
  const bench::Outcome outcome = contest(contenders, effort.seconds);
  bool too_small = false;
  for (const bench::Contender& one : contenders) {
    if (!outcome.figures.contains(one.name)) continue;
    const double seconds = outcome.figures.at(one.name);
    result["seconds"][one.name] = seconds;
    if (&one != &contenders.back() && seconds < shortest_fair_seconds) too_small = true;
  }
  result["too_small"] = too_small;
  const bool failed = outcome.figures.size() < contenders.size();
  result["shares"] = failed ? "" : outcome.label;
  result["error"] = failed ? outcome.label : "";
  return result;
}

bool has_failed(const Tree& result) { return !result.at("error").get<std::string>().empty(); }

void print_devices(const Tree& devices) {
  std::vector<Row> rows{{"#", "device", "compute (float)", "upload", "download"}};
  for (const Tree& device : devices) {
    const auto rate = [&](const char* key, const char* unit) -> std::string {
      if (device.contains(key))
        return fmt::format("{:.1f} {}", device[key].get<double>() / 1e9, unit);
      return has_failed(device) ? "failed" : "in place";
    };
    rows.push_back({device["index"].dump(), device["name"].get<std::string>(),
                    rate("flops", "GFLOP/s"), rate("upload_bytes_per_second", "GB/s"),
                    rate("download_bytes_per_second", "GB/s")});
  }
  print_table(rows);
  std::fflush(stdout);
}

void print_jobs(const Tree& jobs, const Tree& devices) {
  std::vector<Row> rows{{"job", "items"}};
  for (const Tree& device : devices) rows[0].push_back("#" + device["index"].dump() + " alone");
  rows[0].insert(rows[0].end(), {"together", "gain", ""});
  for (const Tree& job : jobs) {
    if (has_failed(job)) continue;
    Row& row = rows.emplace_back(Row{job["name"].get<std::string>(), job["items"].dump()});
    std::vector<double> times;
    for (const Tree& seconds : job["seconds"]) {
      times.push_back(seconds.get<double>());
      row.push_back(fmt::format("{:.2f} ms", 1000 * times.back()));
    }
    row.push_back(
        fmt::format("{:.2f}x", *std::min_element(times.begin(), times.end() - 1) / times.back()));
    row.emplace_back(job["too_small"].get<bool>() ? "too small to judge" : "");
  }
  fmt::print("\nMedian times, with transfers. The gain is over the best device alone.\n");
  print_table(rows);
}

void print_warnings(const Tree& all) {
  if (all["quick"].get<bool>()) {
    fmt::print(
        "\nThe jobs of --quick only show that the devices work. Leave it out to judge their "
        "speed.\n");
  } else if (std::ranges::any_of(all["jobs"],
                                 [](const Tree& job) { return job.value("too_small", false); })) {
    fmt::print(
        "\nA job that one device finishes in under {:g} ms is too small to gain from sharing.\n",
        1000 * shortest_fair_seconds);
  }
  if (all["busy"].get<bool>()) {
    fmt::print(
        "\nThis machine is busy: other work took {:.0f}% of the CPU's time, so these times and "
        "gains\n"
        "cannot be trusted. Run this again when it is idle.\n",
        100 * all["busy_fraction"].get<double>());
  }
}

}  // namespace

void bench_command(const std::string& selector, bool quick, bool as_json) {
  const Effort effort = quick ? Effort{1 << 16, 0.01} : Effort{1 << 24, 0.3};
  bench::Engine together(EngineOptions{.devices = selector});
  std::vector<bench::Engine> alone;
  Tree devices;
  for (const Device& device : together.devices())
    devices.push_back(measure_device(device, alone.emplace_back(device.id), effort));
  if (!as_json) print_devices(devices);

  bench::Jobs samples;
  Tree jobs;
  std::vector<double> loads;
  const auto add_job = [&](const bench::Job& job) {
    loads.push_back(bench::busy_fraction(platform::usable_threads(), quick ? 0.05 : 0.2));
    jobs.push_back(measure_job(job, together, alone, effort));
  };
  add_job(samples.vector_add(effort.items));
  add_job(samples.haversine(effort.items / 4));
  add_job(samples.mandelbrot(effort.items / 16, 500));
  add_job(samples.fixed_point(effort.items / 16, 128));

  const double load = bench::median(loads);
  Tree all{{"version", TANDEM_VERSION}, {"quick", quick},     {"busy", load > busy_threshold},
           {"busy_fraction", load},     {"devices", devices}, {"jobs", jobs}};
  if (!as_json) {
    print_jobs(jobs, devices);
    print_warnings(all);
  }
  all["self_tests"] = as_json
                          ? run_self_tests(together, std::min<std::size_t>(effort.items, 1 << 21))
                          : Tree::array();
  const Redactor redact;
  bool failed = false;
  for (const char* list : {"devices", "jobs", "self_tests"}) {
    for (Tree& result : all[list]) {
      if (!has_failed(result)) continue;
      failed = true;
      const auto error = result["error"].get<std::string>();
      if (!as_json) fmt::print(stderr, "{}: {}\n", result["name"].get<std::string>(), error);
      result["error"] = redact(error);
    }
  }
  if (as_json) fmt::print("{}", json_text(all));
  if (failed) throw DeviceError("Not every device worked. Run `tandem doctor`.");
}

}  // namespace tandem::cli
