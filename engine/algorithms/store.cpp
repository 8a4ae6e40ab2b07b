// The algorithms that write each element on its own.
#include <fmt/format.h>

#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "store.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

/// Stores a function of the position `i` and of `given`.
Report store_formula(Engine& engine, const RunOptions& options, const Memory& output,
                     std::string_view formula, const Value& given) {
  const Scalar type = require_scalar(output.type, "the output");
  Function function(formula);
  function.captures.push_back({"given", given});
  return store(engine, options, Query::indices(count_of(output)).map(function, type), output);
}

}  // namespace

Report store(Engine& engine, const RunOptions& options, const Query& query, const Memory& output) {
  const Pass pass(engine, fitted_to(query, output, "transform"), nullptr, {cl_source::store});
  return pass.run(options, "store_blocks", {as_argument(output, Direction::out).per_item()},
                  [](const Pass::Blocks& blocks) {
                    blocks.enqueue("store_blocks", {blocks.piece.array(0)},
                                   blocks.tuning.store_items);
                  });
}

Report fill(Engine& engine, const RunOptions& options, const Memory& output, const Value& value) {
  const Scalar type = require_scalar(output.type, "the output");
  const bool same = value.type.scalar == type;
  if (!same && type == Scalar::f16) return store_formula(engine, options, output, "given", value);
  // As bits, which every device can store, and none will flush.
  Value bits = same ? value : convert(value, type, "the value");
  Memory words = output;
  words.type.scalar = bits.type.scalar = unsigned_type(size_of(type));
  return store_formula(engine, options, words, "given", bits);
}

Report iota(Engine& engine, const RunOptions& options, const Memory& output, const Value& first) {
  const Scalar type = require_scalar(output.type, "the output");
  return store_formula(engine, options, output, "given + i",
                       convert(first, type, "the first value"));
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
  // A float might round up to a half of 1.
  if (!normal && type == Scalar::f16) formula = "(random_bits(given, i) >> 53) * 0x1p-11f";
  return store_formula(engine, options, output, formula, value_of(seed));
}

}  // namespace tandem::untyped
