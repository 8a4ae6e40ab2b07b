#include "memory/chunk.hpp"

#include <algorithm>

#include "memory/arithmetic.hpp"

namespace tandem::memory {
namespace {

/// Carrying a gap this small costs less than starting another transfer.
constexpr std::uint64_t max_gap_bytes = 64 * KiB;
/// Carrying this much between rows costs less than a rectangle's step from row to row.
constexpr std::uint64_t max_row_gap_bytes = 128;
/// A row this long is worth a command of its own.
constexpr std::uint64_t min_separate_row_bytes = 256 * KiB;
/// Drivers keep a rectangle's pitch in 32 bits.
constexpr std::uint64_t max_pitch_bytes = 1024 * MiB;

/// Cuts one transfer.
class Cutter {
 public:
  Cutter(const Transfer& transfer, std::uint64_t max_bytes, std::vector<Chunk>& chunks)
      : transfer_(transfer),
        // In a buffer that is in use, an upload would leave rubbish in the gaps, and a download
        // race with whatever fills them.
        carries_gaps_(!transfer.resident && !transfer.direct && !transfer.image),
        max_bytes_(transfer.image ? transfer.image->whole_rows(max_bytes) : max_bytes),
        chunks_(chunks) {}

  void add(std::span<const Runs> group) {
    const Runs all{{group.front().first.begin, group.back().first.end},
                   group.front().stride,
                   group.front().count};
    const std::uint64_t pitch = transfer_.packing.pitch(all);
    std::uint64_t row_bytes = 0;
    for (const Runs& member : group) row_bytes += member.first.size();

    if (all.count == 1 || pitch == 0 || row_bytes >= min_separate_row_bytes ||
        std::max(pitch, all.stride) > max_pitch_bytes || transfer_.image) {
      for (std::uint64_t row = 0; row < all.count; ++row) {
        for (const Runs& member : group) add_range(member[row]);
      }
    } else if (carries_gaps_ && pitch - row_bytes <= max_row_gap_bytes) {
      add_with_gaps(group, pitch);
    } else {
      for (const Runs& member : group) add_rectangles(member, pitch);
    }
  }

 private:
  [[nodiscard]] Bytes on_device(Bytes range) const {
    const auto begin =
        static_cast<std::uint64_t>(transfer_.packing.position(range.begin) - transfer_.origin);
    return {begin, begin + range.size()};
  }

  /// Adds the pixels in a range, and leaves out the padding between their rows.
  void add_pixels(Bytes range, const HostPixels& host, std::uint64_t device_pixel_bytes) {
    const std::uint64_t last = host.pixels_before(range.end);
    for (std::uint64_t first = host.pixels_before(range.begin), end = 0; first < last;
         first = end) {
      end = std::min(last, first + max_bytes_ / device_pixel_bytes);
      Chunk& chunk =
          chunks_.emplace_back(Chunk{&transfer_,
                                     {{first * device_pixel_bytes, end * device_pixel_bytes}},
                                     {},
                                     host.conversion});
      for (std::uint64_t at = first; at < end;) {
        const std::uint64_t columns = std::min(host.width - at % host.width, end - at);
        const std::uint64_t rows = columns == host.width ? (end - at) / host.width : 1;
        const Bytes row{host.offset_of(at), host.offset_of(at) + columns * host.pixel_bytes};
        chunk.parts.push_back({{row, host.row_pitch, rows},
                               (at - first) * device_pixel_bytes,
                               columns * device_pixel_bytes});
        at += rows * columns;
      }
    }
  }

  void add_range(Bytes range) {
    if (const DeviceImage* image = transfer_.image; image && image->layout().host)
      return add_pixels(range, *image->layout().host, image->layout().pixel_bytes);
    const Bytes target = on_device(range);
    if (carries_gaps_ && may_extend_) {
      Bytes& last = chunks_.back().on_device.first;
      if (target.begin - last.end <= max_gap_bytes && target.end - last.begin <= max_bytes_) {
        last.end = target.end;
        chunks_.back().parts.push_back({{range}, target.begin - last.begin});
        return;
      }
    }
    for (std::uint64_t done = 0, size = 0; done < range.size(); done += size) {
      size = std::min(max_bytes_, range.size() - done);
      const Bytes part{range.begin + done, range.begin + done + size};
      chunks_.push_back({&transfer_, {on_device(part)}, {{{part}}}});
    }
    may_extend_ = true;
  }

  void add_with_gaps(std::span<const Runs> group, std::uint64_t pitch) {
    const std::uint64_t count = group.front().count;
    for (std::uint64_t row = 0, rows = 0; row < count; row += rows) {
      rows = std::min(max_bytes_ / pitch, count - row);
      const Bytes span{on_device(group.front()[row]).begin,
                       on_device(group.back()[row + rows - 1]).end};
      Chunk& chunk = chunks_.emplace_back(Chunk{&transfer_, {span}});
      for (const Runs& member : group) {
        chunk.parts.push_back(
            {{member[row], member.stride, rows}, on_device(member[row]).begin - span.begin, pitch});
      }
    }
    may_extend_ = true;
  }

  void add_rectangles(const Runs& runs, std::uint64_t pitch) {
    const std::uint64_t size = runs.first.size();
    const bool has_room =
        holds_rectangle(*transfer_.buffer, on_device(runs.first).begin, runs.count, pitch);
    const std::uint64_t last = runs.count - 1;
    for (std::uint64_t row = 0, rows = 0; row < runs.count; row += rows) {
      rows = std::min(max_bytes_ / size, (has_room || row == last ? runs.count : last) - row);
      chunks_.push_back({&transfer_,
                         {on_device(runs[row]), pitch, rows},
                         {{{runs[row], runs.stride, rows}, 0, size}}});
    }
    may_extend_ = false;
  }

  const Transfer& transfer_;
  const bool carries_gaps_;
  const std::uint64_t max_bytes_;
  std::vector<Chunk>& chunks_;
  bool may_extend_ = false;  ///< The last chunk is a range of this transfer's.
};

}  // namespace

std::uint64_t total_bytes(std::span<const Transfer> transfers, bool staged_only) {
  std::uint64_t total = 0;
  for (const Transfer& transfer : transfers) {
    if (!staged_only || !transfer.direct) total += transfer.bytes.total();
  }
  return total;
}

std::uint64_t most_staged_bytes(const ByteSet& bytes) {
  return std::min(bytes.hull().size(), bytes.total() + bytes.range_count() * max_row_gap_bytes +
                                           bytes.runs().size() * max_gap_bytes);
}

std::vector<Chunk> cut_into_chunks(std::span<const Transfer> transfers, bool direct,
                                   std::uint64_t max_bytes) {
  std::vector<Chunk> chunks;
  for (const Transfer& transfer : transfers) {
    if ((transfer.direct != nullptr) != direct) continue;
    Cutter cutter(transfer, max_bytes, chunks);
    transfer.bytes.for_each_group([&](std::span<const Runs> group) { cutter.add(group); });
  }
  return chunks;
}

}  // namespace tandem::memory
