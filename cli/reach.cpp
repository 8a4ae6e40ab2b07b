#include "cli/reach.hpp"

#include <algorithm>
#include <map>

#include "cli/input.hpp"
#include "cli/numbers.hpp"
#include "cli/parameters.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

[[noreturn]] void refuse_reach(std::string_view text) {
  refuse(
      "'{}' is not a reach. Write item[:K], row:PITCH or group[:K], then if needed "
      "+HALO[:wrap] and /COUNTxSTRIDE; or append:COUNTER[:K], sum, min, max, or, and, xor, none.",
      text);
}

/// Removes from `text` the part that starts with `mark` and ends before the next '+' or '/'.
std::optional<std::string> take_suffix(std::string& text, char mark) {
  const std::size_t begin = text.find(mark);
  if (begin == std::string::npos) return std::nullopt;
  const std::size_t length = std::min(text.find_first_of("+/", begin + 1), text.size()) - begin;
  std::string suffix = text.substr(begin + 1, length - 1);
  text.erase(begin, length);
  return suffix;
}

}  // namespace

Reach parse_reach(std::string_view text, std::span<const Parameter> parameters) {
  using Kind = Reach::Kind;
  if (const auto rest = after("append:", text)) {
    const auto words = parts(*rest, ':');
    if (words.size() > 2) refuse_reach(text);
    return {.kind = Kind::appended,
            .step = words.size() == 2 ? parse_count(words[1]) : 1,
            .counter_index = position_of(words[0], parameters)};
  }

  std::string rest = platform::lower_case(text);
  if (rest == "none") return {};
  const std::map<std::string, Reduction> reductions{
      {"sum", Reduction::sum},   {"min", Reduction::min},     {"max", Reduction::max},
      {"or", Reduction::bit_or}, {"and", Reduction::bit_and}, {"xor", Reduction::bit_xor}};
  if (reductions.contains(rest)) return {.kind = Kind::reduced, .reduction = reductions.at(rest)};

  const auto halo = take_suffix(rest, '+');
  const auto planes = take_suffix(rest, '/');
  const auto words = parts(rest, ':');
  const std::map<std::string_view, Kind> kinds{
      {"item", Kind::item}, {"row", Kind::row}, {"group", Kind::group}};
  if (!kinds.contains(words[0]) || words.size() > 2 || (words[0] == "row" && words.size() == 1)) {
    refuse_reach(text);
  }

  Reach reach{.kind = kinds.at(words[0])};
  if (words.size() == 2) reach.step = parse_count(words[1]);
  if (halo) {
    const auto given = parts(*halo, ':');
    reach.wraps = given.size() == 2 && given[1] == "wrap";
    if (given.size() > 1 && !reach.wraps) refuse_reach(text);
    reach.halo = parse_count(given[0]);
  }
  if (planes) {
    const auto numbers = parts(*planes, 'x');
    if (numbers.size() != 2) refuse_reach(text);
    reach.planes = parse_count(numbers[0]);
    reach.plane_stride = parse_count(numbers[1]);
  }
  return reach;
}

}  // namespace tandem::cli
