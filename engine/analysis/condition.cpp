#include "analysis/condition.hpp"

namespace tandem::analysis {
namespace {

class Condition {
 public:
  Condition(std::span<const Token> tokens, const Words& words, const ConditionNames& names)
      : all_(tokens), rest_(tokens), words_(words), names_(names) {}

  Integer evaluate() {
    const Constant value = choice();
    if (!value || !rest_.empty()) refuse();
    return *value;
  }

 private:
  [[noreturn]] void refuse() const {
    throw Unreadable("the condition '" + spell(all_, words_) + "' cannot be evaluated");
  }

  Token take() {
    if (rest_.empty()) refuse();
    const Token token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }

  bool accept(Word word) {
    return !rest_.empty() && rest_.front().word == word && take().word != 0;
  }

  void expect(Word word) {
    if (!accept(word)) refuse();
  }

  /// Conditions compute in the widest types.
  static Constant widened(Constant value) {
    if (value) value->is_long = true;
    return value;
  }

  Constant choice() {
    const Nesting nesting(depth_);
    const Constant condition = binary(1);
    if (!accept("?"_w)) return condition;
    const Constant if_true = choice();
    expect(":"_w);
    return fold_choice(condition, if_true, choice());
  }

  Constant binary(int lowest) {
    Constant left = widened(operand());
    while (!rest_.empty() && precedence(rest_.front().word) >= lowest) {
      const Word operation = take().word;
      left = widened(fold_binary(operation, left, binary(precedence(operation) + 1)));
    }
    return left;
  }

  Constant operand() {
    const Nesting nesting(depth_);
    const Token token = take();
    switch (token.word) {
      case "+"_w:
      case "-"_w:
      case "~"_w:
      case "!"_w:
        return fold_unary(token.word, widened(operand()));
      case "("_w: {
        const Constant value = choice();
        expect(")"_w);
        return value;
      }
      case "defined"_w: {
        const bool bracketed = accept("("_w);
        const Token name = take();
        if (name.kind != Token::Kind::name) refuse();
        if (bracketed) expect(")"_w);
        return Integer{names_.is_defined(name.word) ? 1U : 0U};
      }
      default:
        if (token.kind != Token::Kind::name) return literal(token);
        if (!names_.ask || !words_[token.word].starts_with("__has_") || !accept("("_w))
          return names_.value(token.word);
        const std::span<const Token> start = rest_;
        while (!accept(")"_w)) take();
        return names_.ask(token.word, start.first(start.size() - rest_.size() - 1));
    }
  }

  Integer literal(const Token& token) {
    const std::string_view text = words_[token.word];
    Constant value = token.kind == Token::Kind::stray ? Constant{} : literal_value(text);
    if (!value) refuse();
    // 0x80000000 is unsigned only because it overflows an `int`, which here it does not.
    if (!value->is_long && text.find_first_of("uU") == std::string_view::npos) {
      value->is_unsigned = false;
    }
    return *value;
  }

  std::span<const Token> all_;
  std::span<const Token> rest_;
  const Words& words_;
  const ConditionNames& names_;
  int depth_ = 0;
};

}  // namespace

Integer evaluate_condition(std::span<const Token> tokens, const Words& words,
                           const ConditionNames& names) {
  return Condition(tokens, words, names).evaluate();
}

}  // namespace tandem::analysis
