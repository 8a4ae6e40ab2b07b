#pragma once
#include <map>

#include "analysis/analysis.hpp"
#include "analysis/terms.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Turns a kernel's syntax tree into terms, by following its control flow. Each call is expanded in
/// place. Vectors, structs, small arrays and pointers are taken apart into integers, and where two
/// paths meet, each of these becomes a choice.
class Lowering {
 public:
  /// An access through a pointer whose array could not be told.
  struct Stray {
    Holder holder = no_holder;
    Indexing::Note note;
  };

  Lowering(const Unit& unit, const Text& text);

  /// Sets `facts.indexing`, and what `facts.usage` says about indices. `holders` has, for each
  /// parameter, the holders that its pointer can reach; or `no_holder`, if it is an image.
  void lower(const Function& kernel, std::span<const std::vector<Holder>> holders,
             KernelFacts& facts);

 private:
  static constexpr std::size_t max_value_cells = 32;

  /// What a value is computed from.
  struct Origin {
    std::uint32_t reads = 0;  ///< A position in `Body::reads`.
    bool has_memory = false;
    bool has_id = false;    ///< Or anything that might be one.
    bool has_test = false;  ///< A comparison, which can make a mask.

    /// The same, where what was read may be thrown away.
    [[nodiscard]] Origin unread() const { return {0, has_memory, has_id, has_test}; }
    bool operator==(const Origin&) const = default;
  };

  /// A set of reads: one access, or the union of two sets. It counts where `when` holds.
  struct Reads {
    std::optional<std::uint32_t> access;
    std::array<std::uint32_t, 2> parts{};
    TermId when = always;
  };

  /// One number within a variable. A pointer takes two: its base, and its offset in bytes. The base
  /// is 1 + the position of a kernel's parameter, or -1 - that of an instance, or 0 for null.
  struct Cell {
    TermId term = unknown_term;
    Origin origin;
  };

  /// Where a cell lies within its type.
  struct Leaf {
    std::int64_t offset = 0;
    Scalar scalar = Scalar::none;
    bool is_base = false;
  };
  /// Empty for a type that is not followed.
  using Layout = std::vector<Leaf>;

  /// A variable in one call of its function, or a temporary.
  struct Instance {
    const Layout* layout = nullptr;  ///< Empty once its cells have gone to another.
    std::size_t first = 0;           ///< Among a state's cells.
    bool is_const = false;
    bool is_escaped = false;      ///< A pointer to it has been made.
    std::vector<Cell> constants;  ///< Its cells, if it outlives the call.
  };

  /// The variables at one point of the text.
  struct State {
    /// Holds for the items that get here, from the start of the innermost loop body or call.
    TermId guard = never;
    std::vector<Cell> cells;
  };

  struct Value {
    /// A `number` whose `scalar` is none has one lane, of a type that is not followed.
    enum class Kind : std::uint8_t { unknown, number, pointer, record, handle };

    Kind kind = Kind::unknown;
    Scalar scalar = Scalar::none;
    unsigned count = 0;            ///< Of cells.
    const Shape* shape = nullptr;  ///< Of a record, or of what a pointer points to.
    Origin origin;
    std::array<TermId, max_value_cells> cells{};
    bool is_bool = false;

    [[nodiscard]] bool is_number() const { return kind == Kind::number; }
    [[nodiscard]] bool is_scalar() const {
      return kind == Kind::pointer || (is_number() && count == 1);
    }
    /// A scalar stands in every lane.
    [[nodiscard]] TermId lane(unsigned position) const { return cells[count == 1 ? 0 : position]; }
  };

  /// What an expression names.
  struct Object {
    Qualified type;  ///< With lanes, that of the whole vector.
    std::optional<std::size_t> instance;
    TermId base = unknown_term;  ///< If it has no instance.
    TermId offset = unknown_term;
    Origin origin;  ///< Of its address.
    Holder holder = no_holder;
    const Node* node = nullptr;
    bool is_part = false;
    unsigned lane_count = 0;  ///< Of a part; zero if it is not known which lanes it has.
    std::array<std::uint8_t, 16> lanes{};
  };

  /// An access, before it is known which parameter it goes through.
  struct Touch {
    TermId base = unknown_term;
    Access access;
    Holder holder = no_holder;
    Origin origin;
    std::uint32_t line = 0;
  };

  /// The paths that have jumped, and wait to be joined.
  struct Jumps {
    State breaks;
    State continues;
    State returns;
    std::map<Word, State> gotos;
  };

  /// What is known of the kernel being followed.
  struct Body {
    Terms terms;
    Budget steps{0, ""};
    std::span<Parameter> parameters;
    std::map<std::int64_t, Scalar> pixel_scalars;  ///< By image; `none` once two calls differ.
    std::vector<Instance> instances;
    std::vector<std::size_t> owners;            ///< The instances that hold cells, in their order.
    std::vector<std::size_t> escaped;           ///< Instances.
    std::map<VariableId, std::size_t> lasting;  ///< Their instances.
    std::size_t top = 0;                        ///< How many cells are in use.
    State state;
    TermId context = always;  ///< What `State::guard` takes for granted.
    Jumps jumps;
    /// Reads of one place are equal only within a version, since two parameters may be one array.
    std::int64_t memory_version = 0;
    std::size_t far_jumps = 0;  ///< How many have been met that leave, or enter, a `switch`.
    std::vector<const Declaration*> calls;
    Object result;  ///< Of the innermost call.
    std::vector<Touch> touches;
    std::vector<Stray> strays;
    std::vector<Reads> reads = std::vector<Reads>(1);
    int joined_conditions = 0;  ///< How many `&&` and `||` of a condition lie around this point.
    int depth = 0;
  };

  /// Counts a step and a level of recursion while it lives. Throws Unreadable past either's limit.
  class Descent {
   public:
    explicit Descent(Body& body);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --body_.depth; }

   private:
    Body& body_;
  };

  // lowering.cpp: kernels and calls.
  Terms& terms() { return body_.terms; }
  [[nodiscard]] std::uint32_t line_of(const Node& node) const;
  Value parameter_value(const FunctionParameter& parameter, std::size_t position);
  void run(const Declaration& definition, std::span<const Value> arguments);
  static const Declaration* resolve(const Function& callee, std::span<const Value> arguments);
  Value call(const Node& node);
  void pass_over(const Node& call, const std::string& obstacle);
  [[nodiscard]] std::optional<std::vector<std::int64_t>> bases_of(TermId base) const;
  Indexing place_touches(KernelFacts& facts);

  // lower_statements.cpp
  TermId reached() { return terms().both(body_.context, body_.state.guard); }
  State branch_off(TermId condition);
  TermId join(State& first, State second);
  void jump_to(State& target);
  Value statement(const Node& node);
  Value block(const Node& node);
  void define(const Node& node);
  void branch(const Node& first);
  void jump(const Node& node);
  void selection(const Node& node);
  TermId case_test(const Node& label, const Value& chosen);
  [[nodiscard]] const Node* variable_in(const Node& object) const;
  std::map<std::size_t, bool> changed_in(NodeId first, const Node& loop);
  State iterate(const Node& loop);
  [[nodiscard]] bool fills_table(NodeId first, const Node& loop) const;
  State peel(const Node& loop);
  void repeat(const Node& node);
  void loop(const Node& node);

  // lower_objects.cpp
  const Layout& layout_of(const Shape& shape);
  static bool add_leaves(const Shape& shape, std::int64_t offset, Layout& layout);
  Object allocate(Qualified type);
  std::span<Cell> cells_of(std::size_t instance);
  void forget(std::size_t instance);
  void forget_escaped();
  void initialise(const Object& object, const Node& initialiser);
  Object part_of(Object whole, Qualified type, std::size_t offset);
  Object variable(const Node& node);
  Object pointee(const Value& pointer, Qualified type, const Node& node);
  Object subscript(const Node& node);
  Object lanes(const Node& node);
  Object object(const Node& node);
  Value address_of(const Object& object, const Shape* target);
  Value blank(const Shape& shape);
  TermId select_cell(std::span<const std::pair<std::int64_t, TermId>> cells, TermId offset,
                     Scalar scalar);
  void read_instance(const Object& object, Value& value);
  Value read(const Object& object);
  void write(const Object& object, const Value& value);
  Origin touch(const Object& object, Access access);
  Origin touch_element(const Object& object, bool stores);
  Origin mix(Origin a, Origin b);
  Origin only_if(TermId condition, Origin origin);
  void use(Origin origin);

  // lower_expressions.cpp
  static Value scalar(Scalar type, TermId term, Origin origin);
  Value constant(const Node& node);
  Value convert(const Value& value, Scalar scalar, unsigned lanes);
  Value convert(const Value& value, const Shape& shape);
  TermId truth(const Value& value);
  TermId condition(const Node& node);
  Value value(const Node& node);
  Value unary(Word operation, const Value& operand);
  Value binary(const Node& node);
  Value logical(const Node& node, const Value& left);
  Value moved(const Value& pointer, Word operation, const Value& count);
  Value combine_pointers(Word operation, const Value& left, const Value& right);
  TermId compare(Word operation, TermId left, TermId right);
  Value combine(Word operation, const Value& left, const Value& right);
  Value assignment(const Node& node);
  Value choose(TermId condition, const Value& if_true, const Value& if_false);
  Value choose_lanes(const Value& mask, const Value& if_true, const Value& if_false);
  Value choice(const Node& node);
  Value vector(const Node& node);

  // lower_builtins.cpp
  TermId id(std::string_view name, std::int64_t dimension);
  std::optional<Value> id_function(std::string_view name, std::span<const Value> arguments);
  std::optional<Value> conversion(std::string_view name, const Value& argument);
  TermId function_lane(std::string_view name, Scalar type, std::array<TermId, 3> operands);
  std::optional<Value> arithmetic(std::string_view name, std::span<const Value> arguments);
  std::optional<Value> image_function(const Node& node, std::span<const Value> arguments);
  Object argument_object(const Node& call, std::span<const Value> arguments, std::size_t position);
  Value vector_transfer(const Node& node, std::span<const Value> arguments);
  void group_copy(const Node& node, std::span<const Value> arguments);
  Value builtin(const Node& node, std::span<const Value> arguments);

  const Tree& tree_;
  const Text& text_;
  std::unordered_map<const Shape*, Layout> layouts_;
  std::map<std::pair<Scalar, unsigned>, Shape> number_shapes_;
  std::vector<std::size_t> instances_;  ///< By variable: its latest.
  std::size_t steps_left_ = 8'000'000;  ///< For all of the source's kernels.
  Body body_;
};

}  // namespace tandem::analysis
