#include "algorithms/conversions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "algorithms/source.hpp"

namespace tandem::algorithms {
namespace {

using untyped::Conversion;
using untyped::Query;
using Steps = std::vector<Query::Step>;

/// Whether every value of the type `from` is one of the type `to`.
bool holds(HostType to, HostType from) {
  if (is_floating(from.scalar)) return to.scalar >= from.scalar;
  const auto [least, greatest] = range_of(from);
  if (!is_floating(to.scalar)) return least.fits(to) && greatest.fits(to);
  return greatest.low >> precision_of(to.scalar) == 0;
}

/// The integer that equals `real`, if there is one of 64 bits.
std::optional<WideInteger> as_integer(double real) {
  if (real != std::trunc(real) || real < -0x1p63 || real >= 0x1p64) return std::nullopt;
  if (real < 0) return static_cast<std::int64_t>(real);
  return static_cast<std::uint64_t>(real);
}

/// The nearest value of a floating-point type.
double rounded_to(Scalar type, double real) {
  if (type == Scalar::f64 || !std::isfinite(real)) return real;
  const bool half = type == Scalar::f16;
  const int exponent = std::max(std::ilogb(real), half ? -14 : -126) - (precision_of(type) - 1);
  const double nearest = std::ldexp(std::nearbyint(std::ldexp(real, -exponent)), exponent);
  return std::abs(nearest) < (half ? 0x1p16 : 0x1p128)
             ? nearest
             : std::copysign(std::numeric_limits<double>::infinity(), real);
}

/// False where that is certain without looking at the elements. Floating-point arithmetic rounds,
/// and overflows, in any type; so such a step is suspect only if it has a wider input.
bool may_change_values(const Steps& steps, const Query::Step& step) {
  const bool real = is_floating(step.type.scalar);
  const auto is_wider = [&](HostType type) {
    return (!real || is_floating(type.scalar) || is_conversion(step)) && !holds(step.type, type);
  };
  if (std::ranges::any_of(step.inputs, [&](std::size_t s) { return is_wider(steps[s].type); }))
    return true;
  if (real || is_conversion(step)) return false;
  // C computes with at least an `int`.
  return step.type.size < 4 ||
         !is_plain_arithmetic(*step.function, step.inputs.size(), step.type.size == 8) ||
         std::ranges::any_of(step.function->tables,
                             [&](const Function::Table& table) {
                               require_scalar(table.elements.type, "a table");
                               return is_wider(table.elements.type);
                             }) ||
         std::ranges::any_of(step.function->captures, [&](const Function::Capture& capture) {
           require_number(capture.value, "a captured value");
           return is_wider(capture.value.type);
         });
}

/// The conversion that alone reads step `s`, if there is one.
const Query::Step* conversion_after(const Steps& steps, const Query& query, std::size_t s) {
  const auto reads = [s](const Query::Step& step) {
    return std::ranges::count(step.inputs, s) != 0;
  };
  if (std::ranges::count_if(steps, reads) != 1 || std::ranges::count(query.values(), s) != 0)
    return nullptr;
  const Query::Step& reader = *std::ranges::find_if(steps, reads);
  return is_conversion(reader) ? &reader : nullptr;
}

/// The position of the first element whose value step `s` would change.
std::optional<std::uint64_t> first_misfit(Engine& engine, const RunOptions& options, Steps steps,
                                          std::size_t s, std::uint64_t size) {
  steps.resize(s + 1);
  for (Query::Step& step : steps) step.conversion = Conversion::cast;
  steps[s].kind = Query::Step::Kind::misfit;
  // All have one value, so the least is the first.
  const Query misfits = Query(std::move(steps), {0}, size).map("0", Scalar::i32);
  const auto found = untyped::min_max(engine, stage_of(options, 0, 0), misfits).value;
  return found ? std::optional(found->min_position) : std::nullopt;
}

[[noreturn]] void refuse_misfit(const Query::Step& step, std::uint64_t position) {
  if (is_conversion(step)) {
    throw ArgumentError(
        fmt::format("Element {} does not fit in {}. Use a type that holds it, or cast it by a map "
                    "with a stated type.",
                    position, a_type(step.type)));
  }
  throw ArgumentError(fmt::format(
      "For element {}, the result of \"{}\" does not fit in {}. State the function's type, as in "
      "map<double>(f) or map(f, \"f8\"); its result is then cast to that.",
      position, step.function->text, a_type(step.type)));
}

}  // namespace

std::optional<Query> check_conversions(Engine& engine, const RunOptions& options,
                                       const Query& query) {
  std::optional<Query> changed;
  for (std::size_t s = 0; s < query.steps().size();) {
    const Steps& steps = changed ? changed->steps() : query.steps();
    const Query::Step& step = steps[s];
    if (step.conversion == Conversion::cast) {
      ++s;
      continue;
    }
    const Query::Step* const next =
        is_conversion(step) ? nullptr : conversion_after(steps, query, s);
    const bool needless_rounding =
        next && is_floating(step.type.scalar) && next->type.scalar > step.type.scalar;
    if (!needless_rounding) {
      const auto misfit = may_change_values(steps, step)
                              ? first_misfit(engine, options, steps, s, query.size())
                              : std::nullopt;
      if (!misfit) {
        ++s;
        continue;
      }
      if (!next || (next->conversion == Conversion::checked && holds(step.type, next->type)))
        refuse_misfit(step, *misfit);
    }
    Steps retyped = steps;
    retyped[s].type = next->type;
    retyped[s].conversion = next->conversion;
    changed = Query(std::move(retyped), query.values(), query.size());
  }
  return changed;
}

}  // namespace tandem::algorithms

namespace tandem::untyped {

using namespace algorithms;

Value convert(const Value& value, HostType type, std::string_view what) {
  require_number(value, what);
  require_scalar(type, "the output");
  const bool was_real = is_floating(value.type.scalar);
  const double real = visit_type(value.type.scalar, [&]<class T>(T) {
    return static_cast<double>(read_as<T>(value.bytes.data()));
  });
  const auto integer =
      was_real ? as_integer(real) : WideInteger::read(value.bytes.data(), value.type.scalar);

  if (is_floating(type.scalar)) {
    const double nearest = rounded_to(type.scalar, real);
    if (was_real ? std::isinf(nearest) == std::isinf(real) && (nearest == 0) == (real == 0)
                 : as_integer(nearest) == integer) {
      return type.scalar == Scalar::f64 ? value_of(nearest) : value_of(static_cast<float>(nearest));
    }
  } else if (integer && integer->fits(type)) {
    return integer->as(type.scalar);
  }
  throw ArgumentError(
      fmt::format("{} does not fit in {}, which cannot hold {} unchanged. Use a type that can, or "
                  "convert the number yourself.",
                  was_real ? fmt::format("{}", real) : integer->text(), a_type(type), what));
}

}  // namespace tandem::untyped
