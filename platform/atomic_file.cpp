#include "platform/atomic_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "platform/system.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

namespace fs = std::filesystem;

void write_to_stream(const fs::path& path, std::span<const std::string_view> parts) {
  std::ofstream stream(path, std::ios::binary);
  for (const std::string_view part : parts) stream << part;
  if (!stream.flush()) throw std::system_error(errno, std::generic_category());
}

/// Unlike fs::canonical, this also follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void replace_file(const fs::path& path, std::span<const std::string_view> parts, FileRole role) {
  constexpr std::size_t name_bytes_kept = 100;  // Leaves room under a file system's limit of 255.
  const std::string name = to_utf8(path.filename());
  std::random_device random;
  const fs::path draft =
      path.parent_path() /
      from_utf8(fmt::format(".{}.{:08x}{:08x}.tmp", name.size() > name_bytes_kept ? "tandem" : name,
                            random(), random()));
  try {
    create_file(draft, parts, role);
    if (role == FileRole::output && fs::exists(path)) {
      fs::permissions(draft, fs::status(path).permissions());
    }
    fs::rename(draft, path);
  } catch (const std::system_error&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace

void write_whole_file(const fs::path& path, std::initializer_list<std::string_view> parts,
                      FileRole role) {
  try {
    if (role == FileRole::cache_entry) {
      replace_file(path, parts, role);
    } else if (fs::is_other(path)) {  // Throws for a loop of links, so follow_links ends.
      write_to_stream(path, parts);
    } else {
      replace_file(follow_links(path), parts, role);
    }
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot write '{}': {}", to_utf8(path), error.code().message()));
  }
}

}  // namespace tandem::platform
