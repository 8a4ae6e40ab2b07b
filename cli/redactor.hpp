#pragma once
#include <string>
#include <vector>

namespace tandem::cli {

/// Takes what is personal out of text that is meant for a public bug report: the user's and the
/// host's names, UUIDs, and folders other than the system's. The names of drivers' files stay.
class Redactor {
 public:
  /// Learns the names, and the user's own folders, from the environment.
  Redactor();

  /// Paths are recognised unaided only if they are absolute and have no spaces.
  void add_folder_of(const std::string& file);

  [[nodiscard]] std::string operator()(std::string text) const;

 private:
  void add_folder(std::string folder);

  std::vector<std::string> folders_;  ///< Longest first.
  std::vector<std::string> names_;
};

}  // namespace tandem::cli
