#include "schedule/profile.hpp"

#include <cassert>
#include <cstdlib>
#include <utility>

namespace tandem::schedule {

Profile::Profile(std::vector<Hardware> devices)
    : devices_(std::move(devices)), shortest_piece_(devices_.size()) {
  assert(devices_.size() <= max_devices);
}

double Profile::latency(std::size_t device) const {
  // Only a very short piece is mostly latency. Until one comes, a typical empty launch stands in.
  const double shortest = shortest_piece_[device];
  if (shortest > 0 && shortest < 200e-6) return 0.75 * shortest;
  return devices_[device].cpu ? 60e-6 : 20e-6;
}

const Record* Profile::nearest(Key key) const {
  const auto distance = [&](const Record& record) {
    return std::pair(std::abs(record.key.size_class - key.size_class), uses_ - record.used);
  };
  const Record* best = nullptr;
  for (const Record& record : records_) {
    if (record.key == key) return &record;
    if (best == nullptr || distance(record) < distance(*best)) best = &record;
  }
  return best;
}

Record& Profile::open(Key key, double items) {
  const Record* parent = nearest(key);
  const auto index = static_cast<std::size_t>(parent == nullptr ? 0 : parent - records_.data());
  if (parent != nullptr && parent->key == key) {
    records_[index].used = ++uses_;
    return records_[index];
  }

  Record& record = vacant_record(key.size_class);
  record = records_[index];
  record.costs.resize(devices_.size());
  if (record.key.size_class == key.size_class) {
    for (Cost& cost : record.costs) cost.inherited = true;
  } else {
    record.doubt(1);
    record.items = items;
    record.clock = record.regret = 0;
    record.clearing_budget = Record::first_clearing_budget;
  }
  record.key = key;
  record.used = ++uses_;
  return record;
}

Record& Profile::vacant_record(int size_class) {
  Record* oldest_variant = nullptr;
  int variants = 0;
  for (Record& record : records_) {
    if (record.key.size_class != size_class) continue;
    ++variants;
    if (oldest_variant == nullptr || record.used < oldest_variant->used) oldest_variant = &record;
  }
  if (oldest_variant != nullptr && variants >= max_variants) return *oldest_variant;
  if (records_.size() < max_records) return records_.emplace_back();
  return *std::ranges::min_element(records_, {}, &Record::used);
}

void Profile::note_piece(std::size_t device, double seconds) {
  double& shortest = shortest_piece_[device];
  if (shortest == 0 || seconds < shortest) shortest = seconds;
}

void Profile::note_new_variant(bool changed_cost) {
  harmless_variants_ = changed_cost ? 0 : std::min(harmless_variants_ + 1, 100U);
}

}  // namespace tandem::schedule
