#pragma once
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "tandem/export.hpp"

namespace tandem::platform {

enum class FileRole {
  /// The user's file: flushed to disk, written through a symbolic link, and given the permissions
  /// of the file it replaces. A pipe or device, such as /dev/stdout, is simply written to.
  output,
  /// Tandem's own: readable by its owner only, and not flushed, so it needs a checksum.
  cache_entry,
};

/// Makes `parts`, joined, the content of `path`. Whenever the process dies or the disk fills,
/// readers see the old file or the whole new one. Throws Error, naming the path and the cause.
///
/// The content passes through ".NAME.RANDOM.tmp" beside `path`, which a killed process can leave.
TANDEM_API void write_whole_file(const std::filesystem::path& path,
                                 std::initializer_list<std::string_view> parts,
                                 FileRole role = FileRole::output);

}  // namespace tandem::platform
