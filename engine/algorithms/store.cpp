// The algorithms that write each element on its own.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "store.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

/// The query must have the output's length and type.
Report store_fitted(Engine& engine, const RunOptions& options, const Query& query,
                    const Memory& output) {
  const Pass pass(engine, options, query, nullptr, {cl_source::store});
  return pass.run(options, "store_blocks", {as_argument(output, Direction::out).per_item()},
                  [](const Pass::Blocks& blocks) {
                    blocks.enqueue("store_blocks", {blocks.piece.array(0)},
                                   blocks.tuning.store_items);
                  });
}

/// Stores a function of the position `i` and of `given`. The query is put together in place, since
/// the copies that `Query::map` makes are a tenth of a small call's work.
Report store_formula(Engine& engine, const RunOptions& options, const Memory& output,
                     std::string_view formula, const Value& given) {
  require_scalar(output.type, "the output");
  std::vector<Query::Step> steps;
  steps.reserve(2);
  steps.push_back({.kind = Query::Step::Kind::position, .type = host_type<std::uint64_t>});
  steps.push_back({.kind = Query::Step::Kind::map, .type = output.type, .inputs = {0}});
  steps.back().function.emplace(formula).captures.push_back({"given", given});
  return store_fitted(engine, options, Query(std::move(steps), {1}, count_of(output)), output);
}

}  // namespace

Report store(Engine& engine, const RunOptions& options, const Query& query, const Memory& output) {
  return store_fitted(engine, options, fitted_to(query, output, "transform"), output);
}

Report fill(Engine& engine, const RunOptions& options, const Memory& output, const Value& value) {
  const Scalar type = require_scalar(output.type, "the output");
  const bool same = value.type.scalar == type && !output.type.boolean;
  Value bits = same ? value : convert(value, output.type, "the value");
  if (bits.type.scalar != type) return store_formula(engine, options, output, "given", bits);
  // As bits, which every device can store, and none will flush.
  Memory words = output;
  words.type.scalar = bits.type.scalar = unsigned_type(size_of(type));
  return store_formula(engine, options, words, "given", bits);
}

Report iota(Engine& engine, const RunOptions& options, const Memory& output, const Value& first) {
  const Scalar type = require_scalar(output.type, "the output");
  const Value start = convert(first, output.type, "the first value");
  const std::uint64_t steps = std::max<std::uint64_t>(count_of(output), 1) - 1;
  if (type == Scalar::f16) {  // The wider floating-point types cannot overflow here.
    const float last = read_as<float>(start.bytes.data()) + static_cast<float>(steps);
    std::ignore = convert(value_of(last), output.type, "the last value");
  } else if (!is_floating(type)) {
    const WideInteger last = WideInteger::read(start.bytes.data(), type) + steps;
    if (!last.fits(output.type)) {
      throw ArgumentError(
          fmt::format("iota: the last value is {}, which does not fit in {}. Use a wider output.",
                      last.text(), a_type(output.type)));
    }
  }
  return store_formula(engine, options, output, "given + i", start);
}

Report random(Engine& engine, const RunOptions& options, const Memory& output,
              Distribution distribution, std::uint64_t seed) {
  const Scalar type = require_scalar(output.type, "the output");
  const bool normal = distribution == Distribution::normal;
  if (normal && !is_floating(type)) {
    throw ArgumentError(fmt::format(
        "random_normal cannot fill {} elements. Use a floating-point type.", to_string(type)));
  }
  std::string formula = fmt::format("random_{}{}(given, i)", normal ? "normal_" : "",
                                    is_floating(type) ? to_string(working_type(type)) : "bits");
  if (output.type.boolean) formula += " & 1";
  // A float might round up to a half of 1.
  if (!normal && type == Scalar::f16) formula = "(random_bits(given, i) >> 53) * 0x1p-11f";
  return store_formula(engine, options, output, formula, value_of(seed));
}

}  // namespace tandem::untyped
