#include "analysis/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/condition.hpp"
#include "analysis/lexer.hpp"

namespace tandem::analysis {
namespace {

// A wrong guess is reported as `#error tandem_guess:NAME:FINDING;`, since an error's text is the
// one thing that every compiler puts in its log. `#error` does not expand macros, so a value is
// found by testing each bit. The finding is `defined`, `undefined`, or `ASSUMED^BIT` in decimal.
constexpr std::string_view guess_mark = "tandem_guess:";

std::string report(std::string_view name, std::string_view finding) {
  return fmt::format("#error {}{}:{};\n", guess_mark, name, finding);
}

std::string value_guard(std::string_view name, std::uint64_t assumed) {
  std::string text = fmt::format("#elif ({} + 0) != {:#x}\n", name, assumed);
  for (int bit = 0; bit < 64; ++bit) {
    text += fmt::format("#if (({} + 0) >> {} & 1) != {}\n{}#endif\n", name, bit, assumed >> bit & 1,
                        report(name, fmt::format("{}^{}", assumed, bit)));
  }
  return text;
}

/// Removes from `text` what comes before `end`, and `end` itself.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

Guesses::Guesses(Predefined predefined, const BuildOptions& options)
    : known_(std::move(predefined)) {
  known_.try_emplace("__OPENCL_C_VERSION__",
                     std::to_string(options.language != 0 ? options.language : 120));
  if (options.fast_relaxed_math) known_.try_emplace("__FAST_RELAXED_MATH__", "1");
}

Guesses::Answer& Guesses::answer(std::string_view name) {
  const auto [entry, is_new] = answers_.try_emplace(std::string(name));
  if (const auto known = known_.find(name); is_new && known != known_.end()) {
    entry->second.replacement = known->second;
  }
  return entry->second;
}

bool Guesses::is_defined(std::string_view name) { return answer(name).replacement.has_value(); }

Integer Guesses::value(std::string_view name) {
  Answer& given = answer(name);
  if (!given.replacement) return {};
  if (!given.value) {
    Words words;
    const Tokens tokens = Lexer(*given.replacement + " + 0", 0, words).rest_of_line();
    given.value = evaluate_condition(tokens, words,
                                     {[](Word) { return false; }, [](Word) { return Integer{}; }});
  }
  return *given.value;
}

Integer Guesses::ask(std::string_view question, std::string_view operand) {
  const std::string call = fmt::format("{}({})", question, operand);
  known_.try_emplace(call, "1");  // Sources mostly ask about what compilers mostly have.
  return value(call);
}

bool Guesses::concern_the_device() const {
  return std::ranges::any_of(answers_, [&](const auto& entry) {
    const std::string& name = entry.first;
    return known_.contains(name) || name.starts_with("__") || name.starts_with("cl_") ||
           name.starts_with("CL_") || name.starts_with("FP_");
  });
}

std::string Guesses::guards() const {
  std::string text;
  for (const auto& [name, given] : answers_) {
    if (name.ends_with(')')) {
      text += fmt::format("#ifndef {}\n", name.substr(0, name.find('(')));
    } else if (given.replacement) {
      text += fmt::format("#ifndef {}\n{}", name, report(name, "undefined"));
    } else {
      text += fmt::format("#ifdef {}\n{}", name, report(name, "defined"));
    }
    if (given.value) text += value_guard(name, given.value->bits);
    text += "#endif\n";
  }
  return text;
}

Predefined predefined_macros(unsigned opencl_version, const std::vector<std::string>& extensions,
                             bool has_images) {
  Predefined macros{{"__OPENCL_VERSION__", std::to_string(opencl_version)},
                    {"__ENDIAN_LITTLE__", "1"},
                    {"true", "1"},
                    {"__has_builtin", "1"},
                    {"NULL", "((void*)0)"},
                    {"CHAR_BIT", "8"},
                    {"INT_MAX", "2147483647"},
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
  return macros;
}

bool correct_guesses(std::string_view build_log, Predefined& predefined) {
  const Predefined before = predefined;
  std::map<std::string, std::uint64_t> wrong_bits;
  for (std::size_t at = 0; (at = build_log.find(guess_mark)) != std::string_view::npos;) {
    build_log.remove_prefix(at + guess_mark.size());
    std::string_view finding = take_until(build_log, ';');
    const std::string name(take_until(finding, ':'));
    if (finding == "undefined") {
      predefined[name] = std::nullopt;
    } else if (finding == "defined") {
      predefined[name] = "1";  // If its value matters, the next build checks that.
    } else {
      const Constant assumed = literal_value(take_until(finding, '^'));
      const Constant bit = literal_value(finding);
      if (!assumed || !bit || bit->bits >= 64) continue;
      wrong_bits[name] |= std::uint64_t{1} << bit->bits;
      predefined[name] =
          std::to_string(static_cast<std::int64_t>(assumed->bits ^ wrong_bits[name]));
    }
  }
  return predefined != before;
}

}  // namespace tandem::analysis
