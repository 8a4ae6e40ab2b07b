#pragma once
#include "analysis/analysis.hpp"
#include "analysis/build_options.hpp"
#include "analysis/integer.hpp"

namespace tandem::analysis {

/// Answers the preprocessor's questions about the device compiler's own macros, and remembers the
/// answers so that the compiler can check them.
class Guesses {
 public:
  Guesses(Predefined predefined, const BuildOptions& options);

  bool is_defined(std::string_view name);
  /// Its value in a condition: zero if it is undefined.
  Integer value(std::string_view name);

  /// The value of `question(operand)`, such as `__has_builtin(x)`.
  Integer ask(std::string_view question, std::string_view operand);

  [[nodiscard]] bool empty() const { return answers_.empty(); }
  /// Whether any was about a name of the kind that compilers define, unlike a header's guard.
  [[nodiscard]] bool concern_the_device() const;
  /// Directives that fail the build if an answer was wrong, with the truth for `correct_guesses`.
  [[nodiscard]] std::string guards() const;

 private:
  struct Answer {
    std::optional<std::string> replacement;
    Constant value;  ///< Set only if a condition used it.
  };

  Answer& answer(std::string_view name);

  Predefined known_;
  std::map<std::string, Answer, std::less<>> answers_;
};

}  // namespace tandem::analysis
