// Declarations: specifiers, declarators and initialisers.
#include <utility>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// A longer table is not read: it would take time, and its entries are no offsets.
constexpr std::size_t max_table_tokens = 2048;

}  // namespace

bool Parser::at_declaration() {
  if (!at_name()) return false;
  const Word word = peek();
  if ((word >= "typedef"_w && word <= "__attribute__"_w) || word == "_Static_assert"_w) return true;
  const Binding::Kind kind = binding(word).kind;
  // These two are keywords only from OpenCL C 2.0 on.
  return kind == Binding::Kind::type ||
         (kind == Binding::Kind::none && (word == "generic"_w || word == "pipe"_w) &&
          peek(1) != "("_w);
}

/// Leaves a node for each variable that does not last.
void Parser::declaration() {
  if (peek() == "_Static_assert"_w && peek(1) == "("_w) {
    ++at_;
    return skip_brackets();
  }
  const Specifiers common = specifiers();
  if (accept(";"_w)) return;
  do {
    Declarator each = declarator(common);
    if (each.name == 0) refuse();
    if (each.function) {
      if (common.is_typedef || current_ != &file_scope_) refuse();
      Declaration& declared = declare_function(common, each);
      if (peek() != "{"_w) continue;
      declared.body = {at_, partners_[at_] + std::size_t{1}};
      function(each.name).is_defined = true;
      return skip_brackets();
    }
    if (common.is_typedef) {
      if (each.attributes.alignment > 1) {
        Shape aligned = *each.type.shape;
        aligned.alignment = each.attributes.alignment;
        each.type.shape = make(std::move(aligned)).shape;
      }
      each.type.spelling = each.name;
      redeclare(each.name).binding = {.kind = Binding::Kind::type, .type = each.type};
    } else {
      declare_variable(common, each);
    }
  } while (accept(","_w));
  expect(";"_w);
}

/// The declared type. For `int table[] = {1, 2}` that has a length, if the list shows it plainly.
Qualified Parser::sized_by_list(const Declarator& declarator) {
  Qualified type = declarator.type;
  if (!type->is_array() || tokens_[declarator.name_position + 2].word != "]"_w || peek() != "="_w ||
      peek(1) != "{"_w)
    return type;
  const bool has_parts = type->target->is_array() || type->target->kind == Shape::Kind::record;
  std::uint64_t count = 0;
  for (std::size_t at = at_ + 2; at < partners_[at_ + 1];
       at = std::max<std::size_t>(at, partners_[at]) + 1) {
    if (at != at_ + 2 && tokens_[at - 1].word != ","_w) continue;
    const Word first = tokens_[at].word;
    if (first == "["_w || (has_parts && first != "{"_w) ||
        (type->target->lanes > 1 && first != "{"_w && first != "("_w))
      return type;
    ++count;
  }
  type.shape = make(array_shape(type->target, count)).shape;
  return type;
}

void Parser::declare_variable(const Specifiers& specifiers, const Declarator& declarator) {
  const Qualified type = sized_by_list(declarator);
  const bool lasts = specifiers.is_static || current_ == &file_scope_;
  const bool is_fixed =
      type.is_const || type.space == Space::constant || type->kind == Shape::Kind::sampler;
  const bool is_shared = lasts && !is_fixed && type.space != Space::local;
  if (type.space == Space::local) current_->sees_groups = true;
  if (type.space == Space::constant) current_->declares_constants = true;
  const Holder holder = holder_for(type);
  const VariableId id = add_variable({declarator.name, type, lasts});
  const auto variable = static_cast<std::uint32_t>(lasts ? 0 : body_.locals.size());
  if (!lasts) body_.locals.push_back({.loops = body_.loops});
  redeclare(declarator.name).binding = {
      .kind = is_shared ? Binding::Kind::shared_variable : Binding::Kind::variable,
      .holder = holder,
      .type = type,
      .value = id,
      .variable = variable};
  const Value object = object_of(binding(declarator.name));
  const Start from{pending_.size(), declarator.name_position};
  if (lasts) {
    if (accept("="_w)) lasting_initialiser(object, id);
    if (!is_fixed) unit_.tree.variables[id].initialiser = 0;
    pending_.resize(from.child);
    return;
  }
  if (accept("="_w)) {
    const std::size_t results = mark();
    initialiser(object);
    keep_results(object, results, /*replaces=*/true);
  }
  add_node(from, {.kind = Node::Kind::definition, .type = type, .value = id});
}

/// A table that outlives the call is made of constants, which cannot point into an argument. So it
/// can be passed over, if it is long or is not understood.
void Parser::lasting_initialiser(const Value& object, VariableId id) {
  const std::size_t first = at_;
  const bool is_table = peek() == "{"_w;
  if (is_table && (object.type->holds_pointer || partners_[first] - first > max_table_tokens))
    return skip_brackets();
  try {
    initialiser(object);
    unit_.tree.variables[id].initialiser = pending_.back();
  } catch (const Unreadable&) {
    if (!is_table) throw;
    at_ = first;
    skip_brackets();
  }
}

void Parser::initialiser(const Value& object) {
  const Nesting nesting(depth_);
  const Start from = start();
  if (!accept("{"_w)) return store(object, load(assignment()));
  // Which member gets which value does not matter, since all members share one holder.
  Value part = object;
  if (object.type->holds_pointer && !object.type->is_pointer()) {
    part = {.type = make(pointer_shape(int_)), .is_object = true, .holder = any_memory};
  }
  Node list{Node::Kind::list};
  while (!accept("}"_w)) {
    for (bool designated = false;; designated = true) {
      if (accept("."_w)) {
        expect_name();
      } else if (peek() == "["_w) {
        skip_brackets();
      } else {
        if (designated) expect("="_w);
        break;
      }
      list.value = 1;
    }
    if (peek() == "{"_w) {
      initialiser(part);
    } else if (const Value value = load(assignment()); value.type->is_pointer()) {
      store(part, value);
    }
    if (peek() != "}"_w) expect(","_w);
  }
  add_node(from, list);
}

/// Takes one qualifier, if there is one.
bool Parser::qualifier(Qualified& type) {
  switch (peek()) {
    case "const"_w:
    case "__const"_w:
      type.is_const = true;
      break;
    case "volatile"_w:
    case "__volatile__"_w:
      type.is_volatile = true;
      break;
    case "global"_w:
    case "__global"_w:
      type.space = Space::global;
      break;
    case "constant"_w:
    case "__constant"_w:
      type.space = Space::constant;
      break;
    case "local"_w:
    case "__local"_w:
      type.space = Space::local;
      break;
    case "write_only"_w:
    case "__write_only"_w:
    case "read_write"_w:
    case "__read_write"_w:
      type.is_writable_image = true;
      break;
    case "read_only"_w:
    case "__read_only"_w:
    case "private"_w:
    case "__private"_w:
    case "__generic"_w:
    case "restrict"_w:
    case "__restrict"_w:
    case "__restrict__"_w:
      break;
    default:
      return false;
  }
  ++at_;
  return true;
}

Parser::Specifiers Parser::specifiers() {
  const Nesting nesting(depth_);
  Specifiers result;
  Qualified qualifiers;
  Qualified named;
  std::vector<Word> integer_words;
  bool is_pipe = false;
  for (;;) {
    if (qualifier(qualifiers) || attributes(result.attributes)) continue;
    const Word word = peek();
    const bool has_type = named.shape != nullptr || !integer_words.empty();
    if (word >= "typedef"_w && word <= "__kernel"_w) {
      result.is_typedef |= word == "typedef"_w;
      result.is_static |= word == "static"_w || word == "extern"_w;
      result.is_kernel |= word == "kernel"_w || word == "__kernel"_w;
      ++at_;
    } else if (word >= "signed"_w && word <= "long"_w && named.shape == nullptr) {
      integer_words.push_back(tokens_[at_++].word);
    } else if (has_type || !at_declaration()) {
      break;
    } else if (word == "struct"_w || word == "union"_w) {
      named = record();
    } else if (word == "enum"_w) {
      named = enumeration();
    } else if (word == "__typeof__"_w || word == "__typeof"_w) {
      ++at_;
      expect("("_w);
      const Start operand = start();
      named = at_declaration() ? type_name() : expression().type;
      pending_.resize(operand.child);
      // A number's own type is not tracked through arithmetic.
      if (named.shape == int_.shape) named.shape = make({}).shape;
      named.spelling = word;
      expect(")"_w);
    } else {
      is_pipe |= word == "pipe"_w && binding(word).kind != Binding::Kind::type;
      named = binding(tokens_[at_++].word).type;
    }
  }
  if (!integer_words.empty()) named = integer_type(integer_words);
  if (named.shape == nullptr) refuse();
  if (is_pipe) named = {make({}).shape, "pipe"_w};
  result.type = qualifiers.qualify(named);
  return result;
}

Qualified Parser::integer_type(const std::vector<Word>& words) {
  if (words.size() == 1 && words[0] >= "char"_w) return binding(words[0]).type;
  std::string spelling;
  std::string plain = "int";
  bool is_unsigned = false;
  for (const Word word : words) {
    spelling.append(spelling.empty() ? "" : " ").append(words_[word]);
    is_unsigned |= word == "unsigned"_w;
    // `long long` is reserved, and its size differs between compilers.
    if (word >= "char"_w && word != "int"_w) plain = plain == "int" ? words_[word] : "";
  }
  Qualified type = make(builtin_shape(is_unsigned ? "u" + plain : plain).value_or(Shape{}));
  type.spelling = words_.intern_copy(std::move(spelling));
  return type;
}

Parser::Declarator Parser::declarator(const Specifiers& specifiers) {
  Declarator result{.type = specifiers.type, .attributes = specifiers.attributes};
  derive(result);
  while (attributes(result.attributes)) continue;
  if (result.attributes.lanes != 0) {
    if (result.type->kind != Shape::Kind::number) refuse();
    result.type.shape = make(number_shape(result.type->scalar, result.attributes.lanes)).shape;
  }
  return result;
}

/// Reads a declarator, turning `result.type` into the declared type.
void Parser::derive(Declarator& result) {
  const Nesting nesting(depth_);
  while (accept("*"_w)) {
    if (result.function) refuse();  // OpenCL C has no function pointers.
    result.type = make(pointer_shape(result.type));
    while (qualifier(result.type) || attributes(result.attributes)) continue;
  }
  if (peek() == "("_w) {
    // In `(*p)[4]`, what follows the brackets applies before what is in them.
    const std::size_t inner = at_ + 1;
    skip_brackets();
    result.type = suffixes(result.type, result);
    const std::size_t end = std::exchange(at_, inner);
    derive(result);
    expect(")"_w);
    at_ = end;
    return;
  }
  if (at_name()) {
    result.name_position = at_;
    result.name = expect_name();
  }
  result.type = suffixes(result.type, result);
}

Qualified Parser::suffixes(Qualified type, Declarator& result) {
  const Nesting nesting(depth_);
  if (peek() == "("_w) result.function = parameter_list();
  if (!accept("["_w)) return type;
  for (Qualified ignored; qualifier(ignored) || accept("static"_w);) continue;
  std::uint64_t count = 0;
  if (peek() != "]"_w) count = constant_expression().value_or(Integer{}).bits;
  expect("]"_w);
  const Qualified element = suffixes(type, result);
  Qualified array = element;
  array.shape = make(array_shape(element, count)).shape;
  return array;
}

Declaration Parser::parameter_list() {
  Declaration result{.list = {at_ + 1, partners_[at_]}};
  ++at_;
  if (peek() == "void"_w && peek(1) == ")"_w) ++at_;
  while (!accept(")"_w)) {
    if (!result.parameters.empty()) expect(","_w);
    if (accept("..."_w)) continue;
    if (result.parameters.size() == 1024)
      throw OverLimit("a function has more than 1,024 parameters");
    const std::size_t begin = at_;
    const Declarator each = declarator(specifiers());
    if (each.function) refuse();
    const Qualified type = each.type->is_array()
                               ? make(pointer_shape(each.type.qualify(each.type->target)))
                               : each.type;
    result.parameters.push_back(
        {each.name, type, {begin, at_}, each.name_position, holder_for(type)});
  }
  return result;
}

Qualified Parser::type_name() {
  const Declarator abstract = declarator(specifiers());
  if (abstract.name != 0 || abstract.function) refuse();
  return abstract.type;
}

}  // namespace tandem::analysis
