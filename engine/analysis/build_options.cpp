#include "analysis/build_options.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tandem::analysis {
namespace {

constexpr std::string_view option_separators = " \t\r\n";

struct Option {
  std::string_view written;
  std::string text;
};

/// Removes the first option from `rest`. At the end, `written` is empty.
Option take_option(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(option_separators), rest.size()));
  Option option;
  std::size_t at = 0;
  for (char quote = 0; at < rest.size(); ++at) {
    const char c = rest[at];
    if (quote == 0 && option_separators.find(c) != std::string_view::npos) break;
    const bool may_open = c == '"' || (c == '\'' && (at == 0 || rest.substr(0, at) == "-I") &&
                                       rest.find(c, at + 1) != std::string_view::npos);
    if (quote != '\'' && rest.substr(at).starts_with("\\\"")) {
      option.text += rest[++at];
    } else if (quote != 0 ? c == quote : may_open) {
      quote = quote != 0 ? '\0' : c;
    } else {
      option.text += c;
    }
  }
  option.written = rest.substr(0, at);
  rest.remove_prefix(at);
  return option;
}

/// Zero if the option names no version of OpenCL C.
unsigned language_of(std::string_view option) {
  const std::string_view name = option.substr(option.find('=') + 1);
  if (name.size() != 5 || name[3] != '.') return 0;
  return 100U * (name[2] - '0') + 10U * (name[4] - '0');
}

/// The preprocessor's flag with which the option starts, or nothing.
std::string_view preprocessor_flag(std::string_view option) {
  for (const std::string_view flag : {"-D", "-U", "-I", "-isystem", "-include"}) {
    if (option.starts_with(flag)) return flag;
  }
  return {};
}

std::string macro_directive(std::string_view flag, std::string value) {
  std::ranges::replace_if(
      value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  if (flag == "-U") return fmt::format("#undef {}\n", value);
  if (value.find('=') == std::string::npos) value += "=1";
  value[value.find('=')] = ' ';
  return fmt::format("#define {}\n\n", value);  // It may end in a backslash.
}

void add_option(std::string& options, std::string_view option) {
  options.append(options.empty() ? "" : " ").append(option);
}

}  // namespace

bool BuildOptions::loosens_arithmetic() const {
  constexpr std::string_view parts[] = {"relaxed-math", "unsafe-math", "finite-math",
                                        "signed-zeros"};
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return for_compiler.find(part) != std::string::npos; });
}

BuildOptions parse_build_options(std::string_view text) {
  BuildOptions options;
  std::string includes;  // They see every `-D`, wherever it stands.
  for (Option option = take_option(text); !option.written.empty(); option = take_option(text)) {
    const std::string_view flag = preprocessor_flag(option.text);
    std::string value = flag.empty()          ? ""
                        : option.text == flag ? take_option(text).text
                                              : option.text.substr(flag.size());
    if (option.text == "-Werror") {
      options.warnings_are_errors = true;
      add_option(options.for_original, option.written);
    } else if (value.empty()) {
      const bool is_language = option.text.starts_with("-cl-std=");
      if (is_language) options.language = language_of(option.text);
      options.fast_relaxed_math |= option.text == "-cl-fast-relaxed-math";
      const std::string start = option.text.substr(0, 2);  // -imacros, -x clc++, -Xclang and so on.
      if (!flag.empty() || start == "-i" || start == "-x" || start == "-X" ||
          (is_language && options.language == 0)) {
        options.obstacle = fmt::format("the build option '{}' is not understood", option.text);
      }
      add_option(options.for_compiler, option.written);
      add_option(options.for_original, option.written);
    } else if (flag == "-D" || flag == "-U") {
      options.directives += macro_directive(flag, std::move(value));
    } else if (flag == "-include") {
      includes += fmt::format("#include \"{}\"\n", value);
    } else {
      if (value.find_first_of(" \t\r\n\"'") == std::string::npos)
        add_option(options.for_original, "-I " + value);
      options.include_folders.push_back(std::move(value));
    }
  }
  options.directives += includes;
  return options;
}

}  // namespace tandem::analysis
