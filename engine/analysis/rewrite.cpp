#include "analysis/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/facts.hpp"
#include "analysis/printer.hpp"

namespace tandem::analysis {
namespace {

constexpr std::string_view vector_names[] = {"first_item",  "items",       "first_group",
                                             "global_size", "group_count", "global_offset",
                                             "whole_groups"};
constexpr PieceVectors all_vectors = (1U << std::size(vector_names)) - 1;

// Not `static`, which OpenCL C 1.1 lacks, nor `inline`, which would not link without optimisation.
constexpr std::string_view lane_function =
    "size_t tandem_lane(ulong4 v, uint d, size_t beyond) {\n"
    "  return d == 0 ? (size_t)v.x : d == 1 ? (size_t)v.y : d == 2 ? (size_t)v.z : beyond;\n"
    "}\n";

// The outer test is the same for a whole work-group, so a CPU compiler lifts it out of its loop
// over the items. The inner test alone masks every load and store, and triples the time of `a + b`.
constexpr std::string_view surplus_guard =
    "if (((uint)get_group_id(0) >= (uint)tandem_whole_groups.x) | "
    "((uint)get_group_id(1) >= (uint)tandem_whole_groups.y) | "
    "((uint)get_group_id(2) >= (uint)tandem_whole_groups.z)) { "
    "if ((get_global_id(0) >= tandem_items.x) | (get_global_id(1) >= tandem_items.y) | "
    "(get_global_id(2) >= tandem_items.z)) return; }";

// On a GPU even the outer test delays the first load, and costs a light kernel up to a tenth. This
// one spares most grids that, but would make a CPU's ragged groups take half as long again.
constexpr std::string_view if_any_surplus = "if ((uint)tandem_whole_groups.w == 0) ";

/// ", <type>tandem_first_item, <type>tandem_items", and so on.
std::string vector_list(PieceVectors vectors, std::string_view type) {
  std::string list;
  for (std::size_t i = 0; i < std::size(vector_names); ++i) {
    if ((vectors >> i & 1) != 0)
      list.append(", ").append(type).append("tandem_").append(vector_names[i]);
  }
  return list;
}

bool has_standard_size(Qualified type) {
  return (type->is_pointer() ? type->target : type)->has_standard_size;
}

class Rewriter {
 public:
  Rewriter(const Text& text, const Unit& unit, Target target)
      : text_(text), unit_(unit), target_(target) {
    find_needs();
  }

  void run(const std::vector<KernelFacts>& kernels, std::string& out) {
    out += lane_function;
    auto facts = kernels.begin();
    for (const Function& function : unit_.functions) {
      if (replaces(function)) {
        out += replacement(function);
      } else if (needs_.contains(&function)) {
        for (const Declaration& each : function.declarations) extend_parameters(function, each);
      }
      if (function.is_kernel && function.is_defined) add_prologue(function.definition(), *facts++);
    }
    for (const Call& call : unit_.calls) extend_call(call);
    print(text_, std::move(edits_), out);
  }

 private:
  static bool replaces(const Function& function) {
    return function.builtin && function.builtin->needs != 0;
  }

  /// Each function takes only the vectors that it uses, which matters where it is not inlined.
  void find_needs() {
    std::unordered_map<const Function*, std::vector<const Function*>> callers;
    std::vector<const Function*> changed;
    for (const Function& function : unit_.functions) {
      for (const Function* callee : function.callees) callers[callee].push_back(&function);
      if (!function.is_kernel && !replaces(function)) continue;
      needs_[&function] = function.is_kernel ? all_vectors : function.builtin->needs;
      changed.push_back(&function);
    }
    while (!changed.empty()) {
      const Function* const callee = changed.back();
      changed.pop_back();
      for (const Function* caller : callers[callee]) {
        const PieceVectors before = needs_[caller];
        needs_[caller] |= needs_[callee];
        if (needs_[caller] != before) changed.push_back(caller);
      }
    }
  }

  [[nodiscard]] std::string replacement(const Function& function) const {
    const std::string_view name = text_.words[function.name];
    const std::string vectors = vector_list(function.builtin->needs, "ulong4 ");
    return fmt::format("size_t tandem_{}({}) {{ return {}; }}\n", name,
                       name == "get_global_linear_id" ? vectors.substr(2) : "uint d" + vectors,
                       function.builtin->replacement);
  }

  void edit(Edit change) {
    edit_bytes_.spend(change.text.size());
    edits_.push_back(std::move(change));
  }

  /// Appends `more`, which starts with a comma, to a list of parameters or arguments.
  void extend(TokenRange list, bool is_empty, const std::string& more) {
    if (is_empty) {
      edit({list.begin, list.end - list.begin, more.substr(2)});
    } else {
      edit({list.end, 0, more});
    }
  }

  void extend_parameters(const Function& function, const Declaration& declaration) {
    // `f()` says nothing of its parameters in C, and a later definition may have some.
    const bool is_vague = declaration.list.begin == declaration.list.end && function.is_defined &&
                          !function.is_overloadable;
    if (is_vague && !function.definition().parameters.empty())
      throw Unreadable("a prototype omits its parameters");
    std::string more = vector_list(needs_[&function], "ulong4 ");
    for (std::size_t i = 0; function.is_kernel && i < declaration.parameters.size(); ++i) {
      if (is_buffer(declaration.parameters[i])) more += fmt::format(", long tandem_shift_{}", i);
    }
    extend(declaration.list, declaration.parameters.empty(), more);
  }

  void extend_call(const Call& call) {
    const Function& callee = *call.callee;
    const auto needs = needs_.find(&callee);
    if (needs == needs_.end()) return;
    if (replaces(callee)) {
      edit({call.name_position, 1, fmt::format("tandem_{}", text_.words[callee.name])});
    }
    std::string more = vector_list(needs->second, "");
    if (callee.is_kernel) {  // Its caller has already shifted the pointers.
      for (const FunctionParameter& each : callee.declarations.back().parameters) {
        if (is_buffer(each)) more += ", 0";
      }
    }
    extend(call.arguments, call.arguments.begin == call.arguments.end, more);
  }

  /// The statement that moves a buffer's pointer. Going through `void*` saves spelling its type.
  std::string shift(const FunctionParameter& parameter, std::size_t index) {
    std::string target(text_.words[parameter.name]);
    std::string source = target;
    if (parameter.type.is_const) {  // It cannot be assigned, so a variable takes over its name.
      const TokenRange tokens = parameter.tokens;
      target.clear();
      for (std::size_t at = tokens.begin; at < tokens.end; ++at)
        target.append(text_.words[text_.tokens[at].word]) += ' ';
      source = fmt::format("tandem_pointer_{}", index);
      edit({parameter.name_position, 1, source});
    }
    return fmt::format("{0} = ({1} void*)(({1} char*){2} + tandem_shift_{3}); ", target,
                       parameter.type->target.space == Space::global ? "__global" : "__constant",
                       source, index);
  }

  void add_prologue(const Declaration& kernel, const KernelFacts& facts) {
    std::string prologue;
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const FunctionParameter& parameter = kernel.parameters[i];
      if (parameter.name == 0) continue;
      if (is_buffer(parameter)) prologue += shift(parameter, i);
      // Fails the build if the compiler disagrees about a size that OpenCL leaves to it.
      if (const Type& type = facts.parameters[i].type;
          type.size != 0 && !has_standard_size(parameter.type)) {
        prologue += fmt::format("(void)sizeof(char[sizeof({}{}) == {} ? 1 : -1]); ",
                                parameter.type->is_pointer() ? "*" : "",
                                text_.words[parameter.name], type.size);
      }
    }
    if (!facts.sees_groups)
      prologue.append(target_ == Target::gpu ? if_any_surplus : "").append(surplus_guard);
    edit({kernel.body.begin + 1, 0, std::move(prologue)});
  }

  const Text& text_;
  const Unit& unit_;
  const Target target_;
  std::unordered_map<const Function*, PieceVectors> needs_;  ///< Only of those that need any.
  std::vector<Edit> edits_;
  Budget edit_bytes_{64U << 20, "its hidden parameters come to more than 64 MiB"};
};

}  // namespace

void rewrite(const Text& text, const Unit& unit, const std::vector<KernelFacts>& kernels,
             Target target, std::string& out) {
  Rewriter(text, unit, target).run(kernels, out);
}

}  // namespace tandem::analysis
