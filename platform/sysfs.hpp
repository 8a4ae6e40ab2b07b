#pragma once
// What Linux says about the host under /sys and /proc. `root` is "/" except in tests.
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tandem::platform::sysfs {

/// The start of a small text file, trimmed; empty if it cannot be read.
[[nodiscard]] std::string read_text(const std::filesystem::path& file);

/// What a folder holds, in order of name; nothing if it cannot be read.
[[nodiscard]] std::vector<std::filesystem::path> list(const std::filesystem::path& folder);

[[nodiscard]] bool on_battery(const std::filesystem::path& root);

// The tightest limits on this process's control group and those above it, version 1 or 2.
[[nodiscard]] std::optional<unsigned> thread_quota(const std::filesystem::path& root);
[[nodiscard]] std::optional<std::uint64_t> memory_limit_bytes(const std::filesystem::path& root);

}  // namespace tandem::platform::sysfs
