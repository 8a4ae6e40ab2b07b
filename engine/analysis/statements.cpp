// Statements. Their order does not matter to where pointers go. It shapes only the terms.
#include <algorithm>
#include <utility>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// Each name in a `while` loop's step is looked for in all of its block.
constexpr std::size_t max_step_tokens = 16;

}  // namespace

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
  const std::size_t from = mark();
  const TermId test = body_.terms.test(number_term(load(expression())));
  use_reads(from);
  note_results(from, effect::result_used);
  expect(")"_w);
  return test;
}

Parser::Value Parser::statement() {
  const Nesting nesting(depth_);
  if (at_ == body_.taken_step.begin) at_ = body_.taken_step.end;
  while (depth_ == body_.case_depth && case_label()) body_.guard = body_.case_guard;
  const TermId guard = body_.guard;
  const std::size_t exits = body_.returns + body_.skips;
  const std::size_t from = mark();
  bool rejoins = false;
  const Value value = statement_chain(rejoins);
  body_.sources.resize(from);
  if (rejoins) {
    body_.guard =
        body_.returns + body_.skips == exits ? guard : body_.terms.both(guard, unknown_term);
  }
  return value;
}

bool Parser::case_label() {
  if (accept("case"_w)) {
    choice();
    if (accept("..."_w)) choice();
  } else if (!accept("default"_w)) {
    return false;
  }
  expect(":"_w);
  return true;
}

/// Sets `rejoins` if work-items can get past it by another way than through its last part.
Parser::Value Parser::statement_chain(bool& rejoins) {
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
    } else if (accept("while"_w)) {
      rejoins = true;
      while_loop();
      return number();
    } else if (accept("do"_w)) {
      loop_body(always);  // `while (x);` follows, and reads as a loop of its own,
      body_.guard = body_.terms.both(body_.guard, unknown_term);  // which some items never reach.
    } else if (accept("for"_w)) {
      rejoins = true;
      for_loop();
      return number();
    } else if (accept("switch"_w)) {
      rejoins = true;
      switch_body();
      return number();
    } else if (case_label()) {
      body_.jumps = true;  // From within another statement, a jump can pass over any guard.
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
      const std::size_t from = mark();
      const Value result = convert(load(expression()), result_);
      note_results(from, effect::result_used);
      if (body_.loops > 0) body_.terms.doubt(body_.result);
      flow(result.holder, current_->result);
      body_.terms.assign(body_.result, term_of(result));
    }
    body_.guard = never;
    ++body_.returns;
  } else if (accept("break"_w) || accept("continue"_w)) {
    body_.guard = never;
    ++body_.skips;
  } else if (peek() != ";"_w) {
    value = load(expression());
  }
  expect(";"_w);
  return value;
}

void Parser::switch_body() {
  condition();
  const Proviso some_items(*this, unknown_term);
  const int depth = std::exchange(body_.case_depth, depth_ + 2);
  const TermId guard = std::exchange(body_.case_guard, body_.guard);
  const std::size_t skips = body_.skips;
  body_.jumps |= peek() != "{"_w;
  statement();
  if (body_.loops == 0) body_.skips = skips;  // Within a loop, one may be a `continue`.
  body_.case_depth = depth;
  body_.case_guard = guard;
}

/// Returns whether every iteration of the loop runs to the end of the body.
bool Parser::loop_body(TermId entered) {
  const Proviso proviso(*this, entered);
  const std::size_t returns = body_.returns;
  const std::size_t skips = std::exchange(body_.skips, 0);
  ++body_.loops;
  statement();
  --body_.loops;
  return std::exchange(body_.skips, skips) == 0 && body_.returns == returns;
}

/// `while (k < limit) { ...; k += step; }` counts as a `for` loop does.
void Parser::while_loop() {
  const Word name = peek(1);
  const std::size_t step = find_step();
  const Value variable = step != 0 ? object_of(binding(name)) : Value{};
  const TermId counter =
      can_renew(variable) ? renew(variable, latest(variable.term)) : unknown_term;
  ++body_.loops;
  const TermId test = condition();
  TermId entered = unknown_term;
  TokenRange taken;
  if (counter != unknown_term) {
    const Proviso repeated(*this, unknown_term);
    const std::size_t body = std::exchange(at_, step);
    entered = take_step(name, counter, test);
    if (at_ + 1 != partners_[body]) entered = unknown_term;
    if (entered != unknown_term) taken = {step, at_};
    at_ = body;
  }
  --body_.loops;
  if (entered == unknown_term) body_.terms.forget(counter);

  const TokenRange outer = std::exchange(body_.taken_step, taken);
  if (!loop_body(entered != unknown_term ? entered : test) && entered != unknown_term)
    body_.terms.doubt(body_.terms[counter].operands[0]);
  body_.taken_step = outer;
  if (counter != unknown_term) renew(variable, unknown_term);
}

/// At a `while`'s condition: where the last statement of its block starts, if that may step the
/// variable that is tested, by an amount that does not depend on the block. Otherwise zero.
std::size_t Parser::find_step() const {
  if (peek() != "("_w || tokens_[at_ + 1].kind != Token::Kind::name) return 0;
  const std::size_t open = partners_[at_] + 1;
  const auto mentions = [&](std::size_t begin, std::size_t end, Word word) {
    return std::ranges::count(&tokens_[begin], &tokens_[end], word, &Token::word);
  };
  if (tokens_[open].word != "{"_w || mentions(at_, open, peek(1)) != 1) return 0;
  const std::size_t end = partners_[open] - 1;
  if (tokens_[end].word != ";"_w) return 0;
  std::size_t step = end;
  const auto ends_statement = [](Word word) {
    return word == ";"_w || word == "{"_w || word == "}"_w;
  };
  while (!ends_statement(tokens_[step - 1].word)) {
    if (end - --step > max_step_tokens) return 0;
  }
  for (std::size_t at = step + 2; at < end; ++at) {
    if (tokens_[at].kind == Token::Kind::name && tokens_[at + 1].word != "("_w &&
        mentions(open, step, tokens_[at].word) != 0)
      return 0;
  }
  return step;
}

/// In `for (int k = first; k < limit; k += step)`, the body sees `k` between the two.
void Parser::for_loop() {
  const Scope scope(*this);
  expect("("_w);
  const TermId first_new_term = body_.terms.size();
  const std::size_t start = at_;
  rename_counter();
  statement();

  const Word name = peek();
  const TermId counter = at_name() ? binding(name).term : unknown_term;
  TermId entered = unknown_term;
  {
    const Proviso repeated(*this, unknown_term);
    ++body_.loops;
    const TermId test = statement().term;
    // Any use so far but its declaration and that test could see a value that ends the loop.
    if (counter != unknown_term && counter >= first_new_term &&
        std::ranges::count(&tokens_[start], &tokens_[at_], name, &Token::word) == 2) {
      entered = take_step(name, counter, test);
    }
    if (peek() != ")"_w) load(expression());
    --body_.loops;
  }
  expect(")"_w);
  if (!loop_body(entered) && entered != unknown_term)
    body_.terms.doubt(body_.terms[counter].operands[0]);
}

/// Within `for (k = first; ...)`, a variable that is declared outside counts as a new one.
void Parser::rename_counter() {
  if (!at_name() || peek(1) != "="_w) return;
  Binding inner = binding(peek());
  if (inner.variable == 0 || inner.term == unknown_term) return;
  body_.terms.forget(latest(inner.term));
  inner.term = body_.terms.variable(inner.type);
  body_.variables[inner.variable].counters.push_back(inner.term);
  redeclare(peek()).binding = inner;
}

/// Takes `++k`, `k--`, `k += step` or the like, and returns the condition on which the loop is
/// entered. Leaves any other expression unread.
TermId Parser::take_step(Word name, TermId counter, TermId test) {
  const Word operation = peek() == name ? peek(1) : peek(1) == name ? peek() : 0;
  TermId step = unknown_term;
  if (operation == "++"_w || operation == "--"_w) {
    if (peek(2) != ")"_w && peek(2) != ","_w && peek(2) != ";"_w) return unknown_term;
    at_ += 2;
    step = body_.terms.constant({1});
  } else if (peek() == name && (operation == "+="_w || operation == "-="_w)) {
    at_ += 2;
    step = number_term(load(assignment()));
  } else {
    return unknown_term;
  }
  if (accept(","_w)) step = unknown_term;  // What follows could see a value that ends the loop.
  return body_.terms.count(counter, test, step,
                           operation == "++"_w || operation == "+="_w ? 1 : -1);
}

}  // namespace tandem::analysis
