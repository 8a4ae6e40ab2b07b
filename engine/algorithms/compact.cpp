// The algorithms whose result is as long as a filter makes it.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "algorithms/host_access.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "compact.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

using BlockCounts = std::vector<std::uint32_t>;

/// Where each block's survivors begin, and then their number.
std::vector<std::uint64_t> starts_of(const BlockCounts& counts) {
  std::vector<std::uint64_t> starts(counts.size() + 1);
  std::inclusive_scan(counts.begin(), counts.end(), starts.begin() + 1, std::plus(),
                      std::uint64_t{});
  return starts;
}

Result<BlockCounts> count_blocks(const Pass& pass, const RunOptions& options) {
  BlockCounts counts(pass.blocks());
  Report report = pass.run(options, "count_blocks", {out(counts).per_group()});
  return {std::move(counts), std::move(report)};
}

/// Each block's survivors, on the host. A block may arrive twice, or after the launch has ended.
class Survivors {
 public:
  struct Block {
    std::shared_ptr<std::byte> data;
    std::uint64_t bytes = 0;
  };

  Survivors(std::shared_ptr<memory::Host> host, std::uint64_t blocks, std::size_t element_bytes)
      : host_(std::move(host)), element_bytes_(element_bytes), blocks_(blocks) {}

  /// Counts, packs and fetches on one device, so that the input travels once.
  void gather(const Pass::Blocks& blocks) {
    DevicePiece& piece = blocks.piece;
    const std::uint64_t elements = piece.piece().end[0] - piece.piece().begin[0];
    const DevicePointer packed = piece.scratch(elements * element_bytes_);
    const DevicePointer counts_there = piece.scratch(4 * blocks.count);
    const DevicePointer starts_there = piece.scratch(8 * (blocks.count + 1));
    const auto first = static_cast<std::int64_t>(blocks.first);

    BlockCounts counts(blocks.count);
    blocks.enqueue("count_blocks", {counts_there + -4 * first});
    piece.read(counts_there, std::as_writable_bytes(std::span(counts)));
    const std::vector<std::uint64_t> starts = starts_of(counts);
    const std::uint64_t bytes = starts.back() * element_bytes_;
    std::shared_ptr<std::byte> data;
    if (bytes != 0) {
      piece.write(std::as_bytes(std::span(starts)), starts_there);
      blocks.enqueue("compact_blocks",
                     {starts_there + -8 * first, packed, counts_there + -4 * first});
      data = host_->scratch(bytes);
      piece.read(packed, {data.get(), bytes});
    }

    const std::lock_guard lock(mutex_);
    for (std::size_t b = 0; b < counts.size() && !blocks_.empty(); ++b) {
      blocks_[blocks.first + b] = {{data, data.get() + starts[b] * element_bytes_},
                                   counts[b] * element_bytes_};
    }
  }

  [[nodiscard]] std::vector<Block> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(blocks_, {});
  }

 private:
  const std::shared_ptr<memory::Host> host_;
  const std::size_t element_bytes_;
  std::mutex mutex_;
  std::vector<Block> blocks_;
};

Report collect_survivors(Engine& engine, const RunOptions& options, const Pass& pass, Scalar type,
                         const std::function<void*(std::uint64_t)>& allocate) {
  const auto survivors = std::make_shared<Survivors>(detail::state_of(engine).machine().host,
                                                     pass.blocks(), size_of(type));
  Report report = pass.run(options, "collect", {},
                           [survivors](const Pass::Blocks& blocks) { survivors->gather(blocks); },
                           {.waits = true});
  const std::vector<Survivors::Block> blocks = survivors->take();
  std::uint64_t bytes = 0;
  for (const Survivors::Block& block : blocks) bytes += block.bytes;

  auto* to = static_cast<std::byte*>(allocate(bytes / size_of(type)));
  std::vector<memory::Copy> copies;
  for (const Survivors::Block& block : blocks) {
    if (block.bytes != 0) copies.push_back({to, block.data.get(), block.bytes});
    to += block.bytes;
  }
  host_of(engine).team().copy(copies);
  return report;
}

void require_room(const Memory& output, std::uint64_t needed) {
  if (needed <= count_of(output)) return;
  throw ArgumentError(
      fmt::format("{} elements are to be copied, but the output has room for {}. Make it longer, "
                  "or use collect.",
                  needed, count_of(output)));
}

}  // namespace

Result<std::uint64_t> count(Engine& engine, const RunOptions& options, const Query& query) {
  auto [counts, report] =
      count_blocks(Pass(engine, options, query, nullptr, {cl_source::compact}), options);
  return {std::reduce(counts.begin(), counts.end(), std::uint64_t{}), std::move(report)};
}

Report collect(Engine& engine, const RunOptions& options, const Query& query,
               const std::function<void*(std::uint64_t)>& allocate) {
  const Query& values = query.single();
  if (!query.filtered()) {
    Memory output = as_elements(allocate(query.size()), query.size(), query.type(), Direction::out);
    output.type = query.element();
    return store(engine, options, values, output);
  }
  const Pass pass(engine, options, values, nullptr, {cl_source::compact});
  return collect_survivors(engine, options, pass, query.type(), allocate);
}

Result<std::uint64_t> copy(Engine& engine, const RunOptions& options, const Query& query,
                           const Memory& output) {
  const Scalar type = require_scalar(output.type, "the output");
  const bool in_place = std::any_of(query.steps().begin(), query.steps().end(),
                                    [&](const auto& step) { return overlap(step.memory, output); });
  if (!query.filtered() && query.size() == count_of(output) && !overwrites(output, query)) {
    return {query.size(), store(engine, options, query, output)};
  }
  const Pass pass(engine, options, query.as(output.type, Conversion::checked), nullptr,
                  {cl_source::compact});

  // Counting first lets every device write straight to its part of the output.
  Report so_far;
  if (!in_place) {
    auto [counts, counting] = count_blocks(pass, stage_of(options, 0, 0.4));
    const auto starts = std::make_shared<const std::vector<std::uint64_t>>(starts_of(counts));
    require_room(output, starts->back());
    const auto slots = [starts, block = pass.block_items()](const Piece& piece) {
      return std::vector<Elements>{
          {(*starts)[piece.begin[0] / block], (*starts)[piece.end[0] / block]}};
    };
    BlockCounts recounts(counts.size());
    so_far = after(counting, pass.run(stage_of(options, 0.4, 1), "compact_blocks",
                                      {in(*starts).per_group().halo(1),
                                       as_argument(output, Direction::out).touches(slots),
                                       out(recounts).per_group()}));
    // They differ only if two devices rounded a predicate differently.
    if (recounts == counts) return {starts->back(), std::move(so_far)};
  }

  std::uint64_t copied = 0;
  std::shared_ptr<std::byte> loan;
  Report report = collect_survivors(engine, stage_of(options, in_place ? 0 : 1, 1), pass, type,
                                    [&](std::uint64_t needed) {
                                      require_room(output, copied = needed);
                                      loan = edit_on_host(output, needed * size_of(type));
                                      return loan.get();
                                    });
  return {copied, after(so_far, std::move(report))};
}

}  // namespace tandem::untyped
