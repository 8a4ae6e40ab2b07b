#include "platform/cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "platform/atomic_file.hpp"
#include "platform/digest.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::platform {
namespace {

namespace fs = std::filesystem;

constexpr int cache_format = 1;
constexpr std::size_t digest_digits = 32;
constexpr std::string_view entry_suffix = ".tandem";
/// Keeps a look through the folder to milliseconds, however small the entries are.
constexpr std::size_t max_entries = 4096;
/// A draft this old was left by a process that died.
constexpr std::chrono::minutes draft_lifetime{10};

std::string entry_name(std::string_view key) { return digest(key).append(entry_suffix); }

/// An entry's first line, which ties its content to its name.
std::string entry_header(std::string_view name, std::string_view value) {
  return fmt::format("tandem-cache {} {} {}\n", cache_format, name, digest(value));
}

bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digest_digits &&
         name.substr(digest_digits) == entry_suffix;
}

bool is_draft_name(std::string_view name) {
  return name.starts_with('.') && name.ends_with(".tmp") &&
         is_entry_name(name.substr(1, digest_digits + entry_suffix.size()));
}

/// Deletes the least recently used entries until the rest fit. The folder may be one that the user
/// also keeps files in, so only names that the cache gives out are touched. Other processes may be
/// doing the same: a file can vanish at any step.
void evict(const fs::path& folder, std::uint64_t max_bytes) {
  struct Entry {
    fs::file_time_type used;
    std::uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    const std::string name = to_utf8(file.path().filename());
    if (!is_entry_name(name) && !is_draft_name(name)) continue;
    const std::uint64_t bytes = file.file_size(error);
    if (error) continue;
    const fs::file_time_type used = file.last_write_time(error);
    if (error) continue;
    if (is_entry_name(name)) {
      entries.push_back({used, bytes, file.path()});
    } else if (used < fs::file_time_type::clock::now() - draft_lifetime) {
      fs::remove(file.path(), error);
    }
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    total += entries[i].bytes;
    if (total > max_bytes || i >= max_entries) fs::remove(entries[i].path, error);
  }
}

/// The file system's own stamps are too coarse to order entries by.
void mark_used(const fs::path& entry) {
  std::error_code read_only;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), read_only);
}

}  // namespace

fs::path Cache::default_folder() {
  const std::string chosen = environment("TANDEM_CACHE_DIR").value_or("");
  if (!chosen.empty()) return from_utf8(chosen);
  const fs::path base = user_cache_folder();
  return base.empty() ? base : base / "tandem";
}

Cache::Cache(fs::path folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {
  std::error_code error;
  if (!folder_.empty()) folder_ = fs::absolute(folder_, error);
}

std::optional<std::string> Cache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = entry_name(key);
  std::optional<std::string> content = read_own_file(folder_ / name, max_bytes_);
  if (!content) return std::nullopt;
  const std::string header = content->substr(0, content->find('\n') + 1);
  content->erase(0, header.size());
  if (header != entry_header(name, *content)) return std::nullopt;
  mark_used(folder_ / name);
  return content;
}

void Cache::store(std::string_view key, std::string_view value) const {
  const std::string name = entry_name(key);
  const std::string header = entry_header(name, value);
  const std::uint64_t bytes = header.size() + value.size();
  if (folder_.empty()) return;
  try {
    const fs::path entry = folder_ / name;
    if (bytes > max_bytes_) {
      fs::remove(entry);  // Or the value that this one replaces would still be found.
      return;
    }
    if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
    write_whole_file(entry, {header, value}, FileRole::cache_entry);
    mark_used(entry);
    // Even after replacing an entry: another process may have evicted it a moment before.
    evict(folder_, max_bytes_);
  } catch (const std::runtime_error&) {
    // A full or read-only disk costs the next process time, and this one nothing.
  }
}

}  // namespace tandem::platform
