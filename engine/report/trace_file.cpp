#include "report/trace_file.hpp"

#include <fmt/format.h>

#include "platform/atomic_file.hpp"
#include "platform/fork.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::reporting {
namespace {

namespace fs = std::filesystem;

/// The ranks of an MPI job get the same environment, and each needs a file of its own.
fs::path for_this_rank(fs::path path) {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}) {
    const auto rank = platform::environment(name);
    if (!rank) continue;
    const fs::path extension = path.extension();
    return path.replace_extension("." + *rank) += extension;
  }
  return path;
}

bool may_replace(const fs::path& path) {
  std::error_code unreadable;  // Writing then fails too, and says why.
  if (!fs::exists(path, unreadable)) return true;
  if (!fs::is_regular_file(path, unreadable)) return false;
  std::ifstream file(path, std::ios::binary);
  std::string start(TraceWriter::opening.find('\n'), ' ');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  return file.is_open() && TraceWriter::opening.starts_with(start);
}

}  // namespace

std::shared_ptr<TraceFile> TraceFile::of_process() {
  static const std::shared_ptr<TraceFile> file = [] {
    std::string name = platform::environment("TANDEM_TRACE").value_or("");
    if (const std::size_t at = name.rfind("%p"); at != std::string::npos)
      name.replace(at, 2, std::to_string(platform::process_id()));
    return name.empty() ? nullptr
                        : platform::leaked_after_fork(std::make_shared<TraceFile>(
                              for_this_rank(platform::from_utf8(name))));
  }();
  return file;
}

TraceFile::TraceFile(const fs::path& path, std::uint64_t max_bytes)
    : path_(fs::absolute(path)), max_bytes_(max_bytes) {
  if (!may_replace(path_)) {
    throw ArgumentError(
        fmt::format("TANDEM_TRACE: '{}' exists and is not a trace, so it is not replaced. Name "
                    "another file, or delete it.",
                    platform::to_utf8(path)));
  }
  try {
    platform::write_whole_file(path, {TraceWriter::opening, TraceWriter::closing});
  } catch (const Error& error) {
    throw ArgumentError(fmt::format(
        "TANDEM_TRACE: {}. Name a file in a folder that exists and that you may write to.",
        error.what()));
  }
  file_.open(path_, std::ios::in | std::ios::out | std::ios::binary);
}

bool TraceFile::append(std::string_view events) {
  file_.seekp(static_cast<std::streamoff>(end_)) << events << TraceWriter::closing << std::flush;
  end_ += file_ ? events.size() : 0;
  return file_.good();
}

void TraceFile::add(const Report& report) {
  const std::lock_guard lock(mutex_);
  if (!file_.is_open()) return;
  const std::string events = writer_.events(report);
  if (end_ + events.size() + TraceWriter::closing.size() <= max_bytes_ && append(events)) return;

  // Keeps the runs so far, without the part of this one that reached a full disk.
  file_.close();
  std::error_code ignored;
  fs::resize_file(path_, end_, ignored);
  std::ofstream(path_, std::ios::app | std::ios::binary) << TraceWriter::closing;
}

}  // namespace tandem::reporting
