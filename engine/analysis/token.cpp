#include "analysis/token.hpp"

namespace tandem::analysis {

Words::Words() : texts_(1), slots_(2048) {
  for (const std::string_view text : std::span(fixed_words).subspan(1)) intern(text);
}

std::size_t Words::slot_of(std::string_view text) const {
  std::uint32_t hash = 2166136261U;  // FNV-1a: most words are a few bytes long.
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash & mask;
  while (slots_[slot] != 0 && texts_[slots_[slot]] != text) slot = (slot + 1) & mask;
  return slot;
}

Word Words::intern(std::string_view text) {
  const std::size_t slot = slot_of(text);
  if (slots_[slot] != 0) return slots_[slot];
  const auto word = static_cast<Word>(texts_.size());
  texts_.push_back(text);
  slots_[slot] = word;
  if (2 * texts_.size() > slots_.size()) {
    slots_.assign(4 * slots_.size(), 0);
    for (Word each = 1; each <= word; ++each) slots_[slot_of(texts_[each])] = each;
  }
  return word;
}

Word Words::intern_copy(std::string text) {
  const Word known = find(text);
  return known != 0 ? known : intern(keep(std::move(text)));
}

std::string_view Words::keep(std::string text) {
  kept_bytes_.spend(text.size());
  return kept_.emplace_back(std::move(text));
}

std::string_view spelling(const Token& token, const Words& words) {
  if (!token.digraph) return words[token.word];
  return words[token.word >= "#"_w ? token.word - "#"_w + "%:"_w : token.word - "["_w + "<:"_w];
}

std::string spell(std::span<const Token> tokens, const Words& words) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.spaced && !text.empty()) text += ' ';
    text += spelling(token, words);
    if (text.size() > (1U << 20))
      throw OverLimit("a directive or quoted argument is longer than 1 MiB");
  }
  return text;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

}  // namespace tandem::analysis
