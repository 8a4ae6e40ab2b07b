#include "analysis/build_options.hpp"

#include <fmt/format.h>

#include "analysis/token.hpp"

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
  for (bool quoted = false; at < rest.size(); ++at) {
    const bool separates = option_separators.find(rest[at]) != std::string_view::npos;
    if (separates && !quoted) break;
    if (rest.substr(at).starts_with("\\\"")) {
      option.text += rest[++at];
    } else if (rest[at] == '"') {
      quoted = !quoted;
    } else {
      option.text += separates ? ' ' : rest[at];
    }
  }
  option.written = rest.substr(0, at);
  rest.remove_prefix(at);
  return option;
}

[[noreturn]] void refuse_option(std::string_view option) {
  throw Unreadable(fmt::format("the build option '{}' is not understood", option));
}

unsigned language_of(std::string_view option) {
  const std::string_view name = option.substr(option.find('=') + 1);
  if (name.size() != 5 || name[3] != '.') refuse_option(option);
  return 100U * (name[2] - '0') + 10U * (name[4] - '0');
}

}  // namespace

BuildOptions parse_build_options(std::string_view text) {
  BuildOptions options;
  for (Option option = take_option(text); !option.written.empty(); option = take_option(text)) {
    const std::string flag = option.text.substr(0, 2);
    if (flag == "-D" || flag == "-U" || flag == "-I") {
      std::string value = option.text == flag ? take_option(text).text : option.text.substr(2);
      if (value.empty()) refuse_option(flag);
      if (flag == "-I") {
        options.include_folders.push_back(std::move(value));
      } else if (flag == "-U") {
        options.directives += fmt::format("#undef {}\n", value);
      } else {
        if (value.find('=') == std::string::npos) value += "=1";
        value[value.find('=')] = ' ';
        options.directives += fmt::format("#define {}\n\n", value);  // It may end in a backslash.
      }
      continue;
    }
    // -include, -isystem, -x clc++, -Xclang and the like.
    if (flag == "-i" || flag == "-x" || flag == "-X") refuse_option(option.text);
    if (option.text.starts_with("-cl-std=")) options.language = language_of(option.text);
    if (option.text == "-cl-fast-relaxed-math") options.fast_relaxed_math = true;
    if (!options.for_compiler.empty()) options.for_compiler += ' ';
    options.for_compiler += option.written;
  }
  return options;
}

}  // namespace tandem::analysis
