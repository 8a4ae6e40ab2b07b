// What each value is computed from. That tells whether a read matters, whether an index comes from
// memory alone, and what becomes of the result of an atomic update.
#include <algorithm>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// Each use of a variable copies its sources, so only so many reads are kept.
constexpr std::size_t max_kept_reads = 32;

}  // namespace

bool Parser::has_source(std::size_t from, Source::Kind kind) const {
  return std::ranges::any_of(std::span(body_.sources).subspan(from),
                             [&](const Source& source) { return source.kind == kind; });
}

/// The object is read.
void Parser::recall_sources(const Value& object) {
  if (object.through != no_holder) {
    // Work-items pass each other ids and slots through local memory.
    const bool is_local = object.type.space == Space::local;
    return body_.sources.push_back({is_local ? Source::Kind::id : Source::Kind::memory});
  }
  // A helper's parameter may be anything, and so may an element of a private array.
  if (object.variable == 0 && (!current_->is_kernel || object.bytes != 0))
    body_.sources.push_back({Source::Kind::id});
  for (Source source : body_.variables[object.variable].sources) {
    if (source.kind == Source::Kind::atomic) note(source.origin, effect::result_used);
    if (source.kind == Source::Kind::read) {
      if (object.is_part) continue;
      source.when = body_.terms.both(source.when, body_.guard);
    }
    body_.sources.push_back(source);
  }
}

/// The object, which is not in a buffer, is assigned or updated.
void Parser::keep_sources(const Value& object, std::size_t from, bool replaces) {
  Variable& variable = body_.variables[object.variable];
  const bool is_from_outside_loop = variable.loops < body_.loops;
  if (object.variable == 0 || is_from_outside_loop || !variable.is_followed)
    note_results(from, effect::result_used);
  if (object.variable == 0) return;
  if (object.is_part || (replaces && is_from_outside_loop)) stop_following(object.variable);
  std::vector<Source>& kept = variable.sources;
  // If this assignment is skipped the old value stays, so only the reads are forgotten.
  if (replaces)
    std::erase_if(kept, [](const Source& one) { return one.kind == Source::Kind::read; });
  for (const Source& source : std::span(body_.sources).subspan(from)) {
    const bool has_room = variable.is_followed && kept.size() < max_kept_reads;
    if ((source.kind != Source::Kind::read || has_room) && std::ranges::count(kept, source) == 0)
      kept.push_back(source);
  }
}

void Parser::stop_following(std::uint32_t variable) {
  body_.variables[variable].is_followed = false;
  std::erase_if(body_.variables[variable].sources,
                [](const Source& one) { return one.kind == Source::Kind::read; });
}

/// What was read goes into a result or a branch, for the work-items that get this far.
void Parser::use_reads(std::size_t from) {
  for (const Source& source : std::span(body_.sources).subspan(from)) {
    if (source.kind != Source::Kind::read) continue;
    TermId& used = body_.accesses[source.origin].second.used;
    used = body_.terms.either(used, body_.terms.both(source.when, body_.guard));
  }
}

/// What was read may be thrown away here.
void Parser::drop_reads(std::size_t from) {
  for (Source& source : std::span(body_.sources).subspan(from)) {
    if (source.kind == Source::Kind::read) source = {Source::Kind::memory};
  }
}

void Parser::note_results(std::size_t from, Effects effects) {
  for (const Source& source : std::span(body_.sources).subspan(from)) {
    if (source.kind == Source::Kind::atomic) note(source.origin, effects);
  }
}

/// Gives a number that comes from memory alone a term that says so.
Parser::Value Parser::as_index(Value value, std::size_t from) {
  if (!value.type->is_pointer() && !value.constant && value.term == unknown_term &&
      has_source(from, Source::Kind::memory) && !has_source(from, Source::Kind::id)) {
    value.term = body_.terms.data();
  }
  return value;
}

/// Applies a binary operator to values whose sources start at `from`.
Parser::Value Parser::operate(Word operation, Value left, Value right, std::size_t from) {
  note_results(from, effect::result_used);
  const bool masks =
      (operation == "*"_w || operation == "&"_w) && has_source(from, Source::Kind::test);
  if (masks || operation == "&&"_w || operation == "||"_w) drop_reads(from);
  if (operation >= "<"_w && operation <= "!="_w) body_.sources.push_back({Source::Kind::test});
  if (left.type->is_pointer() == right.type->is_pointer()) return combine(operation, left, right);

  const Value place = combine(operation, as_index(left, from), as_index(right, from));
  if (has_source(from, Source::Kind::atomic)) note(place.holder, effect::index_by_slot);
  // The element's value owes nothing to how its index was found, but the index must be read.
  const auto rest =
      std::remove_if(body_.sources.begin() + static_cast<std::ptrdiff_t>(from), body_.sources.end(),
                     [](const Source& one) { return one.kind != Source::Kind::read; });
  body_.sources.erase(rest, body_.sources.end());
  return place;
}

}  // namespace tandem::analysis
