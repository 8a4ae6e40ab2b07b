// Statements. Their order and their conditions do not matter, only the expressions in them.
#include "analysis/parser.hpp"

namespace tandem::analysis {

/// Like `statement`, returns the value that a statement expression, `({ ... })`, would have.
Parser::Value Parser::block() {
  const Scope scope(*this);
  expect("{"_w);
  Value last = number();
  while (!accept("}"_w)) last = statement();
  return last;
}

void Parser::condition() {
  expect("("_w);
  load(expression());
  expect(")"_w);
}

Parser::Value Parser::statement() {
  const Nesting nesting(depth_);
  // Whatever ends in another statement goes round again, so long `else if` chains need no stack.
  for (;;) {
    const Word word = peek();
    if (word == "{"_w) return block();
    if (accept("if"_w)) {
      condition();
      statement();
      if (!accept("else"_w)) return number();
    } else if (accept("while"_w) || accept("switch"_w)) {
      condition();
    } else if (accept("do"_w)) {
      statement();  // `while (x);` follows, and reads as a loop of its own.
    } else if (accept("for"_w)) {
      const Scope scope(*this);
      expect("("_w);
      statement();
      statement();
      if (peek() != ")"_w) load(expression());
      expect(")"_w);
      return statement();
    } else if (accept("case"_w)) {
      choice();
      if (accept("..."_w)) choice();
      expect(":"_w);
    } else if (at_name() && peek(1) == ":"_w) {
      at_ += 2;
    } else if (Attributes ignored; !attributes(ignored)) {
      break;
    }
  }
  Value value = number();
  if (at_declaration()) {
    declaration();
    return value;
  }
  if (accept("goto"_w)) {
    expect_name();
  } else if (accept("return"_w)) {
    if (peek() != ";"_w) flow(convert(load(expression()), result_).holder, current_->result);
  } else if (!accept("break"_w) && !accept("continue"_w) && peek() != ";"_w) {
    value = load(expression());
  }
  expect(";"_w);
  return value;
}

}  // namespace tandem::analysis
