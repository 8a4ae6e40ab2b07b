#include "launch/tables.hpp"

#include <algorithm>
#include <cstring>

#include "memory/array_part.hpp"
#include "tandem/error.hpp"

namespace tandem::runtime {
namespace {

/// A look takes about a millisecond, which a smaller array never earns back.
constexpr std::uint64_t min_indexed_bytes = 64 * memory::KiB;
/// A range has no version, so it is compared with a copy at each launch. That is cheap enough for a
/// table that bounds loops, which is far shorter than what they read, and for any as short as this.
constexpr std::uint64_t max_compared_bytes = 4 * memory::KiB;
/// A table that keeps changing is looked at in about one launch of so many.
constexpr double launches_per_look = 16;
/// A table that a device wrote is fetched once so many launches have used it.
constexpr std::uint64_t launches_before_fetch = 2;

template <class T>
analysis::Interval extremes(const std::byte* first, std::size_t count, std::size_t stride) {
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::min();
  for (std::size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, first + i * stride, sizeof(T));
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const auto bound = [](T value) {
    return std::cmp_greater(+value, analysis::infinity) ? analysis::infinity
                                                        : static_cast<std::int64_t>(value);
  };
  return analysis::Interval::of(bound(low), bound(high));
}

/// Whether the launch itself may change the table, through another argument.
bool is_written_alongside(const Memory& table, const analysis::KernelFacts& facts,
                          std::span<const Argument> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const other = std::get_if<Memory>(&arguments[i]);
    if (other && !facts.parameters[i].read_only &&
        memory::addresses_of(*other).overlaps(memory::addresses_of(table)))
      return true;
  }
  return false;
}

}  // namespace

/// Zero if it is not to be looked at.
std::uint64_t TableHistory::version_of(std::size_t parameter, const Memory& table,
                                       const std::function<bool(const Memory&)>& is_being_written) {
  const memory::ArrayPart array(table.array.get(), memory::first_byte(table));
  const std::span<const std::byte> values(table.data, array ? 0 : table.bytes);
  std::array<std::uint64_t, 3> place{};
  if (array)
    place = {table.array->users().version(), static_cast<std::uint64_t>(array.offset()),
             table.bytes};
  const std::lock_guard lock(mutex_);
  Seen& seen = seen_[parameter];
  // An Array's version changes as soon as a command that writes it is called.
  const bool is_unchanged = array && place == seen.array && seen.is_looked_at;
  if (!is_unchanged && is_being_written(table)) return 0;
  seen.credit = std::min(seen.credit + 1 / launches_per_look, Seen().credit);
  if (place != seen.array || values.size() != seen.values.size() ||
      (!values.empty() && std::memcmp(values.data(), seen.values.data(), values.size()) != 0)) {
    seen = {place, {values.begin(), values.end()}, seen.version + 1, 0, seen.credit};
  }
  if (is_unchanged) return seen.version;
  ++seen.launches;
  if (!seen.is_looked_at && seen.credit < 1) return 0;
  if (const memory::ByteSet all(memory::Bytes{0, table.bytes}); array && !array.is_on_host(all)) {
    if (seen.launches <= launches_before_fetch || array.any_lost(all)) return 0;
    try {
      memory::Traffic traffic({});  // It is counted for no launch.
      array.fetch(all, &traffic);
    } catch (const DeviceError&) {
      return 0;  // The launch reports that itself.
    }
  }
  if (!std::exchange(seen.is_looked_at, true)) seen.credit -= 1;
  return seen.version;
}

TableVersions TableHistory::versions(const analysis::KernelFacts& facts,
                                     std::span<const Argument> arguments,
                                     const std::function<bool(const Memory&)>& is_being_written) {
  TableVersions found;
  if (arguments.size() != facts.parameters.size()) return found;
  std::vector<bool> is_tried(arguments.size());
  for (const analysis::TableUse& use : facts.tables) {
    const Memory* const table = std::get_if<Memory>(&arguments[use.table]);
    const Memory* const indexed = std::get_if<Memory>(&arguments[use.array]);
    if (!table || !indexed || is_tried[use.table] || indexed->bytes < min_indexed_bytes ||
        indexed->reach.kind != Reach::Kind::anything || table->bytes == 0 || table->remote ||
        table->bytes != table->whole_bytes() ||
        (table->array ? table->array->adopted()
                      : !use.bounds_loop && table->bytes > max_compared_bytes))
      continue;
    is_tried[use.table] = true;
    if (is_written_alongside(*table, facts, arguments)) continue;
    const std::uint64_t version = version_of(use.table, *table, is_being_written);
    if (version == 0) continue;
    found.resize(arguments.size());
    found[use.table] = version;
  }
  return found;
}

bool tables_serve(std::size_t array, const analysis::KernelFacts& facts,
                  const TableVersions& versions) {
  return !versions.empty() && std::ranges::any_of(facts.tables, [&](const analysis::TableUse& use) {
    return use.array == array && versions[use.table] != 0;
  });
}

analysis::Interval HostTables::bounds(std::size_t parameter, Scalar type, analysis::Interval starts,
                                      std::int64_t stride) const {
  const auto& table = std::get<Memory>(arguments_[parameter]);
  starts.high = std::min(starts.high, static_cast<std::int64_t>(table.bytes) -
                                          static_cast<std::int64_t>(size_of(type)));
  if (starts.is_empty()) return analysis::empty_interval;
  constexpr std::array by_type{extremes<std::int8_t>,  extremes<std::uint8_t>,
                               extremes<std::int16_t>, extremes<std::uint16_t>,
                               extremes<std::int32_t>, extremes<std::uint32_t>,
                               extremes<std::int64_t>, extremes<std::uint64_t>};
  return by_type[static_cast<std::size_t>(type) - static_cast<std::size_t>(Scalar::i8)](
      memory::first_byte(table) + starts.low,
      static_cast<std::size_t>((starts.high - starts.low) / stride + 1),
      static_cast<std::size_t>(stride));
}

}  // namespace tandem::runtime
