#pragma once
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

namespace tandem::analysis {

/// The files that one source includes, as they were when it first looked for them. Devices build it
/// at different times, and a program may rewrite or remove a header in between. Thread-safe.
class IncludedFiles {
 public:
  /// The canonical path, or an empty one if there is no such regular file.
  [[nodiscard]] const std::filesystem::path& find(const std::filesystem::path& path);
  /// The text of a file that `find` gave, which the source calls `name`. Throws Unreadable, or
  /// OverLimit.
  [[nodiscard]] const std::string& read(const std::filesystem::path& found,
                                        const std::string& name);

  static constexpr std::size_t max_file_bytes = 16U << 20;

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path, std::filesystem::path> found_;
  std::map<std::filesystem::path, std::string> texts_;
};

}  // namespace tandem::analysis
