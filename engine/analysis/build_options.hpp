#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace tandem::analysis {

/// The options of `clBuildProgram`, sorted by who needs them.
struct BuildOptions {
  std::string directives;  ///< `-D` and `-U`, as lines of source.
  std::vector<std::string> include_folders;
  std::string for_compiler;  ///< All the others, as they were written.
  unsigned language = 0;     ///< 120 for `-cl-std=CL1.2`; zero if not stated.
  bool fast_relaxed_math = false;
};

/// Double quotes group words and are dropped, unless a backslash comes before them. Throws
/// Unreadable for an option that changes the text or the language in a way not known here.
[[nodiscard]] BuildOptions parse_build_options(std::string_view text);

}  // namespace tandem::analysis
