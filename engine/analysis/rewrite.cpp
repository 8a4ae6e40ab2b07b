#include "analysis/rewrite.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "analysis/facts.hpp"
#include "analysis/packing_edits.hpp"
#include "analysis/printer.hpp"
#include "analysis/specialise.hpp"

namespace tandem::analysis {
namespace {

using Role = Hidden::Kind;
using HiddenList = std::vector<Hidden>;

// The functions that follow it are not `static`, which OpenCL C 1.1 lacks, nor `inline`, which
// would not link without optimisation.
constexpr std::string_view lane_macro =
    "#define tandem_lane(v, d, beyond) (d == 0 ? v##_0 : d == 1 ? v##_1 : d == 2 ? v##_2 : "
    "beyond)\n";

// Told that an id fits an `int`, a compiler cancels `id_base` against a common shift even where the
// kernel keeps its id in one. Intel's does so only if it is told just where the id is computed.
constexpr std::string_view bounded_id_function =
    "size_t tandem_bounded_id(uint d, size_t x, size_t y, size_t z, size_t max_id) {\n"
    "  const size_t id = tandem_get_global_id(d, x, y, z);\n"
    "#ifdef __clang__\n"
    "  if (id > max_id) __builtin_unreachable();\n"
    "#endif\n"
    "  return id;\n"
    "}\n";

std::string name_of(const Hidden& hidden) {
  constexpr std::string_view names[] = {"id_base",     "first_group",   "global_size",
                                        "group_count", "global_offset", "last_item",
                                        "max_id",      "shift"};
  return fmt::format("tandem_{}_{}", names[static_cast<int>(hidden.kind)], hidden.index);
}

/// A kernel cannot take a `size_t`.
std::string kernel_parameter(const Hidden& hidden) {
  const bool is_signed = hidden.kind == Role::shift || hidden.kind == Role::id_base;
  return fmt::format("{}{} {}", is_signed ? "" : "u", hidden.bytes == 8 ? "long" : "int",
                     name_of(hidden));
}

std::string helper_parameter(const Hidden& hidden) { return "size_t " + name_of(hidden); }

/// Each one's text, after a comma.
template <class Spell>
std::string comma_list(const HiddenList& list, Spell spell) {
  std::string text;
  for (const Hidden& hidden : list) text.append(", ").append(spell(hidden));
  return text;
}

/// What to pass to a kernel, from another, to turn off the code that reads this parameter.
std::string neutral_argument(const Hidden& hidden) {
  return hidden.kind == Role::last_item || hidden.kind == Role::max_id ? "-1" : "0";
}

bool has_standard_size(Qualified type) {
  return (type->is_pointer() ? type->target : type)->has_standard_size;
}

class Rewriter {
 public:
  Rewriter(const Text& text, const Unit& unit, Target target)
      : text_(text), unit_(unit), target_(target), word_bytes_(target.address_bits / 8) {
    find_needs();
  }

  void run(std::vector<KernelFacts>& kernels, std::string& out) {
    out += lane_macro;
    auto facts = kernels.begin();
    for (const Function& function : unit_.functions) {
      if (replaces(function)) out += replacement(function);
      if (function.is_kernel && function.is_defined) rewrite_kernel(function, *facts++);
    }
    if (!bounded_.empty()) out += bounded_id_function;
    for (const Function& function : unit_.functions) {
      if (replaces(function) || hidden_of(function).empty()) continue;
      for (const Declaration& each : function.declarations) extend_parameters(function, each);
    }
    for (const Call& call : unit_.calls) extend_call(call);
    if (target_.packed) out += add_packing(text_, unit_, *target_.packed, edits_);
    print(text_, std::move(edits_), out);
  }

 private:
  static bool replaces(const Function& function) {
    return function.builtin && function.builtin->needs != 0;
  }

  /// What a call to a replaced function reads: one dimension, if that is what it names.
  [[nodiscard]] IdSet needs_of(const Call& call) const {
    const IdSet all = call.callee->builtin->needs;
    if (call.arguments.end != call.arguments.begin + 1) return all;
    const std::string_view word = text_.words[text_.tokens[call.arguments.begin].word];
    return word == "0" || word == "1" || word == "2" ? all & ids_in(word[0] - '0') : all;
  }

  /// Each function takes only the ids that it uses.
  void find_needs() {
    std::unordered_map<const Function*, std::vector<const Function*>> callers;
    for (const Call& call : unit_.calls) {
      if (replaces(*call.callee)) {
        needs_[call.caller] |= needs_of(call);
      } else {
        callers[call.callee].push_back(call.caller);
      }
    }
    std::vector<const Function*> changed;
    changed.reserve(needs_.size());
    for (const auto& [function, needs] : needs_) changed.push_back(function);
    while (!changed.empty()) {
      const Function* const callee = changed.back();
      changed.pop_back();
      for (const Function* caller : callers[callee]) {
        const IdSet before = needs_[caller];
        needs_[caller] |= needs_[callee];
        if (needs_[caller] != before) changed.push_back(caller);
      }
    }
  }

  [[nodiscard]] HiddenList listed(IdSet ids) const {
    HiddenList list;
    for (unsigned i = 0; ids >> i != 0; ++i) {
      if ((ids >> i & 1) != 0) list.push_back({static_cast<Role>(i / 3), i % 3, word_bytes_});
    }
    return list;
  }

  /// The parameters that a function gains. Those of a kernel are complete once it is rewritten.
  HiddenList& hidden_of(const Function& function) {
    const auto [entry, is_new] = hidden_.try_emplace(&function);
    if (is_new)
      entry->second = listed(replaces(function) ? function.builtin->needs : needs_[&function]);
    return entry->second;
  }

  std::string replacement(const Function& function) {
    const std::string_view name = text_.words[function.name];
    const std::string ids = comma_list(hidden_of(function), helper_parameter);
    return fmt::format("size_t tandem_{}({}) {{ return {}; }}\n", name,
                       name == "get_global_linear_id" ? ids.substr(2) : "uint d" + ids,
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
    extend(
        declaration.list, declaration.parameters.empty(),
        comma_list(hidden_of(function), function.is_kernel ? kernel_parameter : helper_parameter));
  }

  void extend_call(const Call& call) {
    const Function& callee = *call.callee;
    if (hidden_of(callee).empty()) return;
    const IdSet passed = replaces(callee) ? needs_of(call) : needs_[&callee];
    // A kernel that calls another has already shifted the pointers, and dropped the surplus items.
    std::string more = comma_list(hidden_of(callee), [&](const Hidden& hidden) {
      const bool is_passed = (passed & ids_of(hidden.kind) & ids_in(hidden.index % 3)) != 0;
      return is_passed ? name_of(hidden) : neutral_argument(hidden);
    });
    if (passed == first_id_base && replaces(callee) && bounded_.contains(call.caller)) {
      edit({call.name_position, 1, "tandem_bounded_id"});
      more += ", " + name_of({Role::max_id});
    } else if (replaces(callee)) {
      edit({call.name_position, 1, fmt::format("tandem_{}", text_.words[callee.name])});
    }
    extend(call.arguments, call.arguments.begin == call.arguments.end, more);
  }

  [[nodiscard]] std::string spelled(TokenRange tokens) const {
    std::string text;
    for (std::size_t at = tokens.begin; at < tokens.end; ++at)
      text.append(text_.words[text_.tokens[at].word]) += ' ';
    return text;
  }

  /// The statement that moves a buffer's pointer. Going through `void*` saves spelling its type.
  std::string shift(const FunctionParameter& parameter, const Hidden& bytes) {
    std::string target(text_.words[parameter.name]);
    std::string source = target;
    if (parameter.type.is_const) {  // It cannot be assigned, so a variable takes over its name.
      target = spelled(parameter.tokens);
      source = fmt::format("tandem_pointer_{}", bytes.index);
      edit({parameter.name_position, 1, source});
    }
    return fmt::format("{0} = ({1} void*)(({1} char*){2} + {3}); ", target,
                       parameter.type->target.space == Space::global ? "__global" : "__constant",
                       source, name_of(bytes));
  }

  /// The statement that makes surplus items return, in each dimension whose id the kernel asks for.
  /// The first is always among them, so that a kernel that asks for none can still run in groups.
  std::string guard(const Function& kernel) {
    std::vector<std::string> items;
    std::vector<std::string> groups;
    for (unsigned d = 0; d < 3; ++d) {
      if (d != 0 && (needs_[&kernel] & ids_of(Role::id_base) & ids_in(d)) == 0) continue;
      const std::string last =
          name_of(hidden_of(kernel).emplace_back(Hidden{Role::last_item, d, word_bytes_}));
      items.push_back(fmt::format("(get_global_id({}) > {})", d, last));
      groups.push_back(
          fmt::format("((get_group_id({0}) + 1) * get_local_size({0}) - 1 > {1})", d, last));
    }
    const std::string test = fmt::format("if ({}) return;", fmt::join(items, " | "));
    // The outer test is the same for a whole work-group, so a CPU compiler lifts it out of its loop
    // over the items. The inner test alone masks every load and store, and triples the time of
    // `a + b`.
    return target_.is_cpu ? fmt::format("if ({}) {{ {} }}", fmt::join(groups, " | "), test) : test;
  }

  void rewrite_kernel(const Function& kernel, KernelFacts& facts) {
    const Declaration& definition = kernel.definition();
    std::string prologue;
    for (unsigned i = 0; i < definition.parameters.size(); ++i) {
      const FunctionParameter& parameter = definition.parameters[i];
      if (parameter.name == 0) continue;
      if (is_buffer(parameter))
        prologue +=
            shift(parameter, hidden_of(kernel).emplace_back(Hidden{Role::shift, i, word_bytes_}));
      // Fails the build if the compiler disagrees about a size that OpenCL leaves to it.
      if (const Type& type = facts.parameters[i].type;
          type.size != 0 && !has_standard_size(parameter.type)) {
        prologue += fmt::format("(void)sizeof(char[sizeof({}{}) == {} ? 1 : -1]); ",
                                parameter.type->is_pointer() ? "*" : "",
                                text_.words[parameter.name], type.size);
      }
    }
    if (!facts.sees_groups) prologue += guard(kernel);
    edit({definition.body.begin + 1, 0, std::move(prologue)});

    if (!target_.is_cpu && !target_.packed) {
      for (const Specialisation& each : specialisations(text_, kernel, facts)) {
        if (each.shifts == Entry::Shifts::common && bounded_.insert(&kernel).second)
          hidden_of(kernel).push_back({Role::max_id, 0, word_bytes_});
        facts.entries.push_back(specialised_entry(kernel, facts, each));
      }
    }
    facts.entries.push_back({.name = facts.name, .hidden = hidden_of(kernel)});
    if (facts.entries.size() > 1) move_body_to_function(kernel, facts);
  }

  /// Turns `kernel void k(...) {...}` into a prototype, a function with that body, and the entries,
  /// which call it. They could call the kernel itself, but Clang never inlines one for NVIDIA.
  void move_body_to_function(const Function& kernel, const KernelFacts& facts) {
    const Declaration& definition = kernel.definition();
    const std::string body = "tandem_body_" + facts.name;
    edit({definition.list.begin - 2, 1,
          fmt::format("{}; __attribute__((always_inline)) void {}",
                      declarator(facts.entries.back(), kernel), body)});
    // The entries keep it. Inlining a `restrict` parameter leaves an intrinsic that Oclgrind lacks.
    for (std::size_t at = definition.list.begin; at < definition.list.end; ++at) {
      const Word word = text_.tokens[at].word;
      if (word == "restrict"_w || word == "__restrict"_w || word == "__restrict__"_w)
        edit({at, 1, ""});
    }
    const std::string group = kernel.required_group
                                  ? fmt::format("__attribute__((reqd_work_group_size({}))) ",
                                                fmt::join(*kernel.required_group, ", "))
                                  : "";
    // The entries take the place of the closing brace, since a pragma may follow that.
    std::string ending = "}";
    for (const Entry& entry : facts.entries) {
      ending += fmt::format(" __kernel {}void {} {{ {}({}); }}", group, declarator(entry, kernel),
                            body, arguments_from(entry, kernel));
    }
    edit({definition.body.end - 1, 1, std::move(ending)});
  }

  /// It keeps those of the kernel's hidden parameters that it has no constant for.
  Entry specialised_entry(const Function& kernel, const KernelFacts& facts,
                          const Specialisation& wanted) {
    Entry entry{std::string(wanted.prefix) + facts.name, /*specialised=*/true, wanted.shifts};
    const bool is_common = wanted.shifts == Entry::Shifts::common;
    for (const Hidden& hidden : hidden_of(kernel)) {
      if (hidden.kind == Role::id_base) {
        if (is_common && hidden.index == 0) entry.hidden.push_back(hidden);
      } else if (hidden.kind == Role::shift) {
        if (wanted.shifts == Entry::Shifts::each) entry.hidden.push_back(hidden);
      } else if (hidden.kind == Role::last_item ? wanted.guarded : hidden.kind != Role::max_id) {
        entry.hidden.push_back({hidden.kind, hidden.index, sizeof(std::uint32_t)});
      }
    }
    for (std::size_t i = 0; is_common && i < facts.parameters.size(); ++i) {
      const bool is_value = facts.parameters[i].kind == Parameter::Kind::value;
      entry.element_bytes.push_back(
          is_value ? 0 : static_cast<std::int64_t>(facts.parameters[i].type.size));
    }
    return entry;
  }

  [[nodiscard]] std::string declarator(const Entry& entry, const Function& kernel) const {
    std::string parameters;
    for (const FunctionParameter& each : kernel.definition().parameters)
      parameters.append(", ").append(spelled(each.tokens));
    parameters += comma_list(entry.hidden, kernel_parameter);
    return fmt::format("{}({})", entry.name, parameters.empty() ? "void" : parameters.substr(2));
  }

  /// What an entry passes to the kernel's body.
  std::string arguments_from(const Entry& entry, const Function& kernel) {
    std::string arguments;
    for (const FunctionParameter& each : kernel.definition().parameters) {
      arguments.append(", ").append(text_.words[each.name]);
      if (entry.shifts == Entry::Shifts::common && is_buffer(each))
        arguments += " - " + name_of({Role::id_base});
    }
    arguments += comma_list(hidden_of(kernel), [&](const Hidden& hidden) {
      if (hidden.kind == Role::max_id)
        return entry.specialised ? std::to_string(Entry::max_specialised_id) : "-1";
      const bool is_kept = std::ranges::any_of(entry.hidden, [&](const Hidden& kept) {
        return kept.kind == hidden.kind && kept.index == hidden.index;
      });
      return is_kept ? name_of(hidden) : neutral_argument(hidden);
    });
    return arguments.erase(0, 2);
  }

  static constexpr IdSet first_id_base = ids_of(Role::id_base) & ids_in(0);

  const Text& text_;
  const Unit& unit_;
  const Target target_;
  const std::size_t word_bytes_;
  std::unordered_map<const Function*, IdSet> needs_;
  std::unordered_map<const Function*, HiddenList> hidden_;
  std::unordered_set<const Function*> bounded_;  ///< The kernels that take a `max_id`.
  std::vector<Edit> edits_;
  Budget edit_bytes_{64U << 20, "its hidden parameters come to more than 64 MiB"};
};

}  // namespace

void rewrite(const Text& text, const Unit& unit, std::vector<KernelFacts>& kernels, Target target,
             std::string& out) {
  Rewriter(text, unit, target).run(kernels, out);
}

}  // namespace tandem::analysis
