#include <algorithm>
#include <cstdio>
#include <tandem/tandem.hpp>

#include "cli/binding.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/json.hpp"
#include "cli/numbers.hpp"
#include "cli/terminal.hpp"
#include "platform/atomic_file.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

Grid::Extent parse_extent(std::string_view option, const std::optional<std::string>& text) {
  Grid::Extent extent{{1, 1, 1}, 0};
  if (!text) return extent;
  return about(fmt::format("{} {}", option, *text), [&] {
    const auto numbers = parts(*text, ',');
    if (numbers.size() > 3) refuse("a grid has at most three dimensions. Give X, X,Y or X,Y,Z.");
    for (const std::string_view number : numbers) {
      extent.values[extent.dimensions++] = parse_count(number);
    }
    return extent;
  });
}

Grid parse_grid(const RunRequest& request) {
  return {parse_extent("--global", request.global), parse_extent("--local", request.local),
          Grid::Extent{}};
}

/// As with a C compiler, `#include` also looks beside the source.
std::string compiler_options(const RunRequest& request) {
  std::string options;
  const auto add = [&](std::string_view flag, std::string_view value) {
    if (value.empty()) refuse("{} was given an empty value. Give it one, or drop it.", flag);
    // Final backslashes go after the closing quote, which they would otherwise escape.
    const std::size_t quoted = value.find_last_not_of('\\') + 1;
    std::string escaped;
    for (const char c : value.substr(0, quoted)) escaped += c == '"' ? "\\\"" : std::string(1, c);
    options += fmt::format("{} \"{}\"{} ", flag, escaped, value.substr(quoted));
  };
  for (const std::string& define : request.defines) add("-D", define);
  const auto folder = platform::from_utf8(request.file).parent_path();
  add("-I", folder.empty() ? "." : platform::to_utf8(folder));
  for (const std::string& include : request.includes) add("-I", include);
  return options + request.build_options;
}

Kernel chosen_kernel(const Program& program, const RunRequest& request) {
  if (request.kernel) return program.kernel(*request.kernel);
  const std::vector<std::string> names = program.kernel_names();
  if (names.empty()) refuse("{}: it holds no kernel. Mark a function __kernel.", request.file);
  if (names.size() > 1) {
    refuse("{}: it holds several kernels. Choose one with --kernel: {}.", request.file,
           joined(names));
  }
  return program.kernel(names.front());
}

/// Runs the kernel `count` times, each from the same inputs.
std::vector<Report> launch(Engine& engine, const Kernel& kernel, RunOptions options,
                           const Grid& grid, const std::vector<Binding>& bindings,
                           std::uint64_t count) {
  std::vector<Argument> arguments;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> originals;
  for (const Binding& binding : bindings) {
    arguments.push_back(binding.argument);
    const auto* memory = std::get_if<Memory>(&binding.argument);
    if (count > 1 && memory && memory->direction != Direction::in) {
      originals.emplace_back(memory->data, std::vector(memory->data, memory->data + memory->bytes));
    }
  }

  std::vector<Report> reports;
  const CrashNotice crash_notice;
  const Interrupt interrupt;
  options.stop = interrupt.token();
  ProgressBar bar;
  if (ProgressBar::can_be_seen()) {
    options.progress = [&](double fraction) { bar.show((reports.size() + fraction) / count); };
  }
  while (reports.size() < count && !options.stop.stop_requested()) {
    for (const auto& [place, bytes] : originals) std::ranges::copy(bytes, place);
    reports.push_back(engine.run_list(kernel, options, grid, arguments));
  }
  if (options.stop.stop_requested()) throw Cancelled("The run was interrupted.");
  return reports;
}

void print_reports(std::FILE* stream, const std::vector<Report>& reports) {
  if (reports.size() > 1) {
    std::vector<double> milliseconds;
    milliseconds.reserve(reports.size());
    for (const Report& report : reports) milliseconds.push_back(1000 * report.seconds);
    std::ranges::sort(milliseconds);
    fmt::print(stream, "{} runs: first {:.3f} ms, median {:.3f} ms, fastest {:.3f} ms. The last:\n",
               reports.size(), 1000 * reports.front().seconds, milliseconds[reports.size() / 2],
               milliseconds.front());
  }
  fmt::print(stream, "{}", to_string(reports.back()));
}

}  // namespace

void explain_command(const RunRequest& request) {
  const Grid grid = parse_grid(request);
  Files files;
  const std::string source = files.read_source(request.file);
  Engine engine(EngineOptions{.devices = request.devices});
  const Kernel kernel = chosen_kernel(engine.build(source, compiler_options(request)), request);
  const std::vector<Binding> bindings =
      bind_all(request, kernel.parameters(), files, /*allows_missing=*/true);
  std::vector<Argument> arguments;
  arguments.reserve(bindings.size());
  for (const Binding& binding : bindings) {
    // A result that the kernel reads is an `inout` even so.
    auto* const array = std::get_if<Memory>(&arguments.emplace_back(binding.argument));
    if (array && array->direction == Direction::inout) array->direction = Direction::out;
  }
  fmt::print("{}", engine.explain(kernel, grid, std::move(arguments)));
}

void run_command(const RunRequest& request) {
  const Grid grid = parse_grid(request);
  const RunOptions options{.split = parse_split(request.split), .verify = request.verify};
  const std::uint64_t count = about("--repeat", [&] { return parse_count(request.repeat); });
  if (count == 0) refuse("--repeat 0 would run nothing. Give 1 or more.");
  Files files;
  const std::string source = files.read_source(request.file);

  Engine engine(EngineOptions{.devices = request.devices});
  const Kernel kernel = chosen_kernel(engine.build(source, compiler_options(request)), request);
  std::vector<Binding> bindings = bind_all(request, kernel.parameters(), files);
  for (const auto& name : {request.report, request.trace, request.timeline}) {
    if (name) files.plan_output(*name);
  }

  // Or short runs would all be over before a sleeping GPU had been woken.
  if (count > 1) kernel.wait_until_built();
  const std::vector<Report> reports = launch(engine, kernel, options, grid, bindings, count);

  for (Binding& binding : bindings) {
    if (binding.save_as) save(std::move(binding.buffer), platform::from_utf8(*binding.save_as));
  }
  const auto write = [](const std::string& name, std::string_view text) {
    platform::write_whole_file(platform::from_utf8(name), {text});
  };
  if (request.report) write(*request.report, to_json(reports));
  if (request.trace) write(*request.trace, to_trace(reports));
  if (request.timeline) write(*request.timeline, to_svg(reports.back()));
  print_reports(files.writes_to_stdout() ? stderr : stdout, reports);
}

}  // namespace tandem::cli
