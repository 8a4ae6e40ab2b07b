#include "analysis/hazards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_set>

#include "analysis/builtins.hpp"

namespace tandem::analysis {
namespace {

constexpr std::size_t max_brackets = 256;           // Clang's own limit.
constexpr unsigned max_chained_operators = 20'000;  // PoCL takes that many, but not 60,000.

constexpr std::string_view unpromoted_types[] = {"int",    "uint",  "unsigned", "long", "ulong",
                                                 "size_t", "float", "double",   "*"};

bool opens_brackets(Word word) { return word == "("_w || word == "["_w || word == "{"_w; }
bool closes_brackets(Word word) { return word == ")"_w || word == "]"_w || word == "}"_w; }

/// The functions that a source defines, and the calls between them.
class CallGraph {
 public:
  explicit CallGraph(const Text& text) : words_(text.words), tokens_(text.tokens) {
    match_brackets();
    find_definitions();
  }

  /// The names along a cycle that a kernel reaches, with the first repeated at the end, or nothing.
  [[nodiscard]] std::vector<std::string_view> find_cycle() {
    for (Definition& each : definitions_) {
      if (kernels_.contains(each.name)) roots_.push_back(&each);
    }
    for (; !roots_.empty(); roots_.pop_front()) {
      Definition& root = *roots_.front();
      if (root.visited) continue;
      std::vector<Definition*> path{enter(root)};
      while (!path.empty()) {
        Definition* const callee = next_callee(*path.back());
        if (callee == nullptr) {
          path.back()->on_path = false;
          path.pop_back();
        } else if (callee->on_path) {
          path.push_back(callee);
          std::vector<std::string_view> names;
          for (auto step = std::ranges::find(path, callee); step != path.end(); ++step)
            names.push_back(words_[(*step)->name]);
          return names;
        } else if (!callee->visited) {
          path.push_back(enter(*callee));
        }
      }
    }
    return {};
  }

 private:
  struct Definition {
    Word name = 0;
    std::size_t list = 0;  ///< The bracket that opens its parameters.
    std::size_t at = 0;    ///< How far its body has been searched for calls.
    std::size_t end = 0;   ///< Of its body.
    bool visited = false;
    bool on_path = false;
  };

  /// What a call may mean.
  struct Callees {
    std::vector<Definition*> definitions;
    bool is_certain = false;
  };

  struct Brackets {
    std::uint32_t close = 0;
    std::uint32_t commas = 0;
  };

  static Definition* enter(Definition& definition) {
    definition.visited = definition.on_path = true;
    return &definition;
  }

  [[nodiscard]] Word word(std::size_t at) const {
    return at < tokens_.size() ? tokens_[at].word : 0;
  }

  void match_brackets() {
    brackets_.resize(tokens_.size(), {static_cast<std::uint32_t>(tokens_.size() - 1)});
    std::vector<std::size_t> open;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (opens_brackets(word(at))) {
        open.push_back(at);
      } else if (!open.empty() && word(at) == ","_w) {
        ++brackets_[open.back()].commas;
      } else if (!open.empty() && closes_brackets(word(at))) {
        brackets_[open.back()].close = static_cast<std::uint32_t>(at);
        open.pop_back();
      }
    }
  }

  /// How many parameters or arguments are in the brackets that open at `at`.
  [[nodiscard]] std::size_t arity(std::size_t at) const {
    const bool empty = word(at + 1) == ")"_w || (word(at + 1) == "void"_w && word(at + 2) == ")"_w);
    return empty ? 0 : brackets_[at].commas + 1;
  }

  /// The bracket that follows the name at `at` in `f(` or `(f)(`, or zero.
  [[nodiscard]] std::size_t list_after(std::size_t at) const {
    if (tokens_[at].kind != Token::Kind::name) return 0;
    std::size_t open = at + 1;
    while (word(open) == ")"_w && word(2 * at - open) == "("_w) ++open;
    return word(open) == "("_w ? open : 0;
  }

  void find_definitions() {
    std::size_t name = 0;
    std::size_t list = 0;
    bool is_kernel = false;
    bool overloadable = false;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const Word current = word(at);
      if ((current == "__attribute__"_w || current == "__attribute"_w) && word(at + 1) == "("_w) {
        for (const std::size_t end = brackets_[++at].close; at < end; ++at)
          overloadable |= words_[word(at)].find("overloadable") != std::string_view::npos;
      } else if (current == "kernel"_w || current == "__kernel"_w) {
        is_kernel = true;
      } else if (current == ";"_w || current == "{"_w) {
        if (list != 0 && is_kernel) kernels_.insert(word(name));
        if (list != 0 && current == "{"_w) define(name, list, at, is_kernel || overloadable);
        if (current == "{"_w) at = brackets_[at].close;
        list = 0;
        is_kernel = overloadable = false;
      } else if (const std::size_t open = list_after(at); open != 0 && word(open + 1) != "*"_w) {
        name = at;
        list = open;
        // In `int (f)(int x)`, the name is yet to come.
        if (word(brackets_[open].close + 1) != "("_w) at = brackets_[open].close;
      }
    }
  }

  /// Choosing between overloads takes the arguments' types, so a call that may mean one of several
  /// functions, OpenCL's own included, makes each a root. It is part of a cycle only if
  /// `calls_itself`.
  void define(std::size_t name, std::size_t list, std::size_t body, bool may_overload) {
    Definition& definition =
        definitions_.emplace_back(Definition{word(name), list, body, brackets_[body].close});
    Callees& callees = by_call_[{word(name), arity(list)}];
    callees.definitions.push_back(&definition);
    // `find_builtin` also takes a name such as `fast_power` for one of a family of OpenCL's.
    const std::string_view text = words_[word(name)];
    callees.is_certain =
        callees.definitions.size() == 1 &&
        !((may_overload || text.find('_') == std::string_view::npos) && find_builtin(text));
  }

  /// Whether each argument is the caller's own parameter in that place, or one such as `n - 1` that
  /// keeps its type. No other overload can suit those better.
  [[nodiscard]] bool calls_itself(const Definition& caller, std::size_t list) const {
    if (word(caller.at) != caller.name || arity(list) != arity(caller.list)) return false;
    std::size_t argument = list + 1;
    for (std::size_t at = caller.list + 1; at <= brackets_[caller.list].close; ++at) {
      if (word(at) != ","_w && word(at) != ")"_w) continue;
      if (word(argument++) != word(at - 1) || is_declared_in(caller, word(at - 1))) return false;
      const std::string_view type = words_[word(at - 2)];
      const bool is_promoted =
          std::ranges::count(unpromoted_types, type) == 0 || word(at - 3) == "short"_w;
      const std::string_view number = words_[word(argument + 1)];
      if (!is_promoted && precedence(word(argument)) >= precedence("+"_w) && number.size() < 10 &&
          number.find_first_not_of("0123456789") == std::string_view::npos)
        argument += 2;
      if (word(argument++) != word(at)) return false;
    }
    return true;
  }

  /// Whether the body, so far, may have declared another variable of this name.
  [[nodiscard]] bool is_declared_in(const Definition& caller, Word name) const {
    for (std::size_t at = brackets_[caller.list].close; at < caller.at; ++at) {
      const bool may_follow_type =
          word(at) == "*"_w || (tokens_[at].kind == Token::Kind::name && word(at) != "return"_w);
      if (word(at + 1) == name && (may_follow_type || word(at + 2) == "="_w)) return true;
    }
    return false;
  }

  /// Null once the body has no more calls.
  Definition* next_callee(Definition& caller) {
    while (++caller.at < caller.end) {
      const std::size_t at = caller.at;
      const std::size_t list = list_after(at);
      if (list == 0) continue;
      const Word name = word(at);
      if ((name >= "sizeof"_w && name <= "_Alignof"_w) ||
          (name >= "__typeof__"_w && name <= "__attribute__"_w)) {
        caller.at = brackets_[list].close;  // What is in the brackets never runs.
        continue;
      }
      const Word before = word(at - 1);
      const bool is_call = tokens_[at - 1].kind != Token::Kind::name || before == "return"_w ||
                           before == "else"_w || before == "do"_w;
      if (is_call && calls_itself(caller, list)) return &caller;
      const auto callee = by_call_.find({name, arity(list)});
      if (!is_call || callee == by_call_.end()) continue;
      auto& [definitions, is_certain] = callee->second;
      if (is_certain) return definitions.front();
      roots_.insert(roots_.end(), definitions.begin(), definitions.end());
      definitions.clear();
    }
    return nullptr;
  }

  const Words& words_;
  const Tokens& tokens_;
  std::vector<Brackets> brackets_;  ///< By the position of the opening one.
  std::deque<Definition> definitions_;
  std::map<std::pair<Word, std::size_t>, Callees> by_call_;  ///< By name and arity.
  std::deque<Definition*> roots_;  ///< The kernels, and overloads that they may reach.
  std::unordered_set<Word> kernels_;
};

}  // namespace

void check_nesting(const Text& text) {
  // Within each open bracket, how many operators of each precedence the current operand is under.
  // `?` and the assignments count as the lowest.
  using Chain = std::array<unsigned, 11>;
  std::vector<Chain> open(1);
  int prefixes = 0;
  for (const Token& token : text.tokens) {
    const Word word = token.word;
    const bool is_operator = word == "?"_w || (word >= "++"_w && word <= "|="_w);
    prefixes = is_operator ? prefixes + 1 : 0;
    if (prefixes > Nesting::limit) throw OverLimit("it nests more than 1024 levels");
    if (is_operator && (word < "++"_w || word > "!"_w)) {
      Chain& chain = open.back();
      const auto level = chain.begin() + precedence(word);
      ++*level;
      std::fill(level + 1, chain.end(), 0);
      if (std::accumulate(chain.begin(), chain.end(), 0U) > max_chained_operators)
        throw OverLimit("an expression has a chain of more than 20,000 operators");
    } else if (opens_brackets(word)) {
      if (open.size() > max_brackets) throw OverLimit("its brackets nest more than 256 deep");
      open.emplace_back();
    } else if (closes_brackets(word) && open.size() > 1) {
      open.pop_back();
      if (word == "}"_w) open.back() = {};
    } else if (word == ";"_w || word == ","_w) {
      open.back() = {};
    }
  }
}

void check_recursion(const Text& text) {
  const std::vector<std::string_view> cycle = CallGraph(text).find_cycle();
  if (cycle.empty()) return;
  throw Refused(fmt::format("the source has recursion, which OpenCL forbids: {}. Use a loop.",
                            fmt::join(cycle, " -> ")));
}

}  // namespace tandem::analysis
