#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "cli/npy/array.hpp"

namespace tandem::cli {

/// The files of one run. It sees to it that no output replaces an input or another output, and
/// that each can be written before any work is done. Names are UTF-8.
class Files {
 public:
  [[nodiscard]] std::string read_source(const std::string& name);
  [[nodiscard]] npy::Array read_array(const std::string& name);

  /// Changes nothing on disk. Call it after every input has been read.
  void plan_output(const std::string& name);
  [[nodiscard]] bool writes_to_stdout() const { return writes_to_stdout_; }

 private:
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> outputs_;
  bool writes_to_stdout_ = false;
};

}  // namespace tandem::cli
