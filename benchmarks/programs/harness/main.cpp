// Whole programs, each written with Tandem and in plain OpenCL. See benchmarks/README.md.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <regex>

#include "devices.hpp"
#include "harness/cases.hpp"

namespace programs {
namespace {

struct Options {
  std::string devices;
  std::string filter;
  double seconds = 0.4;
  std::string json;
  bool small = false;
  bool verbose = false;
};

struct Case {
  std::string name;
  std::function<Row(Machine&, Size)> measure;
  Size size;
  bool is_program = false;
};

std::vector<Case> all_cases(bool tiny) {
  const Size full = tiny ? Size::tiny : Size::large;
  // This one is first, since memory that other cases have freed would hide growth.
  std::vector<Case> cases{{"queue/memory", measure_memory, full}};

  const auto add_program = [&](const std::string& name, Row (*measure)(Machine&, Size)) {
    if (!tiny) cases.push_back({name + "/small", measure, Size::small, true});
    cases.push_back({name + (tiny ? "/tiny" : "/large"), measure, full, true});
  };
  add_program("photo", measure_photo);
  add_program("video", measure_video);
  add_program("images", measure_images);
  add_program("cg", measure_cg);
  add_program("heat", measure_heat);
  add_program("lattice", measure_lattice);
  add_program("nbody", measure_nbody);
  add_program("kmeans", measure_kmeans);
  add_program("raytracer", measure_raytracer);

  const auto add_launch = [&](const std::string& name, Call call) {
    for (const bool scalar : {false, true}) {
      const auto measure = [=](Machine& machine, Size size) {
        return measure_launch(machine, size, call, scalar);
      };
      cases.push_back({name + (scalar ? "_scalar" : ""), measure, full});
    }
  };
  add_launch("launch/enqueue", Call::enqueue);
  add_launch("launch/run", Call::run);
  add_launch("launch/submit", Call::submit);

  cases.push_back({"queue/overlap", measure_overlap, full});
  cases.push_back({"queue/streaming", measure_streaming, full});
  return cases;
}

Row measure_case(Machine& machine, const Case& next) {
  Row row;
  try {
    row = next.measure(machine, next.size);
  } catch (const cl::Error& error) {
    row.error = tandem::platform::describe(error);
  } catch (const std::exception& error) {
    row.error = error.what();
  }
  machine.recording.reset();
  row.name = next.name;
  row.is_program = next.is_program;
  return row;
}

/// Returns whether every case gave the right result.
bool measure_all(const Options& options) {
  std::vector<Case> cases = all_cases(options.small);
  const std::regex filter(options.filter);
  std::erase_if(cases, [&](const Case& next) { return !std::regex_search(next.name, filter); });
  if (cases.empty()) {
    throw std::runtime_error("--filter matches no case. Names are such as heat/large.");
  }

  const auto devices = bench::devices_by_rank(options.devices);
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const auto& device : devices) names.push_back(device.info.name);
  fmt::print("Tandem: {}\nPlain OpenCL: {}\n\n", fmt::join(names, "; "), names[0]);
  Machine machine(options.devices, devices[0], options.seconds);
  start_drivers(machine);

  print_heading();
  std::vector<Row> rows;
  for (const Case& next : cases) {
    print_row(rows.emplace_back(measure_case(machine, next)), options.verbose);
    if (!options.json.empty()) save_json(options.json, names, rows);
  }
  print_summary(rows);
  return std::ranges::all_of(rows, [](const Row& row) { return row.error.empty(); });
}

}  // namespace
}  // namespace programs

int main(int argc, char** argv) try {
  programs::Options options;
  CLI::App app("Times whole programs with Tandem and in plain OpenCL, and compares their results.");
  app.add_option("--devices", options.devices, "Tandem's devices; plain OpenCL gets the best");
  app.add_option("--filter", options.filter, "Only the cases whose names this expression finds");
  app.add_option("--seconds", options.seconds, "How long to time the later steps of each case")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--json", options.json, "Also write the figures to this file");
  app.add_flag("--small", options.small, "Tiny sizes, only to check the results");
  app.add_flag("--verbose", options.verbose, "Show who ran and moved what in one late step");
  CLI11_PARSE(app, argc, argv);
  return programs::measure_all(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
