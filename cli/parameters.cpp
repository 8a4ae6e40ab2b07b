#include "cli/parameters.hpp"

#include <algorithm>

#include "cli/input.hpp"

namespace tandem::cli {
namespace {

std::string declaration(const Parameter& parameter) {
  const std::string& type = parameter.type.name;
  switch (parameter.kind) {
    case Parameter::Kind::global:
      return fmt::format("__global {}* {}", type, parameter.name);
    case Parameter::Kind::constant:
      return fmt::format("__constant {}* {}", type, parameter.name);
    case Parameter::Kind::local:
      return fmt::format("__local {}* {}", type, parameter.name);
    default:
      return fmt::format("{} {}", type, parameter.name);
  }
}

}  // namespace

std::string list_of(std::span<const Parameter> parameters) {
  if (parameters.empty()) return "The kernel takes no parameters.";
  std::vector<std::string> declarations;
  for (const Parameter& parameter : parameters) declarations.push_back(declaration(parameter));
  return fmt::format("The kernel takes: {}.", joined(declarations));
}

std::size_t position_of(std::string_view name, std::span<const Parameter> parameters) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  if (found == parameters.end()) refuse("unknown parameter '{}'. {}", name, list_of(parameters));
  return found - parameters.begin();
}

std::vector<std::optional<std::string>> by_position(const std::vector<std::string>& assignments,
                                                    std::span<const Parameter> parameters,
                                                    std::string_view form) {
  std::vector<std::optional<std::string>> texts(parameters.size());
  for (const std::string& given : assignments) {
    const auto [name, text] = assignment(given, form);
    auto& slot = texts[position_of(name, parameters)];
    if (slot) {
      refuse("parameter '{}' is repeated in {}. Give it once. {}", name, form, list_of(parameters));
    }
    slot = text;
  }
  return texts;
}

}  // namespace tandem::cli
