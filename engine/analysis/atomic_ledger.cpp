// Each device counts its slots from zero, and the lists are then joined. That is what one device
// gives if it runs the shares in turn, provided that slots decide nothing but where entries go.
#include "analysis/atomic_ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace tandem::analysis::proof {
namespace {

/// Gaps in a list are found by a marker of this size.
constexpr std::int64_t word_bytes = 4;

bool is_whole_words(const Sum& offset) {
  return offset.constant % word_bytes == 0 && std::ranges::all_of(offset.terms, [](auto& term) {
           return term.second % word_bytes == 0;
         });
}

void keep_first(std::uint32_t& first, std::uint32_t line) {
  if (first == 0) first = std::max(line, 1U);
}

}  // namespace

std::optional<Sum> Sum::plus(const Sum& other, std::int64_t times) const {
  Sum result = *this;
  bool fits = std::abs(times) <= INT32_MAX;
  const auto add = [&](std::int64_t& to, std::int64_t part) {
    fits = fits && std::abs(to += times * part) <= INT32_MAX;
  };
  add(result.constant, other.constant);
  for (const auto& [id, factor] : other.terms) add(result.terms[id], factor);
  std::erase_if(result.terms, [](const auto& term) { return term.second == 0; });
  return fits ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<SymbolId> Sum::symbol() const {
  if (constant != 0 || terms.size() != 1 || terms.begin()->second != 1) return {};
  return terms.begin()->first;
}

Sum Ledger::add_symbol(Symbol symbol) {
  const Symbol& added = symbols_.emplace_back(std::move(symbol));
  if (!added.amount.terms.empty()) may_give_back_.emplace_back(&added, line);
  return {.terms = {{static_cast<SymbolId>(symbols_.size() - 1), 1}}};
}

const Symbol* Ledger::find(const Sum& sum, Symbol::Kind kind) const {
  for (const auto& [id, factor] : sum.terms) {
    if (symbols_[id].kind == kind) return &symbols_[id];
  }
  return nullptr;
}

const Symbol* Ledger::shared_in(const Sum& sum) const {
  const Symbol* const result = find(sum, Symbol::Kind::result);
  return result ? result : find(sum, Symbol::Kind::slot);
}

std::optional<std::size_t> Ledger::shared_among(const Targets& targets) const {
  for (const std::size_t target : targets) {
    if (facts_.usage[target].synchronises) return target;
  }
  return {};
}

void Ledger::use(const Sum& value) const {
  const Symbol* const shared = shared_in(value);
  if (!shared) return;
  if (!shared->parameter) fail("uses a value that a compare-and-swap loop leaves");
  fail(fmt::format("uses a value that came from '{}'", name(*shared->parameter)));
}

void Ledger::read(const Targets& targets) {
  for (const std::size_t target : targets) keep_first(accounts_[target].plain_access, line);
}

void Ledger::store(const Targets& targets, const Sum& address, std::size_t bytes,
                   const Bounds& bounds) {
  if (!find(address, Symbol::Kind::slot) || !find(address, Symbol::Kind::buffer)) {
    use(address);
    if (const auto shared = shared_among(targets))
      fail(fmt::format("stores to '{}' with no atomic update", name(*shared)));
    return read(targets);
  }
  const std::size_t list = targets.front();
  SlotSum place = take_slot(address);
  std::erase_if(place.rest.terms, [&](const auto& term) {
    return symbols_[term.first].kind == Symbol::Kind::buffer;
  });
  const auto size = static_cast<std::int64_t>(bytes);
  const std::optional<std::int64_t> past_end = excess(place, bounds);
  if (!past_end || *past_end + size > 0)
    fail(fmt::format("may store to '{}' outside the slots that it took", name(list)));
  if (size == 0 || (size | place.scale) % word_bytes != 0 || !is_whole_words(place.rest))
    fail(fmt::format("stores parts of less than 32 bits in the list '{}'", name(list)));

  const AtomicUse entries{.kind = AtomicUse::Kind::list,
                          .counter = *place.slot->parameter,
                          .slot_bytes = static_cast<std::uint64_t>(place.scale)};
  AtomicUse& known = accounts_[list].use;
  if (known.kind != AtomicUse::Kind::none && known != entries)
    fail(fmt::format("uses '{}' as a list, beside another use of it", name(list)));
  known = entries;
}

void Ledger::update(const Targets& targets, Reduction operation, Scalar scalar, bool counts) {
  // Signedness matters only to an extreme.
  if (operation != Reduction::min && operation != Reduction::max && !is_floating(scalar))
    scalar = size_of(scalar) == 4 ? Scalar::u32 : Scalar::u64;
  for (const std::size_t target : targets) {
    AtomicUse& known = accounts_[target].use;
    if (known.kind == AtomicUse::Kind::none) {
      known = {.kind = AtomicUse::Kind::reduction, .reduction = operation, .scalar = scalar};
    } else if (known.reduction != operation || known.scalar != scalar) {
      fail(fmt::format("updates '{}' with a second operation or type", name(target)));
    }
    if (!counts) keep_first(accounts_[target].other_update, line);
  }
}

/// The launch checks that the counter ends so low that the answer was always yes.
void Ledger::compare(const Sum& low, const Sum& high, const Bounds& bounds) {
  const SlotSum tested = take_slot(low);
  const Symbol* const capacity = find(high, Symbol::Kind::scalar);
  // An amount that is not known may be zero.
  const std::optional<std::int64_t> past_end =
      !tested.slot->amount.terms.empty() && tested.rest.terms.empty() && tested.rest.constant >= 0
          ? tested.rest.constant
          : excess(tested, bounds);
  if (!past_end || high.terms.size() != (capacity ? 1U : 0U))
    fail("compares a slot with something other than a constant or a parameter");
  SlotLimit limit{.scale = tested.scale, .offset = high.constant - *past_end - tested.scale};
  if (capacity) {
    limit.factor = high.terms.begin()->second;
    limit.parameter = *capacity->parameter;
  }
  std::vector<SlotLimit>& limits = accounts_[*tested.slot->parameter].use.limits;
  if (std::ranges::find(limits, limit) == limits.end()) limits.push_back(limit);
}

Ledger::SlotSum Ledger::take_slot(Sum sum) {
  const auto term = std::ranges::find_if(
      sum.terms, [&](const auto& one) { return symbols_[one.first].kind == Symbol::Kind::slot; });
  const Symbol& slot = symbols_[term->first];
  const std::int64_t scale = term->second;
  if (scale > 0) sum.terms.erase(term);
  use(sum);
  accounts_[*slot.parameter].gives_slots = true;
  std::erase_if(may_give_back_, [&](const auto& one) { return one.first == &slot; });
  return {&slot, scale, std::move(sum)};
}

std::optional<std::int64_t> Ledger::excess(const SlotSum& sum, const Bounds& bounds) {
  std::optional<Sum> most = sum.rest.plus(sum.slot->amount, -sum.scale);
  if (most == Sum()) return 0;
  if (sum.rest.constant < 0) return {};
  for (const auto& [id, factor] : sum.rest.terms) {
    const auto bound = bounds.find(id);
    if (!most || factor < 0 || bound == bounds.end()) return {};
    // The variable gives way to its highest value.
    most = most->plus({.constant = 1, .terms = {{id, 1}}}, -factor);
    if (most) most = most->plus(bound->second, factor);
  }
  return most && most->terms.empty() ? std::optional(most->constant) : std::nullopt;
}

void Ledger::fail(std::string_view what) const {
  throw Unproved{fmt::format("line {} {}", line, what)};
}

std::vector<AtomicUse> Ledger::finish() {
  for (const auto& [slot, at] : may_give_back_)
    keep_first(accounts_[*slot->parameter].other_update, at);
  std::vector<AtomicUse> uses;
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const Account& account = accounts_[i];
    AtomicUse& use = uses.emplace_back(account.use);
    if (use.kind == AtomicUse::Kind::list && account.plain_access != 0) {
      line = account.plain_access;
      fail(fmt::format("touches the list '{}' other than to fill a slot", name(i)));
    }
    if (!account.gives_slots) continue;
    use.kind = AtomicUse::Kind::counter;
    line = account.other_update;
    if (line != 0)
      fail(fmt::format("does more to the counter '{}' than add to its first integer", name(i)));
  }
  return uses;
}

}  // namespace tandem::analysis::proof
