#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "cli/commands.hpp"
#include "cli/doctor.hpp"
#include "tandem/error.hpp"

namespace {

using namespace tandem::cli;

enum Status { done = 0, failed = 1, bad_input = 2 };

constexpr const char* selector_help =
    "Indices, ids, kinds or name parts, between commas; a leading - excludes";

void declare_run(CLI::App& command, RunRequest& request) {
  const auto once = [&](const char* flag, auto& text, const char* form, const char* help) {
    const auto keep = [&text](const std::string& given) { text = given; };
    return command.add_option_function<std::string>(flag, keep, help)->type_name(form);
  };
  // Each use takes one value, so that it leaves the PARAMETER=VALUE after it alone.
  const auto repeated = [&](const char* flag, auto& texts, const char* form, const char* help) {
    command.add_option(flag, texts, help)->type_name(form)->allow_extra_args(false);
  };
  once("file", request.file, "FILE.cl", "The kernel's source")->required();
  command
      .add_option("values", request.values,
                  "A number, 1,2,3,4 for a vector, FILE.npy, zeros:COUNT, local:BYTES or null")
      ->type_name("PARAMETER=VALUE");
  once("--kernel", request.kernel, "NAME", "Which kernel, if the file holds several");
  once("--global", request.global, "X[,Y[,Z]]", "Work-items in all")->required();
  once("--local", request.local, "X[,Y[,Z]]", "Work-items in each group");
  repeated("-D", request.defines, "NAME=VALUE", "Define a macro");
  repeated("-I", request.includes, "DIR", "Look for included files here");
  once("--build-options", request.build_options, "TEXT", "More options for the OpenCL compiler");
  repeated("--reach", request.reaches, "PARAMETER=REACH",
           "What a piece of the grid touches: item[:K], row:PITCH or group[:K], then "
           "+HALO[:wrap] or /COUNTxSTRIDE; append:COUNTER; sum, min, max, or, and, xor");
  repeated("--save", request.saves, "PARAMETER=FILE.npy", "Write an array after the run");
  once("--devices", request.devices, "SELECTOR", selector_help);
  once("--split", request.split, "W,W,...",
       "One fixed weight per device, in place of measured ones");
  command.add_flag("--verify", request.verify, "Check the reaches against an undeclared run");
  once("--repeat", request.repeat, "N", "Run N times, each from the same inputs");
  once("--report", request.report, "FILE.json", "Write who did what in each run");
  once("--trace", request.trace, "FILE.json", "Write every run's timeline, for Perfetto or Chrome");
  once("--timeline", request.timeline, "FILE.svg", "Draw the last run's timeline");
  command.callback([&] { run_command(request); });
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs an OpenCL kernel on every device in this machine at once.", "tandem");
  app.set_version_flag("--version", "tandem " TANDEM_VERSION);
  app.require_subcommand(0, 1);

  bool as_json = false;
  CLI::App* const devices = app.add_subcommand("devices", "List the OpenCL devices");
  devices->add_flag("--json", as_json, "Print a JSON array");
  devices->callback([&] { devices_command(as_json); });

  DoctorRequest visit;
  CLI::App* const doctor =
      app.add_subcommand("doctor", "Test each device, and explain a missing GPU");
  doctor->add_flag("--json", visit.as_json, "Print JSON, for a bug report");
  doctor
      ->add_option("--timeout", visit.timeout_seconds, "How long to wait for each driver or device")
      ->type_name("SECONDS")
      ->capture_default_str();
  doctor->add_option("--check", visit.check)->group("");
  doctor->callback([&] { doctor_command(visit); });

  RunRequest request;
  declare_run(*app.add_subcommand("run", "Run a kernel on NumPy files"), request);

  std::string selector;
  bool quick = false;
  CLI::App* const bench = app.add_subcommand("bench", "Time each device, alone and together");
  bench->add_option("--devices", selector, selector_help)->type_name("SELECTOR");
  bench->add_flag("--quick", quick, "Use tiny jobs, only to see that every device works");
  bench->add_flag("--json", as_json, "Print JSON, for a bug report");
  bench->callback([&] { bench_command(selector, quick, as_json); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_input;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return bad_input;
  }
  if (std::fflush(stdout) != 0) throw tandem::Error("cannot write to standard output.");
  return done;
}

int fail(Status status, const char* message) {
  std::fprintf(stderr, "tandem: %s\n", message);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const tandem::ArgumentError& error) {
    return fail(bad_input, error.what());
  } catch (const tandem::BuildError& error) {
    return fail(bad_input, error.what());
  } catch (const tandem::Cancelled&) {
    return fail(failed, "interrupted. No file was changed.");
  } catch (const std::bad_alloc&) {
    return fail(failed, "out of memory. Close other programs, or use smaller arrays.");
  } catch (const std::exception& error) {
    return fail(failed, error.what());
  }
}
