#include "analysis/fuse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "analysis/editor.hpp"
#include "analysis/fusability.hpp"

namespace tandem::analysis {
namespace {

std::string vector_name(Scalar scalar, unsigned lanes) {
  return fmt::format("{}{}", to_string(scalar), lanes > 1 ? std::to_string(lanes) : "");
}

Scalar unsigned_like(Scalar scalar) {
  const std::size_t size = size_of(scalar);
  return size == 1 ? Scalar::u8 : size == 2 ? Scalar::u16 : size == 4 ? Scalar::u32 : Scalar::u64;
}

/// A copy of a member's source in which the kernel is a plain function, whose first parameter is
/// added to its ids. The source's own names get a prefix, so that copies can stand side by side.
class MemberFunction {
 public:
  /// A parameter that `is_private` points to the item's element, and not to the buffer.
  MemberFunction(const FusionRecipe::Member& member, const std::vector<bool>& is_private,
                 std::size_t number)
      : source_(*member.text, member.facts->name), prefix_(fmt::format("tandem_{}_", number)) {
    const Function& kernel = source_.kernel();
    definition_ = &kernel.definition();
    rename();
    for (std::size_t i = 0; i < is_private.size(); ++i) declarations_.push_back(declaration(i));

    for (const Call& call : source_.unit().calls) {
      if (call.caller != &kernel || !call.callee->builtin || call.callee->builtin->needs == 0)
        continue;
      source_.replace(call.name_position,
                      "tandem_sum(tandem_key, " + source_.spelt(call.name_position));
      source_.replace(call.arguments.end, "))");
    }
    for (std::size_t i = 0; i < is_private.size(); ++i) {
      if (is_private[i]) make_private(i, kernel, member.facts->parameters[i].type);
    }
    source_.replace(
        {source_.start_of(*definition_), definition_->list.begin},
        fmt::format("__attribute__((always_inline)) void {}(size_t tandem_key,", name()));
    source_.remove_unused_functions();
  }

  [[nodiscard]] std::string name() const { return prefix_ + "0"; }

  /// A parameter as the kernel declares it, under another name.
  [[nodiscard]] std::string declare(std::size_t parameter, const std::string& as) const {
    return declarations_[parameter].first + as + declarations_[parameter].second;
  }

  void print_to(std::string& source) const { source_.print_to(source); }

 private:
  /// A variable or a struct's member that is spelt like a name at file scope changes too, which
  /// does no harm. The names of lanes and of attributes must not.
  void rename() {
    const std::unordered_set<Word> names(source_.unit().names.begin(), source_.unit().names.end());
    int depth = 0;  // Of brackets, from the latest `__attribute__` until it ends.
    for (std::size_t at = 1; at < source_.text().tokens.size(); ++at) {
      const Word word = source_.text().tokens[at].word;
      const Word before = source_.text().tokens[at - 1].word;
      if (word == "("_w && (depth > 0 || before == "__attribute__"_w || before == "__attribute"_w))
        ++depth;
      if (word == ")"_w && depth > 0) --depth;
      if (names.contains(word) && depth != 2) source_.replace(at, prefix_ + source_.spelt(at));
    }
    for (const Node& node : source_.unit().tree.nodes) {
      if (node.kind == Node::Kind::lanes) source_.restore(node.tokens.end - 1);
    }
  }

  /// What comes before a parameter's name, and after it.
  [[nodiscard]] std::pair<std::string, std::string> declaration(std::size_t index) const {
    const FunctionParameter& parameter = definition_->parameters[index];
    std::pair<std::string, std::string> parts;
    for (std::size_t at = parameter.tokens.begin; at < parameter.tokens.end; ++at) {
      const Word word = source_.text().tokens[at].word;
      if (at == parameter.name_position || (word >= "restrict"_w && word <= "__restrict__"_w))
        continue;
      (at < parameter.name_position ? parts.first : parts.second) += source_.spelt(at) + " ";
    }
    return parts;
  }

  /// `p[i]` becomes `p[((void)(i), 0)]`. A bare comma would split the arguments of a driver's
  /// macro.
  void make_private(std::size_t index, const Function& kernel, const Type& type) {
    const FunctionParameter& parameter = definition_->parameters[index];
    source_.replace(parameter.tokens, fmt::format("{}* {}", vector_name(type.scalar, type.lanes),
                                                  source_.spelt(parameter.name_position)));
    for (const Node* subscript : subscripts_of(index, kernel, source_.unit().tree)) {
      source_.replace(subscript->tokens.begin + 1, "[((void)(");
      source_.replace(subscript->tokens.end - 1, "), 0)]");
    }
  }

  SourceEditor source_;
  const std::string prefix_;
  const Declaration* definition_ = nullptr;
  std::vector<std::pair<std::string, std::string>> declarations_;
};

/// Writes the kernel that calls the members. In it, the array number 1 is `tandem_array_1`, and an
/// item's private element of it is `tandem_element_1`.
class FusedKernel {
 public:
  explicit FusedKernel(const FusionRecipe& recipe)
      : recipe_(recipe), arrays_(recipe.arrays.size()) {}

  FusedSource write() {
    for (const FusionRecipe::Member& member : recipe_.members) call(member);
    std::vector<std::string> parameters;
    parameters.reserve(arrays_.size() + values_.size() + numbers_.size());
    for (std::size_t a = 0; a < arrays_.size(); ++a) {
      parameters.push_back(arrays_[a].declaration);
      if (recipe_.arrays[a]) load_and_store(a);
    }
    parameters.insert(parameters.end(), values_.begin(), values_.end());
    for (std::size_t i = 0; i < numbers_.size(); ++i)
      parameters.push_back(fmt::format("int tandem_number_{}", i));

    std::string source =
        "__attribute__((always_inline)) size_t tandem_sum(size_t a, size_t b) { return a + b; }\n";
    for (const auto& [key, function] : functions_) function.print_to(source);
    source += fmt::format(
        "__kernel void {}({}) {{\n  const uint tandem_zero = tandem_number_0;\n{}{}{}}}\n",
        recipe_.name, fmt::join(parameters, ", "), loads_, calls_, stores_);
    return {std::move(source), std::move(numbers_)};
  }

 private:
  struct Array {
    std::string declaration;
    const Type* type = nullptr;
    bool is_written = false;
  };

  /// A zero that the compiler can tell from every other.
  std::string next_key() { return fmt::format("tandem_zero * {}u", 2 * keys_++ + 1); }

  std::string number(std::int64_t value) {
    numbers_.push_back(static_cast<std::int32_t>(value));
    return fmt::format("(size_t)tandem_number_{}", numbers_.size() - 1);
  }

  [[nodiscard]] std::string type_of(std::size_t array) const {
    return vector_name(arrays_[array].type->scalar, arrays_[array].type->lanes);
  }
  [[nodiscard]] std::string bits_type_of(std::size_t array) const {
    return vector_name(unsigned_like(arrays_[array].type->scalar), arrays_[array].type->lanes);
  }
  /// A scalar in each lane of the array's bits.
  [[nodiscard]] std::string spread(std::size_t array, const std::string& scalar) const {
    return fmt::format("({})(({})({}))", bits_type_of(array),
                       to_string(unsigned_like(arrays_[array].type->scalar)), scalar);
  }
  /// The private element, with a zero added to its bits.
  [[nodiscard]] std::string obscured(std::size_t array, const std::string& zero) const {
    return fmt::format("as_{0}(({1})(as_{1}(tandem_element_{2}) + {3}))", type_of(array),
                       bits_type_of(array), array, zero);
  }

  const MemberFunction& function_for(const FusionRecipe::Member& member) {
    std::vector<bool> is_private;
    is_private.reserve(member.facts->parameters.size());
    auto array = member.arrays.begin();
    for (const Parameter& parameter : member.facts->parameters)
      is_private.push_back(parameter.kind != Parameter::Kind::value && recipe_.arrays[*array++]);
    // The source must not depend on addresses, or the disk cache would never have it.
    const auto first = std::ranges::find(recipe_.members, member.text, &FusionRecipe::Member::text);
    const Key key{first - recipe_.members.begin(), member.facts->name, is_private};
    return functions_.try_emplace(key, member, is_private, functions_.size()).first->second;
  }

  void call(const FusionRecipe::Member& member) {
    const MemberFunction& function = function_for(member);
    std::string before;
    std::string arguments = next_key();
    std::string after;
    auto next_array = member.arrays.begin();
    for (std::size_t i = 0; i < member.facts->parameters.size(); ++i) {
      const Parameter& parameter = member.facts->parameters[i];
      if (parameter.kind == Parameter::Kind::value) {
        const std::string name = fmt::format("tandem_value_{}", values_.size());
        values_.push_back(function.declare(i, name));
        arguments += ", " + name;
        continue;
      }
      const std::size_t a = *next_array++;
      Array& array = arrays_[a];
      const bool was_written = array.is_written;
      if (!array.type || (!was_written && !parameter.read_only))
        array = {function.declare(i, fmt::format("tandem_array_{}", a)), &parameter.type,
                 !parameter.read_only};
      if (!recipe_.arrays[a]) {
        // Each copy of a source has struct types of its own.
        const bool is_global = parameter.kind == Parameter::Kind::global;
        const std::string_view cast = parameter.type.scalar != Scalar::none ? ""
                                      : is_global                           ? "(__global void*)"
                                                                            : "(__constant void*)";
        arguments += fmt::format(", {}(tandem_array_{} + {})", cast, a, next_key());
        continue;
      }
      before += fmt::format("{} own_{} = {}; ", type_of(a), i, obscured(a, spread(a, next_key())));
      arguments += fmt::format(", &own_{}", i);
      if (parameter.read_only) continue;
      // How often a product is used decides whether it is contracted, so a value that is never
      // stored must still count as used.
      if (was_written)
        after += fmt::format(" tandem_used_{0} &= as_{1}(tandem_element_{0});", a, bits_type_of(a));
      after += fmt::format(" tandem_element_{} = own_{};", a, i);
    }
    calls_ += fmt::format("  {{ {}{}({});{} }}\n", before, function.name(), arguments, after);
  }

  void load_and_store(std::size_t a) {
    const auto& [own, is_loaded] = *recipe_.arrays[a];
    const auto element_bytes = static_cast<std::int64_t>(arrays_[a].type->size);
    std::vector<std::string> terms;
    std::vector<std::string> tests;
    for (std::size_t d = 0; d < 3; ++d) {
      const std::string id = fmt::format("get_global_id({})", d);
      const std::int64_t step = own.steps[d] / element_bytes;
      if (step != 0) terms.push_back(step == 1 ? id : id + " * " + number(step));
      if (own.items[d].low > recipe_.grid[d].low)
        tests.push_back(id + " >= " + number(own.items[d].low));
      if (own.items[d].high < recipe_.grid[d].high)
        tests.push_back(id + " <= " + number(own.items[d].high));
    }
    if (own.window.low != 0 || terms.empty())
      terms.push_back(number(floor_div(own.window.low, element_bytes)));
    const std::string guard =
        tests.empty() ? "" : fmt::format("if ({}) ", fmt::join(tests, " && "));
    const std::string place = fmt::format("tandem_array_{}[{}]", a, fmt::join(terms, " + "));
    loads_ += fmt::format("  {1} tandem_element_{0} = 0; {2} tandem_used_{0} = {3};\n", a,
                          type_of(a), bits_type_of(a), spread(a, "tandem_zero"));
    if (is_loaded) loads_ += fmt::format("  {}tandem_element_{} = {};\n", guard, a, place);
    stores_ +=
        fmt::format("  {}{} = {};\n", guard, place, obscured(a, fmt::format("tandem_used_{}", a)));
  }

  using Key = std::tuple<std::ptrdiff_t, std::string, std::vector<bool>>;

  const FusionRecipe& recipe_;
  std::map<Key, MemberFunction> functions_;
  std::vector<Array> arrays_;
  std::vector<std::string> values_;
  std::vector<std::int32_t> numbers_{0};
  unsigned keys_ = 0;
  std::string loads_;
  std::string calls_;
  std::string stores_;
};

}  // namespace

bool can_be_private(const Ownership& ownership, std::size_t element_bytes) {
  const auto size = static_cast<std::int64_t>(element_bytes);
  const auto fits = [](Interval range) { return range_of(Scalar::i32).covers(range); };
  const auto is_whole = [&](std::int64_t step) { return step % size == 0 && fits({step, step}); };
  return ownership.window.size() == size && is_whole(ownership.window.low) &&
         std::ranges::all_of(ownership.steps, is_whole) &&
         std::ranges::all_of(ownership.items, fits);
}

FusedSource fuse(const FusionRecipe& recipe) { return FusedKernel(recipe).write(); }

}  // namespace tandem::analysis
