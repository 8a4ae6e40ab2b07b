#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "algorithms/scalars.hpp"
#include "tandem/error.hpp"
#include "tandem/untyped.hpp"

namespace tandem::untyped {
namespace {

/// The host keeps a few bytes for each block of elements.
constexpr std::uint64_t max_indices = std::uint64_t{1} << 40;

void require_no_filter_before(const Query& query, std::string_view step) {
  if (!query.filtered()) return;
  throw ArgumentError(fmt::format(
      "'{}' goes by positions, which are unknown after a filter. Put it before the filter, or "
      "collect the filtered elements first.",
      step));
}

}  // namespace

Query::Query(std::vector<Step> steps, std::vector<std::size_t> values, std::uint64_t size)
    : steps_(std::move(steps)), values_(std::move(values)), size_(size) {}

Query Query::from(const Memory& values) {
  algorithms::require_scalar(values.type, "an input");
  return {{{.type = values.type, .memory = values}}, {0}, algorithms::count_of(values)};
}

Query Query::indices(std::uint64_t count) {
  if (count > max_indices) {
    throw ArgumentError(
        fmt::format("{} indices pass the limit of 2^40. Check for a negative number in an unsigned "
                    "type, or work in parts.",
                    count));
  }
  return {{{.kind = Step::Kind::position, .type = host_type<std::uint64_t>}}, {0}, count};
}

Query Query::zip(const Query& other) const {
  require_no_filter_before(*this, "zip");
  require_no_filter_before(other, "zip");
  if (size_ != other.size_) {
    throw ArgumentError(
        fmt::format("Inputs of {} and {} elements cannot be zipped. Give them one length, or "
                    "shorten the longer with take().",
                    size_, other.size_));
  }
  Query result = *this;
  for (const Step& step : other.steps_) {
    for (std::size_t& input : result.steps_.emplace_back(step).inputs) input += steps_.size();
  }
  for (const std::size_t value : other.values_) result.values_.push_back(value + steps_.size());
  return result;
}

Query Query::map(const Function& function, HostType result, Conversion conversion) const {
  algorithms::require_scalar(result, "a result");
  Query mapped = *this;
  mapped.steps_.push_back({.kind = Step::Kind::map,
                           .type = result,
                           .conversion = conversion,
                           .function = function,
                           .inputs = values_});
  mapped.values_ = {steps_.size()};
  return mapped;
}

Query Query::filter(const Function& predicate) const {
  Query result = *this;
  result.steps_.push_back({.kind = Step::Kind::filter, .function = predicate, .inputs = values_});
  return result;
}

Query Query::skip(std::uint64_t count) const {
  require_no_filter_before(*this, "skip");
  count = std::min(count, size_);
  Query result = *this;
  for (Step& step : result.steps_) step.first += count;
  result.size_ -= count;
  return result;
}

Query Query::take(std::uint64_t count) const {
  require_no_filter_before(*this, "take");
  Query result = *this;
  result.size_ = std::min(count, size_);
  return result;
}

Query Query::adjacent() const {
  require_no_filter_before(*this, "adjacent");
  const Query successors = skip(1);
  return take(successors.size_).zip(successors);
}

Query Query::as(HostType type, Conversion conversion) const {
  const Step& last = single().steps_[values_.front()];
  const bool same = type.scalar == last.type.scalar && type.size == last.type.size &&
                    type.boolean == last.type.boolean;
  // A cast that follows a checked map states that map's type.
  const bool states = conversion == Conversion::cast && last.conversion == Conversion::checked;
  return same && !states ? *this : map("x", type, conversion);
}

const Query& Query::single() const {
  if (values_.size() != 1) {
    throw ArgumentError(fmt::format(
        "Each element has {} values, where one is needed. Map them to one first.", values_.size()));
  }
  return *this;
}

bool Query::filtered() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.kind == Step::Kind::filter; });
}

}  // namespace tandem::untyped
