#pragma once
// A folder and an environment variable that a test may change freely.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <sstream>
#include <string>

#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::platform {

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  /// `name` may be absolute, and is then taken from this folder.
  void write(const std::filesystem::path& name, std::string_view content) const {
    const std::filesystem::path file = path / name.relative_path();
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
  }

  [[nodiscard]] std::string read(const std::filesystem::path& name) const {
    std::ostringstream content;
    content << std::ifstream(path / name, std::ios::binary).rdbuf();
    return content.str();
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() /
      from_utf8("tandem-t\xC3\xA9st " + std::to_string(std::random_device{}()));
};

class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value)
      : name_(std::move(name)), before_(environment(name_)) {
    assign(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { assign(before_); }

 private:
  void assign(const std::optional<std::string>& value) const {
#ifdef _WIN32
    _wputenv_s(from_utf8(name_).c_str(), from_utf8(value.value_or("")).c_str());
#else
    value ? setenv(name_.c_str(), value->c_str(), 1) : unsetenv(name_.c_str());
#endif
  }

  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace tandem::platform
