#include "analysis/condition.hpp"

namespace tandem::analysis {
namespace {

class Condition {
 public:
  Condition(std::span<const Token> tokens, const Words& words, const ConditionNames& names)
      : rest_(tokens), words_(words), names_(names) {}

  ConditionValue evaluate() {
    const Constant value = choice();
    if (!value || malformed_ || !rest_.empty()) return {.certain = false, .may_fail = true};
    return {value, certain_, may_fail_};
  }

 private:
  Token take() {
    malformed_ |= rest_.empty();
    if (malformed_) return {};
    const Token token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }

  bool accept(Word word) {
    return !rest_.empty() && rest_.front().word == word && take().word != 0;
  }

  void expect(Word word) { malformed_ |= !accept(word); }

  static bool is_negative(Integer value) { return static_cast<std::int64_t>(value.bits) < 0; }

  /// Conditions compute in the widest types. On numbers of 32 bits, their width makes no
  /// difference.
  Constant widened(Constant value) {
    certain_ &= value && (value->bits <= UINT32_MAX ||
                          (!value->is_unsigned && 0 - value->bits <= INT32_MAX));
    if (value) value->is_long = true;
    return value;
  }

  /// A negative number that turns unsigned shows the width.
  void note_conversion(Constant a, Constant b) {
    if (a && b && (a->is_unsigned || b->is_unsigned))
      certain_ &= !is_negative(*a) && !is_negative(*b);
  }

  Constant choice() {
    const Nesting nesting(depth_);
    const Constant condition = binary(1);
    if (!accept("?"_w)) return condition;
    const Constant if_true = choice();
    expect(":"_w);
    return widened(fold_choice(condition, if_true, choice()));
  }

  Constant binary(int lowest) {
    Constant left = widened(operand());
    while (!malformed_ && !rest_.empty() && precedence(rest_.front().word) >= lowest) {
      const Word operation = take().word;
      const Constant right = binary(precedence(operation) + 1);
      note_conversion(left, right);
      may_fail_ |= operation == "/"_w || operation == "%"_w;
      certain_ &= operation != "<<"_w || (right && right->bits < 31);
      left = widened(fold_binary(operation, left, right));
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
        malformed_ |= name.kind != Token::Kind::name;
        if (bracketed) expect(")"_w);
        certain_ = false;
        return Integer{!malformed_ && names_.is_defined(name.word) ? 1U : 0U};
      }
      default:
        return token.kind == Token::Kind::name ? named(token.word) : literal(token);
    }
  }

  Constant named(Word name) {
    certain_ = false;
    const std::size_t arguments = bracketed_length(rest_);
    if (arguments == 0) return names_.value(name);
    rest_ = rest_.subspan(arguments);
    may_fail_ = true;
    return Integer{1};  // Sources mostly ask about what compilers mostly have.
  }

  Constant literal(const Token& token) {
    const std::string_view text = words_[token.word];
    const bool is_number = token.kind == Token::Kind::number;
    malformed_ |= !is_number && token.kind != Token::Kind::character;
    Constant value = malformed_ ? Constant{} : literal_value(text);
    malformed_ |= !value;
    if (!value || !is_number) return value;
    certain_ &= value->bits <= UINT32_MAX;
    // 0x80000000 is unsigned only because it overflows an `int`, which here it does not.
    value->is_unsigned = is_negative(*value) || text.find_first_of("uU") != std::string_view::npos;
    return value;
  }

  std::span<const Token> rest_;
  const Words& words_;
  const ConditionNames& names_;
  int depth_ = 0;
  bool malformed_ = false;
  bool certain_ = true;
  bool may_fail_ = false;
};

}  // namespace

ConditionValue evaluate_condition(std::span<const Token> tokens, const Words& words,
                                  const ConditionNames& names) {
  return Condition(tokens, words, names).evaluate();
}

std::size_t bracketed_length(std::span<const Token> tokens) {
  if (tokens.empty() || tokens[0].word != "("_w) return 0;
  std::size_t length = 1;
  for (std::size_t open = 1; open != 0 && length < tokens.size(); ++length) {
    if (tokens[length].word == "("_w) ++open;
    if (tokens[length].word == ")"_w) --open;
  }
  return length;
}

}  // namespace tandem::analysis
