#pragma once
#include "analysis/integer.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Reads OpenCL C by recursive descent, into a `Tree`. It types each expression as far as is needed
/// to tell pointers from numbers, and notes what is done with the pointers.
///
/// Each function that reads an expression or a statement leaves its one node on `pending_`.
class Parser {
 public:
  Parser(Text& text, Unit& unit);
  void parse_file();

 private:
  /// What a name means in the current scope.
  struct Binding {
    enum class Kind : std::uint8_t {
      unseen,
      none,
      type,
      variable,
      shared_variable,
      enumerator,
      unknown_constant,
    };

    Kind kind = Kind::unseen;
    Holder holder = no_holder;
    Qualified type;
    std::uint64_t value = 0;     ///< Of an enumerator; for a variable, its id in the tree.
    std::uint32_t variable = 0;  ///< Its position in `Body::locals`, or zero.
  };

  struct Name {
    Binding binding;
    Shape* tag = nullptr;
    Function* function = nullptr;
  };

  /// Undoes, when it ends, the declarations made while it lived.
  class Scope {
   public:
    explicit Scope(Parser& parser) : parser_(parser), outer_(parser.hidden_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Parser& parser_;
    std::size_t outer_;
  };

  /// Where a node begins: its first child in `pending_`, and its first token.
  struct Start {
    std::size_t child = 0;
    std::size_t token = 0;
  };

  struct Hidden {
    Word word = 0;
    Binding binding;
    Shape* tag = nullptr;
  };

  struct Attributes {
    std::size_t alignment = 1;
    unsigned lanes = 0;
    bool packed = false;
    bool overloadable = false;
    std::optional<std::array<std::size_t, 3>> required_group;
  };

  struct Specifiers {
    Qualified type;
    Attributes attributes;
    bool is_typedef = false;
    bool is_static = false;
    bool is_kernel = false;
  };

  struct Declarator {
    Word name = 0;
    std::size_t name_position = 0;
    Qualified type;  ///< For a function, that of its result.
    Attributes attributes;
    std::optional<Declaration> function;
  };

  /// The result of an expression.
  struct Value {
    Qualified type;
    bool is_object = false;      ///< It names an object that has not been read yet.
    bool is_part = false;        ///< That is a member or a lane of another.
    Holder through = no_holder;  ///< The pointer by which that object was reached.
    Holder holder = no_holder;   ///< Where its own value is, if that is a pointer.
    Constant constant;
    std::uint32_t variable = 0;  ///< Of which it is all, or with `is_part` some.
  };

  /// A variable that is declared in the function being read.
  struct Local {
    int loops = 0;                ///< How many lie around its declaration.
    std::vector<Holder> results;  ///< See `Body::results`.
    bool is_followed = true;      ///< The text's order tells which assignment a use sees.
  };

  /// What is known of the function being read.
  struct Body {
    int loops = 0;  ///< How many lie around this point.
    std::vector<Local> locals = std::vector<Local>(1);
    /// The atomic updates, each by its pointer, from whose results the expressions being read are
    /// computed, outermost first. A mark is a position in it.
    std::vector<Holder> results;
  };

  // parser.cpp: tokens, names and functions.
  [[nodiscard]] Word peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)].word;
  }
  bool accept(Word word) {
    if (tokens_[at_].word != word) return false;
    ++at_;
    return true;
  }
  [[nodiscard]] bool at_name() const { return tokens_[at_].kind == Token::Kind::name; }
  void expect(Word word);
  Word expect_name();
  [[noreturn]] void refuse() const;
  void match_brackets();
  void skip_brackets() { at_ = partners_[at_] + 1; }
  const Binding& binding(Word word);
  Name& redeclare(Word word);
  Qualified make(Shape shape) { return {&unit_.shapes.emplace_back(std::move(shape))}; }
  Function& function(Word word);
  Declaration& declare_function(const Specifiers& specifiers, Declarator& declarator);
  void find_calls(Function& caller, TokenRange body);
  void parse_body(Function& owner, Declaration& definition);
  void obstruct(std::string obstacle);
  [[nodiscard]] Start start() const { return {pending_.size(), at_}; }
  void add_node(Start from, Node node);
  Value add_node(Start from, Node node, const Value& value);
  void add_empty() { pending_.push_back(0); }
  VariableId add_variable(Variable variable);

  // declarations.cpp
  bool at_declaration();
  void declaration();
  Qualified sized_by_list(const Declarator& declarator);
  void declare_variable(const Specifiers& specifiers, const Declarator& declarator);
  void lasting_initialiser(const Value& object, VariableId id);
  void initialiser(const Value& object);
  bool qualifier(Qualified& type);
  Specifiers specifiers();
  Qualified integer_type(const std::vector<Word>& words);
  Declarator declarator(const Specifiers& specifiers);
  void derive(Declarator& result);
  Qualified suffixes(Qualified type, Declarator& result);
  Declaration parameter_list();
  Qualified type_name();

  // records.cpp
  bool attributes(Attributes& result);
  Qualified record();
  std::vector<MemberDeclaration> members();
  Qualified enumeration();
  [[nodiscard]] std::size_t pragma_pack() const;
  void read_pack_pragmas();
  std::size_t constant_size();

  // statements.cpp
  Value block();
  Value statement();
  Value last_statement();
  void jump();
  void condition();
  bool label(Node& node);
  void loop();

  // results.cpp
  [[nodiscard]] std::size_t mark() const { return body_.results.size(); }
  void recall_results(const Value& object);
  void keep_results(const Value& object, std::size_t from, bool replaces);
  void note_results(std::size_t from, Effects effects);
  Value operate(Word operation, const Value& left, const Value& right, std::size_t from);

  // expressions.cpp
  Constant constant_expression();
  Value expression();
  Value assignment();
  Value choice();
  Value binary(int lowest);
  Value combine(Word operation, const Value& left, const Value& right);
  Value unary();
  Value step(const Value& object);
  Value cast(Start from);
  Value measure();
  Value add_constant(Start from, Constant constant);
  Value primary();
  static Value object_of(const Binding& variable);
  Value postfix(Start from, Value value);
  Value member(Start from, const Value& object);
  Value call(Function& callee);

  // pointers.cpp
  [[nodiscard]] Value number(Constant constant = {}) const {
    return {.type = int_, .constant = constant};
  }
  Holder holder_for(Qualified type) { return type->is_pointer() ? unit_.holders++ : no_holder; }
  void note(Holder holder, Effects effects);
  void flow(Holder from, Holder to);
  void access(const Value& object, Effects effects);
  Value load(const Value& value);
  Value address_of(const Value& object);
  Value dereference(const Value& pointer);
  Value convert(const Value& value, Qualified type);
  void store(const Value& object, const Value& value);
  Value call_builtin(const Function& callee, std::span<const Value> arguments, std::size_t from);
  Value call_defined(const Function& callee, std::span<const Value> arguments);

  Text& text_;
  Words& words_;
  const Tokens& tokens_;
  Unit& unit_;
  std::vector<std::uint32_t> partners_;  ///< By token: where an opening bracket is closed.
  std::size_t at_ = 0;
  std::vector<Name> names_;  ///< By word.
  std::vector<Hidden> hidden_;
  /// From which token on `#pragma pack` sets which limit.
  std::vector<std::pair<std::size_t, std::size_t>> packs_;
  Function file_scope_;  ///< Takes the notes on what lies outside every function.
  Function* current_ = &file_scope_;
  Qualified result_;              ///< What the current function returns.
  Qualified int_;                 ///< Stands for every computed number.
  std::vector<Value> arguments_;  ///< Of the calls being read, outermost first.
  Body body_;
  std::vector<NodeId> pending_;        ///< Nodes that have no parent yet.
  std::array<Qualified, 4> integers_;  ///< `int`, `uint`, `long` and `ulong`.
  int depth_ = 0;
};

}  // namespace tandem::analysis
