#include "algorithms/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "algorithms/concatenate.hpp"
#include "algorithms/scalars.hpp"
#include "combine.cl.hpp"
#include "group.cl.hpp"
#include "misfit.cl.hpp"
#include "platform/text.hpp"
#include "query.cl.hpp"
#include "random.cl.hpp"
#include "rank.cl.hpp"
#include "tandem/error.hpp"

namespace tandem::algorithms {
namespace {

using platform::trimmed;
using Step = untyped::Query::Step;

/// Every device takes 1024 bytes of arguments, and the engine needs some.
constexpr std::size_t max_pipeline_parameters = 40;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) { return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); }

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_in_word);
}

/// A function's text, taken apart.
struct Lambda {
  std::vector<std::string_view> names;
  std::string_view body;
};

/// The names before `=>`, with or without brackets; none if the text does not start that way.
std::vector<std::string_view> stated_names(std::string_view text) {
  if (text.find("=>") == std::string_view::npos) return {};
  std::string_view list = trimmed(text.substr(0, text.find("=>")));
  if (list.starts_with('(') && list.ends_with(')')) list = list.substr(1, list.size() - 2);
  std::vector<std::string_view> names;
  for (std::size_t begin = 0; begin <= list.size();) {
    const std::size_t end = std::min(list.find(',', begin), list.size());
    if (!is_identifier(names.emplace_back(trimmed(list.substr(begin, end - begin))))) return {};
    begin = end + 1;
  }
  return names;
}

Lambda parse_lambda(std::string_view text, std::size_t inputs) {
  Lambda lambda{stated_names(text), trimmed(text)};
  if (!lambda.names.empty()) {
    lambda.body = trimmed(text.substr(text.find("=>") + 2));
  } else if (inputs <= 4) {
    lambda.names = {"x", "y", "z", "w"};
    lambda.names.resize(inputs);
  }
  if (lambda.names.size() != inputs) {
    throw ArgumentError(fmt::format(
        R"(The function "{}" is given {} values, but names {}. Name each, as in "a, b => a * b".)",
        text, inputs, lambda.names.size()));
  }
  if (lambda.body.empty()) {
    throw ArgumentError("A function is empty. Give an OpenCL C expression, such as \"2 * x\".");
  }
  return lambda;
}

std::string_view built_in_macro(Reduction reduction) {
  constexpr std::string_view macros[] = {"COMBINE_SUM", "COMBINE_MIN", "COMBINE_MAX",
                                         "COMBINE_OR",  "COMBINE_AND", "COMBINE_XOR"};
  return macros[static_cast<int>(reduction)];
}

/// Whether a step keeps a value, from its function's result as `v`, of the step's type, and as `w`,
/// of the widest.
std::string test_of_fit(const Step& step, const std::vector<Step>& steps) {
  const Scalar type = step.type.scalar;
  if (!is_floating(type)) {
    const auto [least, greatest] = range_of(step.type);
    // Arithmetic with `i` is unsigned, and a negative result of it is still right.
    const bool wraps_back = least.high < 0 && !is_conversion(step);
    return fmt::format(
        "(w >= (WidestReal)(long){}UL && w <= (WidestReal){}UL && (WidestReal)v == w){}", least.low,
        greatest.low, wraps_back ? " || (w >= 0x1p63f && (WidestReal)(ulong)v == w && v < 0)" : "");
  }
  const bool half =
      type == Scalar::f16;  // It is computed as a float, and 65520 is stored as infinity.
  const Scalar from = steps[step.inputs.front()].type.scalar;
  if (is_conversion(step) && !is_floating(from)) {
    // An integer is exact if its bits span no more than the significand.
    return fmt::format("fits_significand(abs(v{}), {}){}", step.inputs.front(), precision_of(type),
                       half ? " && fabs(v) < 65520" : "");
  }
  return half ? "!isfinite(w) || fabs(v) < 65520" : "!isfinite(w) || isfinite(v)";
}

bool has_loop(std::string_view text) {
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_in_word)) != text.end();) {
    const std::string_view word(at, std::find_if_not(at, text.end(), is_in_word));
    if (word == "for" || word == "while" || word == "goto") return true;
    at += std::ssize(word);
  }
  return false;
}

/// The name under which a function is given the last index of one of its tables.
std::string last_index_of(std::string_view table) {
  return concatenate("pipeline_last_of_", table);
}

/// The body with each `table[k]` kept inside that table.
std::string with_clamped_lookups(std::string_view body,
                                 const std::vector<Function::Table>& tables) {
  std::string result;
  std::vector<std::string> closers;  // One for each open bracket.
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at] == ']' && !closers.empty()) {
      result += closers.back();
      closers.pop_back();
    }
    result += body[at];
    if (body[at] != '[') continue;
    const std::string_view before = trimmed(body.substr(0, at));
    const std::string_view name(std::find_if_not(before.rbegin(), before.rend(), is_in_word).base(),
                                before.end());
    const bool is_lookup = std::ranges::count(tables, name, &Function::Table::name) != 0;
    if (is_lookup) result += "clamp((long)(";
    closers.push_back(is_lookup ? concatenate("), 0L, ", last_index_of(name), ")") : "");
  }
  return result;
}

void check_table(const Function::Table& table) {
  const Scalar type =
      require_scalar(table.elements.type, concatenate("the table '", table.name, "'"));
  if (table.elements.bytes == 0) {
    throw ArgumentError(
        fmt::format("The table '{}' is empty. Give it at least one element.", table.name));
  }
  if (type == Scalar::f16) {
    throw ArgumentError(
        fmt::format("The table '{}' holds 16-bit floats, which OpenCL C cannot index. Convert it "
                    "to 32-bit floats.",
                    table.name));
  }
}

std::string pointer_to(Scalar type) { return concatenate("__global const ", to_string(type), "*"); }

class Generator {
 public:
  Generator(const untyped::Query& query, const Operator* op)
      : query_(query), op_(op), item_(working_type(query.type())) {
    add_value("size", {Slot::Kind::size});
    add_element_function();
    if (op) add_combine_function();
    for (std::size_t s = 0; s < query.steps().size(); ++s) {
      const Step& step = query.steps()[s];
      if (step.kind != Step::Kind::load) continue;
      add_member(pointer_to(step.type.scalar), concatenate("array", s));
    }
    for (std::size_t t = 0; t < table_types_.size(); ++t)
      add_member(pointer_to(table_types_[t]), concatenate("table", t));
    if (members_ > max_pipeline_parameters) {
      throw ArgumentError(
          fmt::format("A pipeline has room for {} kernel arguments, and its inputs and captures "
                      "need {}. Store a part of it first, or write constants into the text.",
                      max_pipeline_parameters, members_));
    }
  }

  /// The caller's text comes last, so that its macros reach nothing else.
  Source finish(std::initializer_list<std::string_view> files) && {
    const auto draws = [](std::string_view text) {
      return text.find("random_") != std::string_view::npos;
    };
    std::string& text = source_.text;
    text += cl_source::group;
    define_types_in(text);
    append(text, cl_source::rank, cl_source::query);
    if (op_) text += cl_source::combine;
    if (draws(functions_) || std::ranges::any_of(definitions_, draws)) text += cl_source::random;
    if (std::ranges::count(query_.steps(), Step::Kind::misfit, &Step::kind) != 0)
      text += cl_source::misfit;
    for (const std::string_view file : files) text += file;
    if (std::ranges::any_of(source_.functions, has_loop) ||
        std::ranges::any_of(definitions_, has_loop)) {
      text +=
          "#ifdef CUTS_LOOPS_SHORT\n#error This device may end loops early. Install PoCL, or use "
          "no loop.\n#endif\n";
    }
    append(text, prototypes_, glue_);
    for (const std::string_view one : definitions_)
      append(text, "#line 1 \"definitions\"\n", one, "\n");
    text += functions_;
    return std::move(source_);
  }

 private:
  struct Input {
    Scalar type;
    std::string expression;
    bool is_table = false;
  };

  void add_member(std::string_view type, std::string_view name) {
    const std::string_view comma = members_++ == 0 ? "" : ", ";
    append(parameters_, comma, type, " given_", name);
    append(given_, comma, "given_", name);
    append(fields_, "  ", type, " ", name, ";\n");
  }

  void add_value(std::string_view name, Slot slot) {
    source_.slots.push_back(slot);
    add_member(to_string(value_in(slot, query_, op_).type.scalar), name);
  }

  /// Defines a step's function, and adds a call of it to the glue. `position` is empty where there
  /// is no `i`.
  void add_call(std::size_t step, std::string_view result, std::vector<Input> inputs,
                std::string position) {
    const Function& function = function_at(query_, op_, step);
    source_.functions.push_back(function.text);
    const std::size_t number = source_.functions.size();
    auto [names, body] = parse_lambda(function.text, inputs.size());
    const auto taken = [&names = names](std::string_view name) {
      return std::find(names.begin(), names.end(), name) != names.end();
    };
    const auto add_name = [&, &names = names](std::string_view name) {
      if (!is_identifier(name) || taken(name)) {
        throw ArgumentError(
            fmt::format("The function \"{}\" cannot capture a value as '{}'. Use an identifier "
                        "that none of its inputs or other captures has.",
                        function.text, name));
      }
      names.push_back(name);
    };
    const auto capture = [&](std::string_view name, Slot slot) {
      add_name(name);
      const Value value = value_in(slot, query_, op_);
      require_number(value, concatenate("the captured value '", name, "'"));
      const std::string member = concatenate(name, "_", number);
      add_value(member, slot);
      inputs.push_back({value.type.scalar, "pipeline->" + member});
    };
    for (std::size_t k = 0; k < function.captures.size(); ++k)
      capture(function.captures[k].name, {Slot::Kind::capture, step, k});
    std::vector<std::string> last_indices;  // `names` points into them.
    last_indices.reserve(function.tables.size());
    for (std::size_t k = 0; k < function.tables.size(); ++k) {
      const Function::Table& table = function.tables[k];
      add_name(table.name);
      check_table(table);
      inputs.push_back({table.elements.type.scalar,
                        concatenate("pipeline->table", table_types_.size()), /*is_table=*/true});
      table_types_.push_back(table.elements.type.scalar);
      source_.slots.push_back({Slot::Kind::table, step, k});
      capture(last_indices.emplace_back(last_index_of(table.name)),
              {Slot::Kind::last_index, step, k});
    }
    const std::string clamped =
        function.tables.empty() ? "" : with_clamped_lookups(body, function.tables);
    if (!clamped.empty()) body = clamped;
    if (!position.empty() && !taken("i")) {
      names.emplace_back("i");
      inputs.push_back({Scalar::u64, std::move(position)});
    }
    for (const std::string& definition : function.definitions) {
      if (std::ranges::count(definitions_, definition) == 0) definitions_.emplace_back(definition);
    }

    for (std::string* part : {&prototypes_, &functions_})
      append(*part, "INLINED ", result, " pipeline_function_", number, "(");
    append(glue_, "pipeline_function_", number, "(");
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const std::string_view comma = k == 0 ? "" : ", ";
      const std::string type = inputs[k].is_table
                                   ? pointer_to(inputs[k].type)
                                   : std::string(to_string(working_type(inputs[k].type)));
      append(prototypes_, comma, type);
      append(functions_, comma, type, " ", names[k]);
      append(glue_, comma, inputs[k].expression);
    }
    const bool block = body.starts_with('{');
    prototypes_ += ");\n";
    append(functions_, ") { ", block ? "" : "return", "\n#line 1 \"function ", number, "\"\n", body,
           "\n", block ? "" : ";", " }\n");
    glue_ += ")";
  }

  /// Loads come first, so that none waits for a filter.
  void add_element_function() {
    const std::vector<Step>& steps = query_.steps();
    glue_ += "INLINED bool element_at(const Pipeline* pipeline, ulong i, Item* value) {\n";
    for (std::size_t s = 0; s < steps.size(); ++s) {
      if (steps[s].kind != Step::Kind::load) continue;
      const HostType type = steps[s].type;
      const bool half = type.scalar == Scalar::f16;
      append(glue_, "  const ", to_string(working_type(type.scalar)), " v", s, " = ",
             half ? "vload_half(i, " : "", "pipeline->array", s,
             half           ? ");\n"
             : type.boolean ? "[i] != 0;\n"
                            : "[i];\n");
    }
    for (std::size_t s = 0; s < steps.size(); ++s) {
      if (steps[s].kind != Step::Kind::load) add_step(s);
    }
    append(glue_, "  *value = v", query_.values().front(), ";\n  return true;\n}\n");
  }

  void add_step(std::size_t s) {
    const Step& step = query_.steps()[s];
    std::string position = "i";
    if (step.first != 0) {
      add_value(concatenate("first", s), {Slot::Kind::first, s});
      append(position, " + pipeline->first", s);
    }
    std::vector<Input> inputs;
    inputs.reserve(step.inputs.size() + 2);
    for (const std::size_t input : step.inputs) {
      inputs.push_back({query_.steps()[input].type.scalar, concatenate("v", input)});
    }
    if (step.kind == Step::Kind::filter) {
      glue_ += "  if (!";
      add_call(s, "bool", std::move(inputs), std::move(position));
      glue_ += ") return false;\n";
      return;
    }
    const std::string_view type = to_string(working_type(step.type.scalar));
    if (step.kind == Step::Kind::misfit) {
      append(glue_, "  const ", type, " v = ");
      add_call(s, type, inputs, position);
      glue_ += ";\n  const WidestReal w = ";
      add_call(s, "WidestReal", std::move(inputs), std::move(position));
      append(glue_, ";\n  if (", test_of_fit(step, query_.steps()), ") return false;\n");
      return;
    }
    append(glue_, "  const ", type, " v", s, " = ");
    if (step.function) {
      add_call(s, step.type.boolean ? "bool" : type, std::move(inputs), std::move(position));
    } else {
      glue_ += position;
    }
    glue_ += ";\n";
  }

  void add_combine_function() {
    add_value("identity", {Slot::Kind::identity});
    glue_ += "INLINED Item combine_items(const Pipeline* pipeline, Item x, Item y) { return ";
    if (op_->function) {
      add_call(query_.steps().size(), query_.element().boolean ? "bool" : to_string(item_),
               {{item_, "x"}, {item_, "y"}}, "");
    } else {
      append(glue_, built_in_macro(op_->reduction), "(x, y)");
    }
    glue_ += "; }\n";
  }

  void define_types_in(std::string& text) const {
    const bool half = query_.type() == Scalar::f16;
    Ranking(item_).define_in(text);
    append(text, "typedef ", to_string(item_), " Item;\n");
    append(text, "#define AS_ITEM as_", to_string(item_), "\n");
    append(text, "#define AS_ITEM_BITS as_", to_string(unsigned_type(size_of(item_))), "\n");
    append(text, "#define StoredItem ", to_string(query_.type()), "\n");
    append(text, "#define STORE_ITEM(value, i, array) ",
           half ? "vstore_half_rte(value, i, array)\n" : "(array)[i] = (value)\n");
    append(text, "typedef struct {\n", fields_, "} Pipeline;\n");
    append(text, "#define PIPELINE_PARAMETERS ", parameters_, "\n");
    append(text, "#define THE_PIPELINE {", given_, "}\n");
  }

  const untyped::Query& query_;
  const Operator* const op_;
  const Scalar item_;
  Source source_;
  std::vector<Scalar> table_types_;
  // The members of `Pipeline`: as parameters, by those names alone, and as fields.
  std::size_t members_ = 0;
  std::string parameters_;
  std::string given_;
  std::string fields_;
  std::string prototypes_;
  std::string glue_;
  std::vector<std::string_view> definitions_;
  std::string functions_;
};

}  // namespace

Source generate(const untyped::Query& query, const Operator* op,
                std::initializer_list<std::string_view> files) {
  return Generator(query, op).finish(files);
}

bool is_conversion(const Step& step) {
  return step.function && step.kind != Step::Kind::filter && step.inputs.size() == 1 &&
         step.function->text == "x";
}

bool is_plain_arithmetic(const Function& function, std::size_t inputs, bool with_position) {
  auto [known, body] = parse_lambda(function.text, inputs);
  if (!function.definitions.empty() || body.find('.') != std::string_view::npos) return false;
  known.insert(known.end(), {"min", "max", "clamp"});
  if (with_position) known.emplace_back("i");
  for (const Function::Capture& capture : function.captures) known.emplace_back(capture.name);
  for (const Function::Table& table : function.tables) known.emplace_back(table.name);
  for (auto at = body.begin(); (at = std::find_if(at, body.end(), is_in_word)) != body.end();) {
    const std::string_view word(at, std::find_if_not(at, body.end(), is_in_word));
    const bool is_int = word.size() <= 9 && std::ranges::all_of(word, is_digit);
    if (!is_int && std::ranges::count(known, word) == 0) return false;
    at += std::ssize(word);
  }
  return true;
}

}  // namespace tandem::algorithms
