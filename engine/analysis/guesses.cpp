#include "analysis/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/condition.hpp"
#include "analysis/lexer.hpp"

namespace tandem::analysis {
namespace {

/// A macro that is defined once a guess has proved wrong. With a guess's index after it, it names a
/// kernel that exists if that guess was wrong.
constexpr std::string_view wrong_guess = "tandem_wrong_guess";

}  // namespace

Guesses::Guesses(Predefined predefined, const BuildOptions& options)
    : known_(std::move(predefined)) {
  known_.macros.try_emplace("__OPENCL_C_VERSION__",
                            std::to_string(options.language != 0 ? options.language : 120));
  if (options.fast_relaxed_math) known_.macros.try_emplace("__FAST_RELAXED_MATH__", "1");
}

/// Null if the compiler is not expected to define the name.
const std::string* Guesses::replacement(std::string_view name) {
  const auto known = known_.macros.find(name);
  concern_the_device_ |= known != known_.macros.end() || name.starts_with("__") ||
                         name.starts_with("cl_") || name.starts_with("CL_") ||
                         name.starts_with("FP_");
  return known != known_.macros.end() ? &known->second : nullptr;
}

Constant Guesses::value(std::string_view name) {
  const std::string* const text = replacement(name);
  if (text == nullptr) return Integer{};
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  Words words;
  const ConditionNames none{[](Word) { return false; }, [](Word) { return Integer{}; }};
  return values_[std::string(name)] =
             evaluate_condition(Lexer(*text, 0, words).rest_of_line(), words, none).value;
}

bool Guesses::decide(std::string condition, bool likely, bool may_fail) {
  if (const auto decided = decided_.find(condition); decided != decided_.end())
    return decided->second;
  conditions_.spend(1);
  bytes_.spend(condition.size());
  const auto corrected = known_.conditions.find(condition);
  concern_the_device_ |= corrected != known_.conditions.end();
  const bool holds = corrected != known_.conditions.end() ? corrected->second : likely;
  // The comment keeps a final backslash from joining two lines.
  const std::string check =
      fmt::format("#if {0}/**/\n{1}#define {2}\n__kernel void {2}{3}(void) {{}}\n#endif\n",
                  condition, holds ? "#else\n" : "", wrong_guess, made_.size());
  // After a wrong guess, the source itself might never come to this condition.
  checks_ += may_fail ? fmt::format("#ifndef {}\n{}#endif\n", wrong_guess, check) : check;
  made_.push_back({condition, holds});
  return decided_[std::move(condition)] = holds;
}

bool Guesses::holds(std::span<const Token> condition, const Words& words) {
  const ConditionNames names{[&](Word name) { return replacement(words[name]) != nullptr; },
                             [&](Word name) { return value(words[name]); }};
  const auto [number, certain, may_fail] = evaluate_condition(condition, words, names);
  const bool likely = number && number->bits != 0;
  if (certain) return likely;
  std::string text;
  for (const Token& token : condition) {
    text.append(words[token.word]) += ' ';
    if (text.size() > 1U << 20) throw OverLimit("a condition is longer than 1 MiB");
  }
  concern_the_device_ |=
      may_fail || std::ranges::find(condition, Token::Kind::name, &Token::kind) == condition.end();
  return decide(std::move(text), likely, may_fail);
}

bool Guesses::is_defined(std::string_view name) {
  return decide(fmt::format("defined {} ", name), replacement(name) != nullptr, false);
}

std::string Guesses::checked(std::string text) const {
  if (made_.empty()) return text;
  // With a second kernel, PoCL is not asked for a binary, which would take it longer to make.
  return fmt::format("{0}#ifdef {1}\n__kernel void {1}_report(void) {{}}\n#else\n{2}\n#endif\n",
                     checks_, wrong_guess, text);
}

Predefined predefined_macros(unsigned opencl_version, const std::vector<std::string>& extensions,
                             bool has_images) {
  decltype(Predefined::macros) macros{{"__OPENCL_VERSION__", std::to_string(opencl_version)},
                                      {"__ENDIAN_LITTLE__", "1"},
                                      {"true", "1"},
                                      {"__has_builtin", "1"},
                                      {"NULL", "((void*)0)"},
                                      {"CHAR_BIT", "8"},
                                      {"INT_MAX", "2147483647"},
                                      {"INT_MIN", "(-2147483647 - 1)"},
                                      {"LONG_MAX", "0x7fffffffffffffffL"},
                                      {"LONG_MIN", "(-0x7fffffffffffffffL - 1)"},
                                      {"ULONG_MAX", "0xffffffffffffffffUL"},
                                      {"UINT_MAX", "0xffffffffU"},
                                      {"FLT_MAX", "0x1.fffffep127f"},
                                      {"FLT_MIN", "0x1.0p-126f"},
                                      {"FLT_EPSILON", "0x1.0p-23f"},
                                      {"M_PI_F", "3.14159265f"}};
  for (const unsigned version : {100U, 110U, 120U, 200U, 300U}) {
    if (version > opencl_version) break;
    macros[fmt::format("CL_VERSION_{}_{}", version / 100, version / 10 % 10)] =
        std::to_string(version);
  }
  for (const std::string& extension : extensions) macros[extension] = "1";
  if (macros.contains("cl_khr_fp64")) macros["M_PI"] = "3.141592653589793";
  if (has_images) macros["__IMAGE_SUPPORT__"] = "1";
  return {std::move(macros)};
}

bool correct_guesses(const std::vector<Guess>& guesses, const std::vector<std::string>& kernels,
                     Predefined& predefined) {
  bool corrected = false;
  for (const std::string_view kernel : kernels) {
    if (!kernel.starts_with(wrong_guess)) continue;
    const Constant index = literal_value(kernel.substr(wrong_guess.size()));
    if (!index || index->bits >= guesses.size()) continue;
    const Guess& guess = guesses[index->bits];
    predefined.conditions[guess.condition] = !guess.holds;
    corrected = true;
  }
  return corrected;
}

}  // namespace tandem::analysis
