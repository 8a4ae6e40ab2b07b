#include "cli/exec_records.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/json.hpp"
#include "icd/settings.hpp"
#include "report/trace.hpp"

namespace tandem::cli {
namespace {

/// A trace has a viewer's process for its launches and one for each device, of which there are
/// fewer than this.
constexpr int viewer_processes = 100;

std::set<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                         const char* extension) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.insert(entry.path());
  }
  return files;
}

/// Adds numbers up, joins the entries of lists that have the same id or name, and keeps any text.
void add_totals(Tree& totals, const Tree& more) {
  for (const auto& [key, value] : more.items()) {
    Tree& total = totals[key];
    if (value.is_number()) {
      total = total.get<std::uint64_t>() + value.get<std::uint64_t>();
    } else if (value.is_string()) {
      if (total.get<std::string>().empty()) total = value;
    } else {
      for (const Tree& entry : value) {
        const char* const name = entry.contains("id") ? "id" : "name";
        const auto known = std::find_if(total.begin(), total.end(),
                                        [&](const Tree& one) { return one[name] == entry[name]; });
        known != total.end() ? add_totals(*known, entry) : total.push_back(entry);
      }
    }
  }
}

}  // namespace

std::string merge_reports(const std::filesystem::path& folder) {
  Tree totals{{"devices", Tree::array()}, {"kernels", Tree::array()}};
  for (const auto& file : files_in(folder, icd::report_extension))
    add_totals(totals, Tree::parse(std::ifstream(file)));
  return json_text(totals);
}

std::string merge_traces(const std::filesystem::path& folder) {
  using reporting::TraceWriter;
  std::string text(TraceWriter::opening);
  int first_process = 0;
  for (const auto& file : files_in(folder, trace_extension)) {
    std::ifstream lines(file);
    // A line holds one event, unless it opens or closes the trace, or its process was killed.
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with(',')) line.pop_back();
      if (first_process == 0 && TraceWriter::opening.ends_with(line)) continue;
      Tree event = Tree::parse(line, nullptr, /*allow_exceptions=*/false);
      if (!event.contains("pid")) continue;
      event["pid"] = first_process + event["pid"].get<int>();
      text += ",\n" + event.dump();
    }
    first_process += viewer_processes;
  }
  return text.append(TraceWriter::closing);
}

}  // namespace tandem::cli
