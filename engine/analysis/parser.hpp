#pragma once
#include "analysis/integer.hpp"
#include "analysis/terms.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Reads OpenCL C by recursive descent. It builds no tree: it types each expression only as far as
/// is needed to tell pointers from numbers, and notes what is done with the pointers. It also
/// gives integers and pointers `Terms`, to say which elements are touched.
class Parser {
 public:
  Parser(Text& text, Unit& unit);
  void parse_file();

 private:
  /// What a name means in the current scope.
  struct Binding {
    enum class Kind : std::uint8_t { unseen, none, type, variable, shared_variable, enumerator };

    Kind kind = Kind::unseen;
    Holder holder = no_holder;
    Qualified type;
    std::uint64_t value = 0;  ///< Of an enumerator.
    TermId term = unknown_term;
    std::uint32_t variable = 0;  ///< Its position in `Body::variables`, or zero.
    Constant constant;           ///< Of an integer that outlives the call, and cannot change.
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

  /// What is read while it lives runs only if the condition holds.
  class Proviso {
   public:
    Proviso(Parser& parser, TermId condition) : parser_(parser), outer_(parser.body_.guard) {
      parser.body_.guard = parser.body_.terms.both(outer_, condition);
    }
    Proviso(const Proviso&) = delete;
    Proviso& operator=(const Proviso&) = delete;
    ~Proviso() { parser_.body_.guard = outer_; }

   private:
    Parser& parser_;
    TermId outer_;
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
    bool is_object = false;       ///< It names an object that has not been read yet.
    bool is_part = false;         ///< That is a member or a lane of the element at `place`.
    Holder through = no_holder;   ///< The pointer by which that object was reached.
    Holder holder = no_holder;    ///< Where its own value is, if that is a pointer.
    TermId place = unknown_term;  ///< Where `through` pointed,
    std::uint32_t bytes = 0;      ///< and at how much.
    TermId term = unknown_term;   ///< Its own value, unless that is `constant`.
    Constant constant;
    std::uint32_t variable = 0;  ///< Of which it is all, or with `is_part` some.
  };

  /// Something that a value is computed from.
  struct Source {
    enum class Kind : std::uint8_t {
      read,    ///< The access at position `origin`, which counts where `when` holds.
      memory,  ///< A read that the value may not depend on.
      id,
      test,    ///< A comparison, which can make a mask.
      atomic,  ///< The result of an update through the holder `origin`.
    };

    Kind kind = Kind::memory;
    std::uint32_t origin = 0;
    TermId when = always;

    bool operator==(const Source&) const = default;
  };

  /// A variable that is declared in the function being read.
  struct Variable {
    int loops = 0;                ///< How many lie around its declaration.
    std::vector<Source> sources;  ///< Of its value, at the point reached in the text.
    bool is_followed = true;      ///< The text's order tells which assignment a use sees.
    bool has_address = false;
    std::vector<TermId> counters;  ///< What stands for it in each loop that counts with it.
  };

  /// A variable gets a new term with each assignment that comes after the last in time, as in text.
  struct Versions {
    TermId latest = unknown_term;
    int loops = 0;  ///< How many lie around its declaration; -1 if it gets no more versions.
    TermId guard = always;  ///< At its declaration.
  };

  /// What is known of the indices in the function being read.
  struct Body {
    Terms terms;
    std::vector<std::pair<Holder, Access>>
        accesses;  ///< Each with the pointer that it goes through.
    TermId result = unknown_term;
    TermId guard = always;    ///< Holds for just the work-items that get this far.
    std::size_t returns = 0;  ///< How many `return` statements have been read,
    std::size_t skips = 0;    ///< and how many of `break` and `continue` in the current loop.
    bool jumps = false;       ///< Work-items can get past a guard without meeting it.
    int loops = 0;            ///< How many lie around this point.
    int case_depth = 0;       ///< The nesting at which the current `switch` has its labels,
    TermId case_guard = unknown_term;  ///< and the guard there.
    std::vector<Variable> variables = std::vector<Variable>(1);
    std::unordered_map<TermId, Versions> versions;  ///< By each variable's first term.
    TokenRange taken_step;  ///< The current `while` loop's last statement, if it is already read.
    /// Of the expressions being read, outermost first. A mark is a position in it.
    std::vector<Source> sources;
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
  void parse_body(Function& owner, const Declaration& definition);
  void obstruct(std::string obstacle);

  // declarations.cpp
  bool at_declaration();
  void declaration();
  void declare_variable(const Specifiers& specifiers, const Declarator& declarator);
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
  Value statement_chain(bool& rejoins);
  Value simple_statement();
  TermId condition();
  bool case_label();
  void switch_body();
  bool loop_body(TermId entered);
  void while_loop();
  [[nodiscard]] std::size_t find_step() const;
  void for_loop();
  void rename_counter();
  TermId take_step(Word name, TermId counter, TermId test);

  // variables.cpp
  TermId declare_term(TermId first);
  [[nodiscard]] TermId latest(TermId variable) const;
  [[nodiscard]] bool can_renew(const Value& object) const;
  TermId renew(const Value& object, TermId value);
  TermId if_reached(const Value& object, TermId value, TermId otherwise);
  void assign(const Value& object, TermId value);
  void update(const Value& object, Word operation, TermId operand);

  // sources.cpp
  [[nodiscard]] std::size_t mark() const { return body_.sources.size(); }
  [[nodiscard]] bool has_source(std::size_t from, Source::Kind kind) const;
  void recall_sources(const Value& object);
  void keep_sources(const Value& object, std::size_t from, bool replaces);
  void stop_following(std::uint32_t variable);
  void use_reads(std::size_t from);
  void drop_reads(std::size_t from);
  void note_results(std::size_t from, Effects effects);
  Value as_index(Value value, std::size_t from);
  Value operate(Word operation, Value left, Value right, std::size_t from);

  // expressions.cpp
  Value expression();
  Value assignment();
  Value choice();
  Value binary(int lowest);
  Value combine(Word operation, const Value& left, const Value& right);
  Value unary();
  Value step(const Value& object, Word operation, bool is_prefix);
  Value cast();
  Value measure();
  Value primary();
  Value object_of(const Binding& variable);
  Value postfix(Value value);
  Value member(const Value& object);
  Value call(Function& callee);

  // places.cpp
  TermId term_of(const Value& value);
  TermId number_term(const Value& value);
  TermId term_returned(Term::Kind kind, std::span<const Value> arguments);
  void locate_vector(Value& object, const Value& position, unsigned lanes);
  TermId follow_call(const Function& callee, std::span<const Value> arguments);
  void sum_up(Function& owner);

  // pointers.cpp
  [[nodiscard]] Value number(Constant constant = {}) const {
    return {.type = int_, .constant = constant};
  }
  [[nodiscard]] Value computed(TermId term) const { return {.type = int_, .term = term}; }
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
  std::size_t spliced_ = 0;  ///< How much has been copied from callees, in all bodies.
  int depth_ = 0;
};

}  // namespace tandem::analysis
