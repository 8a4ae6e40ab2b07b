#pragma once
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>

#include "report/trace.hpp"

namespace tandem::reporting {

/// A trace on disk that grows with each run. It is whole after each, so the process need not end
/// cleanly, and no engine need be destroyed. Thread-safe.
class TraceFile {
 public:
  /// Viewers fail on much more.
  static constexpr std::uint64_t default_max_bytes = std::uint64_t{256} << 20;

  /// The file that TANDEM_TRACE names, which all of a process's engines share; or null.
  [[nodiscard]] static std::shared_ptr<TraceFile> of_process();

  /// Replaces an earlier trace, and nothing else. Throws ArgumentError.
  explicit TraceFile(const std::filesystem::path& path,
                     std::uint64_t max_bytes = default_max_bytes);

  /// Does nothing once the trace, or the disk, is full.
  void add(const Report& report);

 private:
  /// Writes at `end_`, and closes the trace behind it.
  [[nodiscard]] bool append(std::string_view events);

  const std::filesystem::path path_;
  const std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::fstream file_;
  std::uint64_t end_ = TraceWriter::opening.size();  ///< Of the last event.
  TraceWriter writer_;
};

}  // namespace tandem::reporting
