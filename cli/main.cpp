#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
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
constexpr const char* split_help = "One fixed weight per device, in place of measured ones";

/// Without `runs`, it is `tandem explain`, which takes only the options that describe the launch.
void declare_launch(CLI::App& command, RunRequest& request, bool runs) {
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
  once("--devices", request.devices, "SELECTOR", selector_help);
  command.callback([&request, runs] { runs ? run_command(request) : explain_command(request); });
  if (!runs) return;
  repeated("--save", request.saves, "PARAMETER=FILE.npy", "Write an array after the run");
  once("--split", request.split, "W,W,...", split_help);
  command.add_flag("--verify", request.verify, "Check the reaches against an undeclared run");
  once("--repeat", request.repeat, "N", "Run N times, each from the same inputs");
  once("--report", request.report, "FILE.json", "Write who did what in each run");
  once("--trace", request.trace, "FILE.json", "Write every run's timeline, for Perfetto or Chrome");
  once("--timeline", request.timeline, "FILE.svg", "Draw the last run's timeline");
}

void declare_exec(CLI::App& command, ExecRequest& request) {
  command.add_option("--devices", request.devices, selector_help)->type_name("SELECTOR");
  command.add_option("--split", request.split, split_help)->type_name("W,W,...");
  command.add_flag("--copy", request.copy, "Give every device copies, as a discrete GPU gets");
  command.add_flag("--no-optimise", request.no_optimise,
                   "Never fuse or specialise kernels, nor tune work-groups");
  command.add_option("--report", request.report, "Write which kernels were shared, and why")
      ->type_name("FILE.json");
  command.add_option("--trace", request.trace, "Write the timeline, for Perfetto or Chrome")
      ->type_name("FILE.json");
  command.footer("Then give --, and the program with its arguments.");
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
  declare_launch(*app.add_subcommand("run", "Run a kernel on NumPy files"), request, /*runs=*/true);
  declare_launch(
      *app.add_subcommand("explain", "Print what a piece of a launch touches of each array"),
      request, /*runs=*/false);

  std::string selector;
  bool quick = false;
  CLI::App* const bench = app.add_subcommand("bench", "Time each device, alone and together");
  bench->add_option("--devices", selector, selector_help)->type_name("SELECTOR");
  bench->add_flag("--quick", quick, "Use tiny jobs, only to see that every device works");
  bench->add_flag("--json", as_json, "Print JSON, for a bug report");
  bench->callback([&] { bench_command(selector, quick, as_json); });

  // The program's own arguments are not parsed at all, so that they reach it as they are.
  ExecRequest program;
  CLI::App* const exec =
      app.add_subcommand("exec", "Run an OpenCL program, unchanged, on all devices");
  declare_exec(*exec, program);
  if (argc > 1 && argv[1] == exec->get_name()) {
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    program.words.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
    exec->allow_extras(program.words.empty());
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_input;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return bad_input;
  }
  if (*exec && program.words.empty())
    throw tandem::ArgumentError("exec needs -- and then a program, as in: tandem exec -- clinfo");
  if (*exec) return exec_command(program);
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
