#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace tandem::analysis {

/// The options of `clBuildProgram`, sorted by who needs them.
struct BuildOptions {
  std::string directives;  ///< `-D`, `-U` and `-include`, as lines of source.
  std::vector<std::string> include_folders;
  std::string for_compiler;  ///< All the others but `-Werror`, as they were written.
  /// The same with `-Werror`, and with the include folders whose names need no quoting.
  std::string for_original;
  unsigned language = 0;  ///< 120 for `-cl-std=CL1.2`; zero if not stated.
  bool fast_relaxed_math = false;
  bool warnings_are_errors = false;
  /// Names an option that changes the text or the language in a way not known here, or is empty.
  std::string obstacle;

  /// Whether they let a compiler reorder or simplify arithmetic, as it might do differently in
  /// another kernel.
  [[nodiscard]] bool loosens_arithmetic() const;
};

/// Double quotes group words and are dropped, unless a backslash comes before them. So do single
/// quotes around a whole value.
[[nodiscard]] BuildOptions parse_build_options(std::string_view text);

}  // namespace tandem::analysis
