#include "algorithms/program_cache.hpp"

#include <algorithm>
#include <utility>

#include "queue/engine_state.hpp"

namespace tandem::algorithms {
namespace {

constexpr std::size_t max_cached_programs = 64;

}  // namespace

ProgramCache::ProgramCache(const runtime::Machine& machine) {
  std::vector<Tuning> tunings;
  tunings.reserve(machine.devices.size());
  for (const runtime::DeviceState& state : machine.devices)
    tunings.push_back(tuning_for(state.device()));
  tunings_ = std::make_shared<const std::vector<Tuning>>(std::move(tunings));
}

ProgramCache& ProgramCache::of(Engine& engine) {
  return detail::state_of(engine).state_of_algorithms<ProgramCache>();
}

std::shared_ptr<const ProgramCache::Entry> ProgramCache::find(std::string_view key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(recent_, key, &Entry::key);
  if (found == recent_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found);
  return *found;
}

std::shared_ptr<const ProgramCache::Entry> ProgramCache::build(
    Engine& engine, std::string key, const Source& source,
    const std::function<std::string(const Tuning&)>& options) {
  const Program program = engine.build(source.text, [&](const Device& device) {
    return options((*tunings_)[&device - engine.devices().data()]);
  });
  auto entry = std::make_shared<const Entry>(Entry{std::move(key), program, source.slots});
  if (runtime::may_include(source.text)) return entry;

  std::shared_ptr<const Entry> oldest;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  recent_.push_front(entry);
  if (recent_.size() > max_cached_programs) {
    oldest = std::move(recent_.back());
    recent_.pop_back();
  }
  return entry;
}

}  // namespace tandem::algorithms
