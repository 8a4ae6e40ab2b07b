#include "analysis/editor.hpp"

#include <algorithm>
#include <utility>

#include "analysis/facts.hpp"

namespace tandem::analysis {

SourceEditor::SourceEditor(Text text, std::string_view kernel)
    : text_(std::move(text)),
      unit_(parse(text_)),
      kernel_(*std::ranges::find(unit_.functions, text_.words.find(kernel), &Function::name)) {}

std::string SourceEditor::spelt(std::size_t at) const {
  const auto edit = edits_.find(at);
  return edit != edits_.end() ? edit->second.text : std::string(text_.words[text_.tokens[at].word]);
}

void SourceEditor::replace(TokenRange tokens, std::string with) {
  edits_.erase(edits_.lower_bound(tokens.begin), edits_.lower_bound(tokens.end));
  edits_[tokens.begin] = {tokens.begin, tokens.end - tokens.begin, std::move(with)};
}

std::size_t SourceEditor::start_of(const Declaration& declaration) const {
  std::size_t at = declaration.list.begin;
  while (at > 0 && text_.tokens[at - 1].word != ";"_w && text_.tokens[at - 1].word != "}"_w) --at;
  return at;
}

void SourceEditor::remove_unused_functions() {
  const std::vector<const Function*> used = reachable_from(kernel_);
  for (const Function& function : unit_.functions) {
    if (std::ranges::find(used, &function) != used.end()) continue;
    for (const Declaration& each : function.declarations) {
      if (each.body.end == 0) continue;
      replace({start_of(each), each.body.end}, "");
      std::erase_if(text_.directives, [&](const Text::Directive& directive) {
        return directive.position > each.body.begin && directive.position < each.body.end;
      });
    }
  }
}

void SourceEditor::print_to(std::string& source) const {
  std::vector<Edit> edits;
  edits.reserve(edits_.size());
  for (const auto& [position, edit] : edits_) edits.push_back(edit);
  print(text_, std::move(edits), source);
}

}  // namespace tandem::analysis
