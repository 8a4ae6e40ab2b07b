#pragma once
// The subcommands. Each throws on failure, and main.cpp turns that into the exit status.
#include <optional>
#include <string>
#include <vector>

namespace tandem::cli {

/// The command line of `tandem run` or `tandem explain`, as typed.
struct RunRequest {
  std::string file;
  std::optional<std::string> kernel;
  std::string global;
  std::optional<std::string> local;
  std::vector<std::string> defines;
  std::vector<std::string> includes;
  std::string build_options;
  std::vector<std::string> values;
  std::vector<std::string> reaches;
  std::vector<std::string> saves;
  std::string devices;
  std::optional<std::string> split;
  bool verify = false;
  std::string repeat = "1";
  std::optional<std::string> report;
  std::optional<std::string> trace;
  std::optional<std::string> timeline;
};

/// The command line of `tandem exec`, as typed.
struct ExecRequest {
  std::vector<std::string> words;  ///< The program, and its arguments.
  std::string devices;
  std::optional<std::string> split;
  bool copy = false;
  bool no_optimise = false;
  std::optional<std::string> report;
  std::optional<std::string> trace;
};

/// Returns, with an exit status, only if the program cannot be started.
[[nodiscard]] int exec_command(const ExecRequest& request);
void run_command(const RunRequest& request);
void explain_command(const RunRequest& request);
void devices_command(bool as_json);
void bench_command(const std::string& selector, bool quick, bool as_json);

}  // namespace tandem::cli
