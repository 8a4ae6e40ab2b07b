#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <tandem/tandem.hpp>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "cli/timing/contest.hpp"
#include "multiply_add.cl.hpp"
#include "vector_add.cl.hpp"

namespace tandem::cli {
namespace {

/// How much to measure: the largest job's items, and the time to spend on each figure.
struct Effort {
  std::size_t items;
  double seconds;
};

std::string compute_rate(Engine& engine, Effort effort) {
  const Kernel kernel = engine.compile(cl_source::multiply_add, "multiply_add");
  Array<float> result(engine, effort.items / 16);
  const auto run = [&](std::uint32_t rounds) {
    return engine.run(kernel, Grid{result.size()}, out(result).per_item(), rounds).seconds;
  };
  std::uint32_t rounds = 1;
  while (std::min(run(rounds), run(rounds)) < effort.seconds / 8) rounds *= 2;
  const double seconds = std::min(run(rounds), run(rounds));
  return fmt::format("{:.1f} GFLOP/s", 64e-9 * rounds * result.size() / seconds);
}

/// Upload and download, between pinned memory and the device.
Row transfer_rates(Engine& engine, Effort effort) {
  const Kernel add = engine.compile(cl_source::vector_add, "vector_add");
  std::vector<double> upload;
  std::vector<double> download;
  for (int trial = 0; trial < 5; ++trial) {
    // New each time: Arrays with this history would stream, and leave nothing to download.
    const Array<float> input(engine, effort.items);
    Array<float> output(engine, effort.items);
    const Report report = engine.run(add, Grid{effort.items}, in(input).per_item(),
                                     in(input).per_item(), out(output).per_item());
    if (report.devices[0].bytes_in == 0) return {"in place", "in place"};
    upload.push_back(report.devices[0].bytes_in / report.seconds);
    download.push_back(effort.items * sizeof(float) /
                       bench::seconds_of([&] { (void)output.read(); }));
  }
  return {fmt::format("{:.1f} GB/s", bench::median(upload) / 1e9),
          fmt::format("{:.1f} GB/s", bench::median(download) / 1e9)};
}

Row device_row(Engine& engine, Effort effort, std::vector<std::string>& failures) {
  const Device& device = engine.devices().front();
  Row row{std::to_string(device.index), device.name, "failed", "failed", "failed"};
  try {
    row[2] = compute_rate(engine, effort);
    std::ranges::copy(transfer_rates(engine, effort), row.begin() + 3);
  } catch (const Error& error) {
    failures.push_back(fmt::format("{}: {}", device.name, error.what()));
  }
  return row;
}

Row job_row(const bench::Job& job, bench::Engine& together, std::vector<bench::Engine>& alone,
            Effort effort, std::vector<std::string>& failures) {
  std::vector<bench::Contender> contenders;
  contenders.reserve(alone.size() + 1);
  for (bench::Engine& engine : alone) {
    contenders.push_back(on_engine(engine.devices().front().id, job, engine));
  }
  contenders.push_back(on_engine("together", job, together));
  const bench::Outcome outcome = contest(contenders, effort.seconds);
  if (outcome.figures.size() < contenders.size()) {
    failures.push_back(fmt::format("{}: {}", job.kernel, outcome.label));
    return {};
  }

  Row row{job.kernel, std::to_string(job.items())};
  std::vector<double> times;
  for (const bench::Contender& contender : contenders) {
    times.push_back(outcome.figures.at(contender.name));
    row.push_back(fmt::format("{:.2f} ms", 1000 * times.back()));
  }
  row.push_back(
      fmt::format("{:.2f}x", *std::min_element(times.begin(), times.end() - 1) / times.back()));
  return row;
}

}  // namespace

void bench_command(const std::string& selector, bool quick) {
  const Effort effort = quick ? Effort{1 << 16, 0.01} : Effort{1 << 24, 0.3};
  bench::Engine together(EngineOptions{.devices = selector});
  std::vector<bench::Engine> alone;
  std::vector<std::string> failures;

  std::vector<Row> devices{{"#", "device", "compute (float)", "upload", "download"}};
  std::vector<Row> jobs{{"job", "items"}};
  for (const Device& device : together.devices()) {
    devices.push_back(device_row(alone.emplace_back(device.id), effort, failures));
    jobs[0].push_back(fmt::format("#{} alone", device.index));
  }
  print_table(devices);
  fmt::print("\nMedian times, with transfers. The gain is over the best device alone.\n");
  std::fflush(stdout);

  jobs[0].insert(jobs[0].end(), {"together", "gain"});
  bench::Jobs samples;
  const auto add_job = [&](const bench::Job& job) {
    if (Row row = job_row(job, together, alone, effort, failures); !row.empty())
      jobs.push_back(row);
  };
  add_job(samples.vector_add(effort.items));
  add_job(samples.haversine(effort.items / 4));
  add_job(samples.mandelbrot(effort.items / 16, 500));
  add_job(samples.fixed_point(effort.items / 16, 128));
  print_table(jobs);

  for (const std::string& failure : failures) fmt::print(stderr, "{}\n", failure);
  if (!failures.empty()) throw DeviceError("Not every device worked. Run `tandem doctor`.");
}

}  // namespace tandem::cli
