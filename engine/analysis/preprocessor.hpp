#pragma once
#include "analysis/guesses.hpp"

namespace tandem::analysis {

/// A preprocessed source.
struct Text {
  /// A line for the device's compiler, which goes before `tokens[position]`.
  struct Directive {
    std::size_t position = 0;
    Word line = 0;
  };

  Words words;
  Tokens tokens;  ///< The last is of kind `end`.
  std::vector<Directive> directives;
  std::vector<std::string> files;  ///< By `Token::file`, as string literals.
};

/// The source reached an `#error`.
class ErrorDirective : public Unreadable {
 public:
  using Unreadable::Unreadable;
};

/// Runs a C99 preprocessor. The device compiler's own macros count in conditions, through
/// `guesses`; elsewhere they are left for that compiler to replace. Throws Unreadable.
[[nodiscard]] Text preprocess(std::string_view source, const BuildOptions& options,
                              Guesses& guesses);

}  // namespace tandem::analysis
