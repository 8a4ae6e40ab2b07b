#include "analysis/included_files.hpp"

#include <fmt/format.h>

#include <fstream>

#include "analysis/token.hpp"

namespace tandem::analysis {

const std::filesystem::path& IncludedFiles::find(const std::filesystem::path& path) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = found_.try_emplace(path);
  if (std::error_code error; is_new && std::filesystem::is_regular_file(path, error)) {
    entry->second = std::filesystem::canonical(path, error);
    if (error) entry->second = path;
  }
  return entry->second;
}

const std::string& IncludedFiles::read(const std::filesystem::path& found,
                                       const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const auto known = texts_.find(found); known != texts_.end()) return known->second;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(found, error);
  if (!error && size > max_file_bytes)
    throw OverLimit(fmt::format("'{}' is larger than 16 MiB", name));
  std::string text(error ? 0 : size, '\0');
  if (error || !std::ifstream(found, std::ios::binary)
                    .read(text.data(), static_cast<std::streamsize>(size))) {
    throw Unreadable(fmt::format("the included file '{}' cannot be read", name));
  }
  return texts_[found] = std::move(text);
}

}  // namespace tandem::analysis
