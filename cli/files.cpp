#include "cli/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include "cli/input.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_source_bytes = 16 << 20;

std::ifstream open_input(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    refuse("cannot read it: {}. Check the path.", std::generic_category().message(errno));
  }
  if (fs::is_directory(path)) refuse("it is a folder. Name a file.");
  return file;
}

/// Where a write to `path` lands, also through a link whose target does not exist yet.
fs::path destination(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return fs::weakly_canonical(fs::absolute(path));
}

/// Only the compilers know for sure what a kernel includes.
bool is_source(const fs::path& path) {
  constexpr std::array extensions{".c", ".cl", ".clh", ".h", ".hpp", ".inc", ".inl"};
  const std::string extension = platform::lower_case(platform::to_utf8(path.extension()));
  return std::ranges::count(extensions, extension) > 0 && fs::exists(path);
}

/// Outputs are written beside their place and renamed, so both must be allowed.
void try_writing(const fs::path& path) {
  if (fs::is_directory(path) || !path.has_filename()) {
    throw std::system_error(std::make_error_code(std::errc::is_a_directory));
  }
  if (fs::exists(path) && !std::ofstream(path, std::ios::app)) {
    throw std::system_error(errno, std::generic_category());
  }
  const fs::path trial =
      path.parent_path() / fmt::format(".tandem.{:x}.tmp", std::random_device()());
  platform::create_file(trial, {}, platform::FileRole::cache_entry);
  fs::remove(trial);
}

}  // namespace

std::string Files::read_source(const std::string& name) {
  return about(name, [&] {
    std::ifstream file = open_input(inputs_.emplace_back(platform::from_utf8(name)));
    std::string source;
    for (char block[4096]; file.read(block, sizeof block).gcount() > 0;) {
      source.append(block, file.gcount());
      if (source.size() > max_source_bytes) {
        refuse("it has more than {} MiB. Name the kernel's source first.", max_source_bytes >> 20);
      }
    }
    if (source.find('\0') < source.find_last_not_of('\0')) {
      refuse("it is UTF-16 or not text at all. Name the kernel's source first, saved as UTF-8.");
    }
    return source;
  });
}

npy::Array Files::read_array(const std::string& name) {
  const fs::path& path = inputs_.emplace_back(platform::from_utf8(name));
  std::error_code ignored;
  if (fs::is_other(path, ignored)) refuse("it is a pipe or a device. Name a regular file.");
  std::ifstream file = open_input(path);
  return npy::read(file, fs::file_size(path));
}

void Files::plan_output(const std::string& name) {
  const bool is_stdout = name == "/dev/stdout" || name == "/dev/fd/1" || name == "/proc/self/fd/1";
  if (is_stdout && std::exchange(writes_to_stdout_, true))
    refuse("'{}' is named for two outputs. Give each its own file.", name);
  try {
    // A pipe or device is only written to. This also throws for a loop of links.
    if (fs::is_other(platform::from_utf8(name))) return;
    const fs::path path = destination(platform::from_utf8(name));
    for (const fs::path& input : inputs_) {
      if (std::error_code absent; fs::equivalent(input, path, absent)) {
        refuse("'{}' is an input, and inputs are never changed. Save under another name.", name);
      }
    }
    if (is_source(path)) {
      refuse("'{}' is a source file, which the kernel may include. Save under another name.", name);
    }
    if (std::ranges::find(outputs_, path) != outputs_.end()) {
      refuse("'{}' is named for two outputs. Give each its own file.", name);
    }
    try_writing(path);
    outputs_.push_back(path);
  } catch (const std::system_error& error) {
    refuse("cannot write '{}': {}. Name a file in a folder that exists and that you may write to.",
           name, error.code().message());
  }
}

}  // namespace tandem::cli
