#pragma once
#include "analysis/guesses.hpp"

namespace tandem::analysis {

/// A preprocessed source.
struct Text {
  /// A longer one is not kept for fused kernels and variants, which repeat its declarations.
  static constexpr std::size_t max_kept_tokens = 100'000;

  /// A line for the device's compiler, which goes before `tokens[position]`.
  struct Directive {
    std::size_t position = 0;
    Word line = 0;
  };

  Words words;
  Tokens tokens;  ///< The last is of kind `end`.
  std::vector<Directive> directives;
  std::vector<std::string> files;  ///< By `Token::file`, as string literals.
  /// The source as it was written, with each `#include` replaced by the file that it names.
  std::string original;
  /// The first error, or use of something that only the compiler can do. If it is set, the tokens
  /// are only close to the compiler's.
  std::string fault;
};

/// Runs a C99 preprocessor. The device compiler's own macros count in conditions, through
/// `guesses`; elsewhere they are left for that compiler to replace. Like a compiler, it goes on
/// after a fault, and so meets any limit that lies beyond. Throws OverLimit.
[[nodiscard]] Text preprocess(std::string_view source, const BuildOptions& options,
                              Guesses& guesses, IncludedFiles* included = nullptr);

}  // namespace tandem::analysis
