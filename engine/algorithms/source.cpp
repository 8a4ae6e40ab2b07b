#include "algorithms/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "algorithms/scalars.hpp"
#include "combine.cl.hpp"
#include "group.cl.hpp"
#include "query.cl.hpp"
#include "random.cl.hpp"
#include "rank.cl.hpp"
#include "tandem/error.hpp"

namespace tandem::algorithms {
namespace {

using Step = untyped::Query::Step;

/// Every device takes 1024 bytes of arguments, and the engine needs some.
constexpr std::size_t max_pipeline_parameters = 40;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

bool is_identifier(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !name.empty() && !is_digit(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  });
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
  constexpr std::string_view macros[] = {"COMBINE_SUM", "COMBINE_MIN", "COMBINE_MAX", "COMBINE_OR",
                                         "COMBINE_AND"};
  return macros[static_cast<int>(reduction)];
}

class Generator {
 public:
  Generator(const untyped::Query& query, const Operator* op)
      : query_(query), item_(working_type(query.type())) {
    add_value("size", value_of(query.size()));
    glue_ = element_function();
    if (op) glue_ += combine_function(*op);
    for (std::size_t s = 0; s < query.steps().size(); ++s) {
      const Step& step = query.steps()[s];
      if (step.kind != Step::Kind::load) continue;
      add_member(fmt::format("__global const {}*", name_of(step.type)), fmt::format("array{}", s));
    }
    if (members_.size() > max_pipeline_parameters) {
      throw ArgumentError(
          fmt::format("A pipeline has room for {} kernel arguments, and its inputs and captures "
                      "need {}. Store a part of "
                      "it first, or write constants into the text.",
                      max_pipeline_parameters, members_.size()));
    }
    combines_ = op != nullptr;
  }

  /// The caller's text comes last, so that its macros reach nothing else.
  Source finish(std::initializer_list<std::string_view> files) && {
    const std::string callers = fmt::format("{}{}", fmt::join(definitions_, ""), functions_);
    std::string& text = source_.text;
    text.reserve(16384);
    text.append(cl_source::group).append(types()).append(cl_source::rank).append(cl_source::query);
    if (combines_) text += cl_source::combine;
    if (callers.find("random_") != std::string::npos) text += cl_source::random;
    for (const std::string_view file : files) text += file;
    text.append(prototypes_).append(glue_).append(callers);
    return std::move(source_);
  }

 private:
  struct Input {
    Scalar type;
    std::string expression;
  };

  std::string add_member(std::string_view type, std::string_view name) {
    members_.push_back(fmt::format("{} given_{}", type, name));
    member_names_.push_back(fmt::format("given_{}", name));
    fields_ += fmt::format("  {} {};\n", type, name);
    return fmt::format("pipeline->{}", name);
  }

  std::string add_value(std::string_view name, const Value& value) {
    source_.values.push_back(value);
    return add_member(name_of(value.type.scalar), name);
  }

  /// Defines a function, and returns a call of it. `position` is empty where there is no `i`.
  std::string add_call(const Function& function, std::string_view result, std::vector<Input> inputs,
                       const std::string& position) {
    const std::size_t number = ++function_count_;
    auto [names, body] = parse_lambda(function.text, inputs.size());
    const auto taken = [&names = names](std::string_view name) {
      return std::find(names.begin(), names.end(), name) != names.end();
    };
    for (const auto& [name, value] : function.captures) {
      if (!is_identifier(name) || taken(name)) {
        throw ArgumentError(
            fmt::format("The function \"{}\" cannot capture a value as '{}'. Use an identifier "
                        "that none of its "
                        "inputs or other captures has.",
                        function.text, name));
      }
      require_number(value, fmt::format("the captured value '{}'", name));
      names.push_back(name);
      inputs.push_back({value.type.scalar, add_value(fmt::format("{}_{}", name, number), value)});
    }
    if (!position.empty() && !taken("i")) {
      names.emplace_back("i");
      inputs.push_back({Scalar::u64, position});
    }

    std::vector<std::string_view> types;
    std::vector<std::string> parameters;
    std::vector<std::string_view> arguments;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      types.push_back(name_of(working_type(inputs[k].type)));
      parameters.push_back(fmt::format("{} {}", types.back(), names[k]));
      arguments.push_back(inputs[k].expression);
    }
    for (const std::string& definition : function.definitions) {
      std::string text = fmt::format("#line 1 \"definitions\"\n{}\n", definition);
      if (std::find(definitions_.begin(), definitions_.end(), text) != definitions_.end()) continue;
      definitions_.push_back(std::move(text));
    }
    const std::string head = fmt::format("INLINED {} pipeline_function_{}", result, number);
    const bool block = body.starts_with('{');
    prototypes_ += fmt::format("{}({});\n", head, fmt::join(types, ", "));
    functions_ += fmt::format("{}({}) {{ {}\n#line 1 \"function {}\"\n{}\n{} }}\n", head,
                              fmt::join(parameters, ", "), block ? "" : "return", number, body,
                              block ? "" : ";");
    source_.functions += fmt::format("\n  function {}: {}", number, function.text);
    return fmt::format("pipeline_function_{}({})", number, fmt::join(arguments, ", "));
  }

  /// Loads come first, so that none waits for a filter.
  std::string element_function() {
    const std::vector<Step>& steps = query_.steps();
    std::string loads;
    std::string rest;
    for (std::size_t s = 0; s < steps.size(); ++s) {
      const Step& step = steps[s];
      const std::string_view type = name_of(working_type(step.type));
      if (step.kind == Step::Kind::load) {
        loads += step.type == Scalar::f16
                     ? fmt::format("  const float v{0} = vload_half(i, pipeline->array{0});\n", s)
                     : fmt::format("  const {1} v{0} = pipeline->array{0}[i];\n", s, type);
        continue;
      }
      std::string expression = "i";
      if (step.first != 0) {
        expression += " + " + add_value(fmt::format("first{}", s), value_of(step.first));
      }
      const bool filter = step.kind == Step::Kind::filter;
      if (step.function) {
        std::vector<Input> inputs;
        inputs.reserve(step.inputs.size());
        for (const std::size_t input : step.inputs) {
          inputs.push_back({steps[input].type, fmt::format("v{}", input)});
        }
        expression =
            add_call(*step.function, filter ? "bool" : type, std::move(inputs), expression);
      }
      rest += filter ? fmt::format("  if (!{}) return false;\n", expression)
                     : fmt::format("  const {} v{} = {};\n", type, s, expression);
    }
    return fmt::format(
        "INLINED bool element_at(const Pipeline* pipeline, ulong i, Item* value) {{\n"
        "{}{}  *value = v{};\n  return true;\n}}\n",
        loads, rest, query_.values().front());
  }

  std::string combine_function(const Operator& op) {
    add_value("identity", op.identity);
    return fmt::format(
        "INLINED Item combine_items(const Pipeline* pipeline, Item x, Item y) {{ return {}; }}\n",
        op.function ? add_call(*op.function, name_of(item_), {{item_, "x"}, {item_, "y"}}, "")
                    : fmt::format("{}(x, y)", built_in_macro(op.reduction)));
  }

  std::string types() const {
    return fmt::format(
        "{0}typedef {1} Item;\n#define AS_ITEM as_{1}\n#define AS_ITEM_BITS as_{2}\n"
        "#define StoredItem {3}\n#define STORE_ITEM(value, i, array) {4}\n"
        "typedef struct {{\n{5}}} Pipeline;\n"
        "#define PIPELINE_PARAMETERS {6}\n#define THE_PIPELINE {{{7}}}\n",
        Ranking(item_).definitions(), name_of(item_), name_of(unsigned_type(size_of(item_))),
        name_of(query_.type()),
        query_.type() == Scalar::f16 ? "vstore_half_rte(value, i, array)" : "(array)[i] = (value)",
        fields_, fmt::join(members_, ", "), fmt::join(member_names_, ", "));
  }

  const untyped::Query& query_;
  const Scalar item_;
  bool combines_ = false;
  Source source_;
  // The members of `Pipeline`: as parameters, by those names alone, and as fields.
  std::vector<std::string> members_;
  std::vector<std::string> member_names_;
  std::string fields_;
  std::size_t function_count_ = 0;
  std::string prototypes_;
  std::string glue_;
  std::vector<std::string> definitions_;
  std::string functions_;
};

}  // namespace

Source generate(const untyped::Query& query, const Operator* op,
                std::initializer_list<std::string_view> files) {
  return Generator(query, op).finish(files);
}

}  // namespace tandem::algorithms
