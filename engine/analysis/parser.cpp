#include "analysis/parser.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tandem::analysis {

const Declaration& Function::definition() const {
  return *std::find_if(declarations.rbegin(), declarations.rend(),
                       [](const Declaration& each) { return each.body.end != 0; });
}

Parser::Scope::~Scope() {
  for (auto& hidden = parser_.hidden_; hidden.size() > outer_; hidden.pop_back()) {
    Name& name = parser_.names_[hidden.back().word];
    name.binding = hidden.back().binding;
    name.tag = hidden.back().tag;
  }
}

Parser::Parser(Text& text, Unit& unit)
    : text_(text),
      words_(text.words),
      tokens_(text.tokens),
      unit_(unit),
      names_(words_.size()),
      int_(make(number_shape(Scalar::i32))) {
  if (const Word null = words_.find("NULL")) names_[null].binding.kind = Binding::Kind::enumerator;
  for (std::size_t i = 0; const char* const name : {"int", "uint", "long", "ulong"})
    integers_[i++] = make(*builtin_shape(name));
  unit_.tree.nodes.reserve(tokens_.size() / 2 + 16);
}

void Parser::refuse() const {
  const Token& token = tokens_[at_];
  if (token.kind == Token::Kind::end) throw Unreadable("the source ends too soon");
  throw Unreadable(fmt::format("'{}' at line {} of {} was not understood",
                               words_[token.word].substr(0, 80), token.line,
                               text_.files[token.file]));
}

void Parser::expect(Word word) {
  if (!accept(word)) refuse();
}

Word Parser::expect_name() {
  if (!at_name()) refuse();
  return tokens_[at_++].word;
}

void Parser::match_brackets() {
  static_assert("("_w + 1 == ")"_w && "["_w + 1 == "]"_w && "{"_w + 1 == "}"_w);
  partners_.resize(tokens_.size());
  std::vector<std::size_t> open;
  for (at_ = 0; at_ + 1 < tokens_.size(); ++at_) {
    const Word word = tokens_[at_].word;
    if (word == "("_w || word == "["_w || word == "{"_w) {
      open.push_back(at_);
    } else if (word == ")"_w || word == "]"_w || word == "}"_w) {
      if (open.empty() || tokens_[open.back()].word + 1 != word) refuse();
      partners_[open.back()] = static_cast<std::uint32_t>(at_);
      open.pop_back();
    }
  }
  if (!open.empty()) refuse();
  at_ = 0;
}

const Parser::Binding& Parser::binding(Word word) {
  Binding& found = names_[word].binding;
  if (found.kind != Binding::Kind::unseen) return found;
  found.kind = Binding::Kind::none;
  if (auto shape = builtin_shape(words_[word])) {
    found.kind = Binding::Kind::type;
    found.type = make(std::move(*shape));
    found.type.spelling = word;
  }
  return found;
}

/// The name's entry, for a declaration that lasts until the current scope ends.
Parser::Name& Parser::redeclare(Word word) {
  if (current_ == &file_scope_) unit_.names.push_back(word);
  hidden_.push_back({word, binding(word), names_[word].tag});
  return names_[word];
}

Function& Parser::function(Word word) {
  Function*& found = names_[word].function;
  if (found == nullptr) {
    found = &unit_.functions.emplace_back();
    found->name = word;
    found->result = unit_.holders++;
  }
  return *found;
}

Declaration& Parser::declare_function(const Specifiers& specifiers, Declarator& declarator) {
  Function& declared = function(declarator.name);
  if (declared.declarations.size() == 1024) refuse();
  declared.is_kernel |= specifiers.is_kernel;
  declared.is_overloadable |= declarator.attributes.overloadable;
  if (declarator.attributes.required_group)
    declared.required_group = declarator.attributes.required_group;
  redeclare(declarator.name).binding = {.kind = Binding::Kind::none};
  declarator.function->result = declarator.type;
  return declared.declarations.emplace_back(std::move(*declarator.function));
}

void Parser::obstruct(std::string obstacle) {
  if (current_->obstacle.empty()) current_->obstacle = std::move(obstacle);
}

/// Makes the nodes that were added since `from` the children of a new one.
void Parser::add_node(Start from, Node node) {
  Tree& tree = unit_.tree;
  node.tokens = {from.token, at_};
  node.first_child = static_cast<std::uint32_t>(tree.links.size());
  node.child_count = static_cast<std::uint32_t>(pending_.size() - from.child);
  for (const NodeId child : std::span(pending_).subspan(from.child)) tree.links.push_back(child);
  pending_.resize(from.child);
  pending_.push_back(static_cast<NodeId>(tree.nodes.size()));
  tree.nodes.push_back(node);
}

/// For an expression, which has this value.
Parser::Value Parser::add_node(Start from, Node node, const Value& value) {
  if (value.type.shape != int_.shape) node.type = value.type;
  node.holder = value.through != no_holder ? value.through : value.holder;
  add_node(from, node);
  return value;
}

VariableId Parser::add_variable(Variable variable) {
  if (const Qualified type = variable.type; !variable.lasts && type.space == Space::unstated &&
                                            (type->is_array() || type->kind == Shape::Kind::record))
    current_->private_bytes += type->size != 0 ? type->size : unknown_private_bytes;
  unit_.tree.variables.push_back(variable);
  return static_cast<VariableId>(unit_.tree.variables.size() - 1);
}

/// Works on bare tokens, so that a body that cannot be parsed is still rewritten correctly.
void Parser::find_calls(Function& caller, TokenRange body) {
  for (at_ = body.begin; at_ < body.end; ++at_) {
    if (!at_name()) continue;
    const Word word = peek();
    if (word == "asm"_w || word == "__asm"_w || word == "__asm__"_w) {
      caller.obstacle = "uses inline assembly";
      caller.sees_groups = true;
    } else if (word == "__attribute__"_w || word == "__attribute"_w) {
      if (peek(1) == "("_w) at_ = partners_[at_ + 1];
    } else if (word >= std::size(fixed_words) || names_[word].function != nullptr) {
      std::size_t open = at_ + 1;  // `(f)(x)` is a call too.
      while (names_[word].function != nullptr && tokens_[open].word == ")"_w &&
             tokens_[2 * at_ - open].word == "("_w)
        ++open;
      if (tokens_[open].word != "("_w || binding(word).kind == Binding::Kind::type) continue;
      // The block would run as a kernel of its own, with ids that are not this launch's.
      if (words_[word] == "enqueue_kernel") throw Unreadable("it enqueues kernels on the device");
      if (names_[word].function == nullptr) function(word).builtin = find_builtin(words_[word]);
      caller.callees.push_back(&function(word));
      unit_.calls.push_back({&caller, caller.callees.back(), at_, {open + 1, partners_[open]}});
    }
  }
}

void Parser::parse_body(Function& owner, Declaration& definition) {
  current_ = &owner;
  result_ = definition.result;
  at_ = definition.body.begin;
  const Scope scope(*this);
  body_ = {};
  pending_.clear();
  for (FunctionParameter& parameter : definition.parameters) {
    parameter.variable = add_variable({parameter.name, parameter.type});
    redeclare(parameter.name).binding = {.kind = Binding::Kind::variable,
                                         .holder = parameter.holder,
                                         .type = parameter.type,
                                         .value = parameter.variable};
  }
  try {
    block();
    definition.block = pending_.back();
  } catch (const Unreadable& error) {
    obstruct(fmt::format("cannot be analysed: {}", error.what()));
    owner.sees_groups = true;
  }
}

void Parser::parse_file() {
  match_brackets();
  read_pack_pragmas();
  while (tokens_[at_].kind != Token::Kind::end) {
    if (!accept(";"_w)) declaration();
  }
  // Bodies come last, since a call must know the definition of what it calls.
  const std::size_t declared = unit_.functions.size();
  for (Function& each : unit_.functions) {
    if (!each.is_defined || each.is_overloadable) each.builtin = find_builtin(words_[each.name]);
  }
  for (std::size_t i = 0; i < declared; ++i) {
    Function& owner = unit_.functions[i];
    for (Declaration& each : owner.declarations) {
      if (each.body.end == 0) continue;
      find_calls(owner, each.body);
      parse_body(owner, each);
    }
    std::sort(owner.callees.begin(), owner.callees.end(),
              [](const Function* a, const Function* b) { return a->name < b->name; });
    owner.callees.erase(std::unique(owner.callees.begin(), owner.callees.end()),
                        owner.callees.end());
  }
}

Unit parse(Text& text) {
  Unit unit;
  Parser(text, unit).parse_file();
  return unit;
}

}  // namespace tandem::analysis
