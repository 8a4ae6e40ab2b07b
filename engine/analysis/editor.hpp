#pragma once
#include <map>
#include <span>
#include <string>

#include "analysis/printer.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// A copy of a source, from which a new one is written by replacing tokens.
class SourceEditor {
 public:
  /// The text must outlive it, and must define a kernel of that name.
  SourceEditor(Text text, std::string_view kernel);

  [[nodiscard]] const Text& text() const { return text_; }
  [[nodiscard]] const Unit& unit() const { return unit_; }
  [[nodiscard]] const Function& kernel() const { return kernel_; }

  /// The token as it would now be printed.
  [[nodiscard]] std::string spelt(std::size_t at) const;
  /// Takes the place of earlier replacements that start within these tokens.
  void replace(TokenRange tokens, std::string with);
  void replace(std::size_t at, std::string with) { replace({at, at + 1}, std::move(with)); }
  void restore(std::size_t at) { edits_.erase(at); }
  /// The first token of a function's declaration.
  [[nodiscard]] std::size_t start_of(const Declaration& declaration) const;
  /// Removes every function that the kernel does not call, so that no compiler spends time on it.
  void remove_unused_functions();

  void print_to(std::string& source) const;

 private:
  Text text_;
  const Unit unit_;
  const Function& kernel_;
  std::map<std::size_t, Edit> edits_;
};

}  // namespace tandem::analysis
