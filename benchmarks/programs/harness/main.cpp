// Whole programs, each written with Tandem and in plain OpenCL. See benchmarks/README.md.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>

#include "devices.hpp"
#include "harness/cases.hpp"

namespace programs {
namespace {

struct Options : Settings {
  std::string filter;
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

std::vector<Case> all_cases(bool tiny, Against against) {
  const Size full = tiny ? Size::tiny : Size::large;
  // This one is first, since memory that other cases have freed would hide growth.
  std::vector<Case> cases{{"queue/memory", measure_memory, full}};

  const auto add_program = [&](const std::string& name, Row (*measure)(Machine&, Size)) {
    if (!tiny) cases.push_back({name + "/small", measure, Size::small, true});
    if (!tiny && against != Against::plain && against != Against::best)
      cases.push_back({name + "/medium", measure, Size::medium, true});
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
  if (against != Against::plain) cases.erase(cases.begin());
  if (against >= Against::alone) return cases;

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

  if (against == Against::declared) return cases;

  const auto add_chain = [&](const std::string& name, Size size, int rounds) {
    const auto measure = [=](Machine& machine, Size at) {
      return measure_chain(machine, at, tiny ? 1 : rounds);
    };
    cases.push_back({name, measure, tiny ? Size::tiny : size});
  };
  add_chain("chain/small", Size::small, 200);
  add_chain("chain/large", Size::large, 4);
  add_chain("chain/once", Size::large, 1);
  cases.push_back({"transpose", measure_transpose, full});
  cases.push_back({"queue/overlap", measure_overlap, full});
  cases.push_back({"queue/streaming", measure_streaming, full});
  cases.push_back({"queue/round_trip", measure_round_trip, full});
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
  row.is_program = next.is_program && machine.against == Against::plain;
  return row;
}

/// Returns whether every case gave the right result.
bool measure_all(const Options& options) {
  std::vector<Case> cases = all_cases(options.small, options.against);
  const std::regex filter(options.filter);
  std::erase_if(cases, [&](const Case& next) {
    const bool is_plain =
        next.is_program || next.name.starts_with("chain") || next.name == "transpose";
    return !std::regex_search(next.name, filter) || !(is_plain || options.driver.empty());
  });
  if (cases.empty()) {
    throw std::runtime_error("--filter matches no case. Names are such as heat/large.");
  }

  const auto devices = bench::devices_by_rank(options.selector);
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const auto& device : devices) names.push_back(device.info.name);
  const std::string baselines[] = {"plain OpenCL on " + names[0], "Tandem, declared by hand",
                                   "Tandem on the fastest device alone",
                                   "Tandem on " + names[0] + " alone"};
  fmt::print("Tandem: {}{}\nBaseline: {}\n\n", options.uses_pair ? "two parts of " : "",
             fmt::join(names, "; "), baselines[static_cast<int>(options.against)]);
  Machine machine(options, devices);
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
  app.add_option("--devices", options.selector, "Tandem's devices; plain OpenCL gets the best");
  app.add_option("--filter", options.filter, "Only the cases whose names this expression finds");
  app.add_option("--seconds", options.seconds, "How long to time the later steps of each case")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  using programs::Against;
  const std::map<std::string, Against> baselines{{"plain", Against::plain},
                                                 {"declared", Against::declared},
                                                 {"alone", Against::alone},
                                                 {"best", Against::best}};
  app.add_option_function<std::string>(
         "--against", [&](const std::string& name) { options.against = baselines.at(name); },
         "The baseline: plain OpenCL, the form declared by hand, each device alone, or the best")
      ->check(CLI::IsMember(baselines));
  app.add_option("--efficiency", options.efficiency, "With --against alone, every program's target")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--split", options.split, "Fixed weights for the devices, best first")
      ->delimiter(',');
  app.add_flag("--pair", options.uses_pair, "Run on two unequal sub-devices of the CPU");
  app.add_flag("--equal", options.pair_is_equal, "Give the two of --pair half of the cores each")
      ->needs("--pair");
  app.add_flag("--copy", options.copies, "Feed every device as a discrete one is fed");
  app.add_option("--virtual-device", options.driver,
                 "Time the plain versions on this libtandem_icd.so, in place of Tandem's")
      ->excludes("--against", "--devices", "--pair", "--copy", "--split");
  app.add_option("--json", options.json, "Also write the figures to this file");
  app.add_flag("--small", options.small, "Tiny sizes, only to check the results");
  app.add_flag("--verbose", options.verbose, "Show who ran and moved what in one late step");
  CLI11_PARSE(app, argc, argv);
  return programs::measure_all(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
