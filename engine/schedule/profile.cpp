#include "schedule/profile.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "schedule/tuning.hpp"

namespace tandem::schedule {

void Record::doubt(double spread, double factor) {
  for (Cost& cost : costs) cost.kernel.widen(spread, factor);
  teams.clear();
  cost_map = {};
}

Profile::Profile(std::vector<Hardware> of_devices)
    : hardware(std::make_shared<const std::vector<Hardware>>(std::move(of_devices))),
      devices(hardware->size()) {}

bool Profile::has(Key key) const { return std::ranges::count(records, key, &Record::key) > 0; }

Record Profile::recall(Key key, double items) const {
  const auto distance = [&](const Record& record) {
    return record.key == key ? -1 : std::abs(record.key.size_class - key.size_class);
  };
  if (records.empty())
    return {.key = key, .items = items, .costs = std::vector<Cost>(devices.size())};
  Record record = *std::ranges::min_element(records.rbegin(), records.rend(), {}, distance);
  if (const int doublings = distance(record); doublings > 0) {
    record.doubt(tuning.other_size_spread * std::sqrt(doublings), 1);
    record = {.items = items, .costs = std::move(record.costs)};
  }
  if (std::exchange(record.key, key) != key) record.cost_map.forget_places();
  return record;
}

void Profile::keep(Record record) {
  const auto same_size = [&](const Record& other) {
    return other.key.size_class == record.key.size_class;
  };
  auto replaced = std::ranges::find(records, record.key, &Record::key);
  if (replaced == records.end() && std::ranges::count_if(records, same_size) >= max_variants)
    replaced = std::ranges::find_if(records, same_size);
  if (replaced == records.end() && records.size() == max_records) replaced = records.begin();
  if (replaced != records.end()) records.erase(replaced);
  records.push_back(std::move(record));
}

}  // namespace tandem::schedule
