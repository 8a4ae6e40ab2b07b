#pragma once
// What differs between operating systems. system_posix.cpp and system_windows.cpp implement it.
// Text is UTF-8 on both.
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "platform/atomic_file.hpp"

namespace tandem::platform {

/// The value of an environment variable, which may be set and empty.
[[nodiscard]] std::optional<std::string> environment(const std::string& name);

/// Where this user's programs keep their caches; empty if there is no such place.
[[nodiscard]] std::filesystem::path user_cache_folder();

/// Creates `path`, which must not exist, holding `parts`. Throws std::system_error.
void create_file(const std::filesystem::path& path, std::span<const std::string_view> parts,
                 FileRole role);

/// The content of a regular file of at most `max_bytes` that no other user can have written.
[[nodiscard]] std::optional<std::string> read_own_file(const std::filesystem::path& path,
                                                       std::uint64_t max_bytes);

struct LoadedFunction {
  void (*address)() = nullptr;
  std::string error;    ///< The system's words, if there is no address.
  bool absent = false;  ///< The library itself was not found, as opposed to one that it needs.
};

/// Loads a shared library for good: drivers start threads, and do not survive being unloaded.
[[nodiscard]] LoadedFunction load_function(const std::string& library, const char* name);

/// A function of the system's ICD loader, found as it would be if the loader had been linked.
[[nodiscard]] LoadedFunction load_opencl_function(const char* name);

}  // namespace tandem::platform
