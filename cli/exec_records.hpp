#pragma once
// Puts together what the processes under `tandem exec` have left in a folder.
#include <filesystem>
#include <string>

namespace tandem::cli {

inline constexpr const char* trace_extension = ".trace";

[[nodiscard]] std::string merge_reports(const std::filesystem::path& folder);
[[nodiscard]] std::string merge_traces(const std::filesystem::path& folder);

}  // namespace tandem::cli
