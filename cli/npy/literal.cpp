#include "cli/npy/literal.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "cli/input.hpp"
#include "platform/text.hpp"

namespace tandem::npy {
namespace {

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : rest_(platform::trimmed(text)) {}

  Literal whole() {
    Literal result = value(0);
    if (!rest_.empty()) refuse_header(rest_);
    return result;
  }

 private:
  using Kind = Literal::Kind;

  bool take(std::string_view word) {
    rest_ = platform::trimmed(rest_);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  Literal value(int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) refuse_header(rest_);
    const std::string_view start = rest_ = platform::trimmed(rest_);
    Literal result = unlocated_value(depth);
    result.source = start.substr(0, start.size() - rest_.size());
    return result;
  }

  Literal unlocated_value(int depth) {
    if (take("(")) return sequence(Kind::tuple, ")", depth);
    if (take("[")) return sequence(Kind::list, "]", depth);
    if (take("{")) return sequence(Kind::dictionary, "}", depth);
    if (take("True")) return {.kind = Kind::boolean, .number = 1};
    if (take("False")) return {.kind = Kind::boolean};
    take("u");  // Python 2 wrote u'name', and 10L.
    if (take("'")) return string('\'');
    if (take("\"")) return string('"');

    Literal result{.kind = Kind::number};
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), result.number);
    if (error != std::errc{}) refuse_header(rest_);
    rest_.remove_prefix(end - rest_.data());
    take("L");
    return result;
  }

  Literal string(char quote) {
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
    if (length >= rest_.size()) refuse_header(rest_);
    Literal result{.text = rest_.substr(0, length)};
    rest_.remove_prefix(length + 1);
    return result;
  }

  Literal sequence(Kind kind, std::string_view closer, int depth) {
    Literal result{.kind = kind};
    for (bool more = true; !take(closer); more = take(",")) {
      if (!more) refuse_header(rest_);
      result.items.push_back(value(depth + 1));
      if (kind == Kind::dictionary) {
        if (!take(":")) refuse_header(rest_);
        result.items.push_back(value(depth + 1));
      }
    }
    return result;
  }

  std::string_view rest_;
};

}  // namespace

const Literal& Literal::as(Kind expected) const {
  if (kind != expected) refuse_header(source);
  return *this;
}

Literal parse_literal(std::string_view text) { return LiteralParser(text).whole(); }

void refuse_header(std::string_view near) {
  std::string shown(near.substr(0, 30));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  cli::refuse("its header is damaged near \"{}\". Save it again with numpy.save.", shown);
}

}  // namespace tandem::npy
