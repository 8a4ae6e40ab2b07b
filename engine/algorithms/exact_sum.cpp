#include "algorithms/exact_sum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "algorithms/source.hpp"

namespace tandem::algorithms {
namespace {

using untyped::Query;
using untyped::Result;

/// A block's sum, and for terms of under 32 bits, bounds on the sum of any of them.
struct BlockSum {
  WideInteger total;
  WideInteger least;
  WideInteger greatest;
};

Result<std::vector<BlockSum>> sum_blocks(const Pass& pass, const RunOptions& options, Scalar type) {
  std::vector<std::array<std::int64_t, 3>> blocks(pass.blocks());
  Report report = pass.run(options, "sum_blocks", {out(blocks).per_group()});
  const auto scaled = [halved = size_of(type) == 8](std::int64_t high) {
    WideInteger result(high);
    if (halved) {
      result.high = high >> 32;
      result.low <<= 32;
    }
    return result;
  };
  std::vector<BlockSum> sums;
  sums.reserve(blocks.size());
  for (const auto& [high, low, negative] : blocks) {
    sums.push_back({scaled(high) + low, WideInteger(negative), WideInteger(high - negative)});
  }
  return {std::move(sums), std::move(report)};
}

/// Follows a block's running totals on the host, for when its bounds leave a doubt.
void check_totals(Engine& engine, const RunOptions& options, const Query& block,
                  std::uint64_t first, WideInteger total, untyped::Scan kind) {
  const HostType type = block.element();
  std::vector<std::byte> terms(block.size() * type.size);
  untyped::collect(engine, stage_of(options, 0, 0), block,
                   [&](std::uint64_t) { return terms.data(); });
  for (std::size_t k = 0; k < block.size(); ++k) {
    const WideInteger next = total + WideInteger::read(&terms[k * type.size], type.scalar);
    const WideInteger stored = kind == untyped::Scan::inclusive ? next : total;
    if (!stored.fits(type)) {
      throw ArgumentError(
          fmt::format("The running total at element {} is {}, which does not fit in {}. Use a "
                      "wider output, or the operator \"x + y\" for totals that wrap.",
                      first + k, stored.text(), a_type(type)));
    }
    total = next;
  }
}

}  // namespace

bool may_wrap(const Operator& op, const Query& terms, const Value& start) {
  if (op.function || op.reduction != Reduction::sum || is_floating(terms.type())) return false;
  const Query::Step& last = terms.steps()[terms.values().front()];
  if (!is_conversion(last) || terms.size() >> 31 != 0) return true;
  const HostType narrow = terms.steps()[last.inputs.front()].type;
  if (is_floating(narrow.scalar) || narrow.size == 8) return true;

  // Narrower integers that were widened leave room for many.
  const auto [least, greatest] = range_of(narrow);
  const WideInteger first = WideInteger::read(start.bytes.data(), start.type.scalar);
  return !(first + static_cast<std::int64_t>(least.low * terms.size())).fits(last.type) ||
         !(first + greatest.low * terms.size()).fits(last.type);
}

Result<Value> exact_sum(const Pass& pass, const RunOptions& options, const Query& terms) {
  auto [blocks, report] = sum_blocks(pass, options, terms.type());
  WideInteger total;
  for (const BlockSum& block : blocks) total = total + block.total;
  if (!total.fits(terms.element())) {
    throw ArgumentError(
        fmt::format("The sum is {}, which does not fit in {}. Map the elements to a wider type, or "
                    "state the sum's, as in reduce<std::int64_t> or dtype=\"i8\". A stated type "
                    "wraps, as does the operator \"x + y\".",
                    total.text(), a_type(terms.element())));
  }
  return {total.as(terms.type()), std::move(report)};
}

Result<std::string> exact_carries(Engine& engine, const Pass& pass, const RunOptions& options,
                                  const Query& terms, const Value& start, untyped::Scan kind) {
  auto [blocks, report] = sum_blocks(pass, options, terms.type());
  std::string carries;
  WideInteger carry = WideInteger::read(start.bytes.data(), start.type.scalar);
  std::uint64_t first = 0;
  for (const BlockSum& block : blocks) {
    if (!(carry + block.least).fits(terms.element()) ||
        !(carry + block.greatest).fits(terms.element())) {
      check_totals(engine, options, terms.skip(first).take(pass.block_items()), first, carry, kind);
    }
    carries += carry.as(terms.type()).bytes;
    carry = carry + block.total;
    first += pass.block_items();
  }
  return {std::move(carries), std::move(report)};
}

}  // namespace tandem::algorithms
