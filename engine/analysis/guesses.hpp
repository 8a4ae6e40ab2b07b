#pragma once
#include "analysis/analysis.hpp"
#include "analysis/build_options.hpp"
#include "analysis/integer.hpp"

namespace tandem::analysis {

/// Decides the conditions that only the device's compiler can be sure of, such as those on its own
/// macros, and remembers the decisions so that the compiler can check them.
class Guesses {
 public:
  Guesses(Predefined predefined, const BuildOptions& options);

  /// Whether a condition holds. Every name left in it is taken to be the compiler's.
  bool holds(std::span<const Token> condition, const Words& words);
  bool is_defined(std::string_view name);

  [[nodiscard]] const std::vector<Guess>& made() const { return made_; }
  /// Whether any was of a kind on which compilers differ, unlike the test of a header's guard.
  [[nodiscard]] bool concern_the_device() const { return concern_the_device_; }

  /// A source that is `text` if every guess was right. If not, it builds all the same, and so
  /// prints no errors, but its kernels only tell `correct_guesses` which guesses were wrong.
  [[nodiscard]] std::string checked(std::string text) const;

 private:
  const std::string* replacement(std::string_view name);
  Constant value(std::string_view name);
  bool decide(std::string condition, bool likely, bool may_fail);

  Predefined known_;
  std::vector<Guess> made_;
  std::map<std::string, bool, std::less<>> decided_;
  std::map<std::string, Constant, std::less<>> values_;
  std::string checks_;
  bool concern_the_device_ = false;
  Limit conditions_{20'000, "it has more than 20,000 conditions on macros that it does not define"};
  Limit bytes_{16U << 20, "its conditions come to more than 16 MiB"};
};

}  // namespace tandem::analysis
