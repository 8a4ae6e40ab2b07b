// Statements. Their order does not matter to where pointers go.
#include <utility>

#include "analysis/parser.hpp"

namespace tandem::analysis {

/// Like `statement`, returns the value that a statement expression, `({ ... })`, would have.
Parser::Value Parser::block() {
  const Scope scope(*this);
  const Start from = start();
  expect("{"_w);
  Value last = number();
  while (!accept("}"_w)) last = statement();
  return add_node(from, {Node::Kind::block}, last);
}

void Parser::condition() {
  expect("("_w);
  const std::size_t results = mark();
  load(expression());
  note_results(results, effect::result_used);
  expect(")"_w);
}

Parser::Value Parser::statement() {
  const Nesting nesting(depth_);
  const std::size_t results = mark();
  // Whatever ends in another statement waits here, so that long `else if` chains need no stack.
  std::vector<std::pair<Start, Node>> open;
  Value value = number();
  for (;;) {
    const Start from = start();
    if (accept("if"_w)) {
      condition();
      statement();
      open.emplace_back(from, Node{Node::Kind::branch});
      if (accept("else"_w)) continue;
      add_empty();
      break;
    }
    if (Node node; label(node)) {
      open.emplace_back(from, node);
    } else if (Attributes ignored; !attributes(ignored)) {
      value = last_statement();
      break;
    }
  }
  for (; !open.empty(); open.pop_back()) add_node(open.back().first, open.back().second);
  body_.results.resize(results);
  return value;
}

/// Takes a label of either kind, if there is one.
bool Parser::label(Node& node) {
  node.kind = Node::Kind::case_label;
  if (accept("case"_w)) {
    choice();
    if (accept("..."_w)) choice();
  } else if (!accept("default"_w)) {
    if (!at_name() || peek(1) != ":"_w) return false;
    node = {Node::Kind::label, expect_name()};
  }
  expect(":"_w);
  return true;
}

/// One that is neither an `if` nor labelled.
Parser::Value Parser::last_statement() {
  const Start from = start();
  const Word word = peek();
  Value value = number();
  if (word == "{"_w) return block();
  if (word >= "for"_w && word <= "do"_w) {
    loop();
  } else if (accept("switch"_w)) {
    condition();
    statement();
    add_node(from, {Node::Kind::selection});
  } else if (word >= "break"_w && word <= "return"_w) {
    jump();
  } else if (at_declaration()) {
    declaration();
    add_node(from, {Node::Kind::declaration});
  } else if (accept(";"_w)) {
    add_empty();
  } else {
    value = load(expression());
    expect(";"_w);
  }
  return value;
}

void Parser::jump() {
  const Start from = start();
  Node node{Node::Kind::jump, tokens_[at_++].word};
  if (node.word == "goto"_w) node.value = expect_name();
  if (node.word == "return"_w && peek() != ";"_w) {
    const std::size_t results = mark();
    flow(convert(load(expression()), result_).holder, current_->result);
    note_results(results, effect::result_used);
  }
  expect(";"_w);
  add_node(from, node);
}

void Parser::loop() {
  const Scope scope(*this);
  const Start from = start();
  const Word keyword = tokens_[at_++].word;
  if (keyword == "for"_w) {
    expect("("_w);
    statement();
  } else {
    add_empty();
  }
  const std::size_t first_repeated = unit_.tree.nodes.size();
  ++body_.loops;
  if (keyword == "for"_w) {
    for (const Word end : {";"_w, ")"_w}) {
      if (peek() == end) {
        add_empty();
      } else {
        load(expression());
      }
      expect(end);
    }
    statement();
  } else if (keyword == "while"_w) {
    condition();
    add_empty();
    statement();
  } else {
    statement();
    const NodeId body = pending_.back();
    pending_.pop_back();
    expect("while"_w);
    condition();
    expect(";"_w);
    add_empty();
    pending_.push_back(body);
  }
  --body_.loops;
  add_node(from, {.kind = Node::Kind::loop, .word = keyword, .value = first_repeated});
}

}  // namespace tandem::analysis
