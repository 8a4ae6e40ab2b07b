#include "analysis/entry.hpp"

#include <algorithm>

namespace tandem::analysis {
namespace {

/// The element at which all buffers start, if there is one.
std::optional<std::int64_t> common_start(std::span<const std::int64_t> shifts,
                                         std::span<const std::int64_t> element_bytes) {
  std::optional<std::int64_t> start;
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    if (element_bytes[i] == 0) continue;
    if (!start) start = -shifts[i] / element_bytes[i];
    if (shifts[i] % element_bytes[i] != 0 || -shifts[i] / element_bytes[i] != start) return {};
  }
  return start;
}

}  // namespace

std::uint64_t Hidden::value(const PieceIds& ids, const PieceIds::Vector& offset) const {
  switch (kind) {
    case Kind::id_base:
      return ids.first_item[index] - offset[index];
    case Kind::first_group:
      return ids.first_group[index];
    case Kind::global_size:
      return ids.global_size[index];
    case Kind::group_count:
      return ids.group_count[index];
    case Kind::global_offset:
      return ids.global_offset[index];
    case Kind::last_item:
      return offset[index] + ids.items[index] - 1;
    case Kind::max_id:
      return UINT64_MAX;
    case Kind::shift:
      break;
  }
  return static_cast<std::uint64_t>(ids.shifts[index]);
}

bool Entry::guards(unsigned dimension) const {
  return std::ranges::any_of(hidden, [&](const Hidden& each) {
    return each.kind == Hidden::Kind::last_item && each.index == dimension;
  });
}

std::optional<PieceIds::Vector> Entry::offset_for(const PieceIds& ids) const {
  // PoCL would compile again for the first offset that is not zero.
  if (!specialised) return PieceIds::Vector{};

  PieceIds::Vector offset = ids.first_item;
  if (shifts == Shifts::common) {
    const std::optional<std::int64_t> start = common_start(ids.shifts, element_bytes);
    if (!start || *start > static_cast<std::int64_t>(offset[0])) return {};
    offset[0] -= static_cast<std::uint64_t>(*start);
  } else if (shifts == Shifts::none) {
    if (std::ranges::any_of(ids.shifts, [](std::int64_t shift) { return shift != 0; })) return {};
  }
  for (unsigned d = 0; d < 3; ++d) {
    const std::uint64_t end = std::max(std::max(ids.first_item[d], offset[d]) + ids.launched[d],
                                       ids.global_offset[d] + ids.global_size[d]);
    if (end > max_specialised_id || (ids.launched[d] != ids.items[d] && !guards(d))) return {};
  }
  return offset;
}

}  // namespace tandem::analysis
