// Statements. Their order does not matter to where pointers go. It shapes only the guard.
#include <algorithm>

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

TermId Parser::condition() {
  expect("("_w);
  const TermId test = body_.terms.test(number_term(load(expression())));
  expect(")"_w);
  return test;
}

Parser::Value Parser::statement() {
  const Nesting nesting(depth_);
  const TermId guard = body_.guard;
  const std::size_t returns = body_.returns;
  bool rejoins = false;
  const Value value = statement_chain(rejoins);
  if (rejoins)
    body_.guard = body_.returns == returns ? guard : body_.terms.both(guard, unknown_term);
  return value;
}

/// Sets `rejoins` if work-items can get past it by another way than through its last part.
Parser::Value Parser::statement_chain(bool& rejoins) {
  const auto enter_loop = [&] {
    body_.guard = body_.terms.both(body_.guard, unknown_term);
    rejoins = true;
  };
  // Whatever ends in another statement goes round again, so long `else if` chains need no stack.
  for (;;) {
    if (peek() == "{"_w) return block();
    if (accept("if"_w)) {
      const TermId test = condition();
      {
        const Proviso proviso(*this, test);
        statement();
        rejoins |= body_.guard != never;
      }
      body_.guard = body_.terms.both(body_.guard, body_.terms.negation(test));
      if (!accept("else"_w)) return number();
    } else if (accept("while"_w) || accept("switch"_w)) {
      enter_loop();
      condition();
    } else if (accept("do"_w)) {
      enter_loop();
      const Proviso may_break(*this, unknown_term);
      statement();  // `while (x);` follows, and reads as a loop of its own.
    } else if (accept("for"_w)) {
      const Scope scope(*this);
      enter_loop();
      for_header();
      return statement();
    } else if (accept("case"_w)) {
      body_.jumps = true;  // A jump can pass over any guard.
      choice();
      if (accept("..."_w)) choice();
      expect(":"_w);
    } else if (at_name() && peek(1) == ":"_w) {
      body_.jumps = true;
      at_ += 2;
    } else if (Attributes ignored; !attributes(ignored)) {
      return simple_statement();
    }
  }
}

Parser::Value Parser::simple_statement() {
  Value value = number();
  if (at_declaration()) {
    declaration();
    return value;
  }
  if (accept("goto"_w)) {
    expect_name();
  } else if (accept("return"_w)) {
    if (peek() != ";"_w) {
      const Value result = convert(load(expression()), result_);
      flow(result.holder, current_->result);
      body_.terms.assign(body_.result, term_of(result));
    }
    body_.guard = never;
    ++body_.returns;
  } else if (!accept("break"_w) && !accept("continue"_w) && peek() != ";"_w) {
    value = load(expression());
  }
  expect(";"_w);
  return value;
}

/// In `for (int k = first; k < limit; k += step)`, the body sees `k` between the two.
void Parser::for_header() {
  expect("("_w);
  const TermId first_new_term = body_.terms.size();
  const std::size_t start = at_;
  statement();

  const Word name = peek();
  const TermId counter = at_name() ? binding(name).term : unknown_term;
  const TermId test = statement().term;
  // Any use so far but its declaration and that test could see a value that ends the loop.
  const bool counts = counter != unknown_term && counter >= first_new_term &&
                      std::ranges::count(&tokens_[start], &tokens_[at_], name, &Token::word) == 2;

  if (const std::int64_t step = counts ? take_step(name) : 0) {
    body_.terms.count(counter, test, step);
  } else if (peek() != ")"_w) {
    load(expression());
  }
  expect(")"_w);
}

/// Takes `++k`, `k++` or `k += 4`, if that ends a loop's header. Otherwise returns zero.
std::int64_t Parser::take_step(Word counter) {
  if (peek(2) == ")"_w && std::minmax({peek(), peek(1)}) == std::pair{"++"_w, counter}) {
    at_ += 2;
    return 1;
  }
  if (peek() != counter || peek(1) != "+="_w || peek(3) != ")"_w) return 0;
  const Constant step = literal_value(words_[peek(2)]);
  if (!step || step->bits == 0 || step->bits > INT32_MAX) return 0;
  at_ += 3;
  return static_cast<std::int64_t>(step->bits);
}

}  // namespace tandem::analysis
