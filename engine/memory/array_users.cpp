#include "memory/array_users.hpp"

#include <algorithm>

namespace tandem::memory {

std::uint64_t ArrayUsers::new_version() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

void ArrayUsers::begin_view(HostAccess access) {
  {
    const std::lock_guard lock(mutex_);
    views_.push_back(access);
    view_count_ = views_.size();
  }
  try {
    wait_for_sources(access, nullptr);
  } catch (...) {
    end_view(access);
    throw;
  }
}

void ArrayUsers::end_view(HostAccess access) {
  if (access.writes) note_write();
  const std::lock_guard lock(mutex_);
  views_.erase(std::ranges::find_if(views_, [&](const HostAccess& view) {
    return view.addresses == access.addresses && view.writes == access.writes;
  }));
  view_count_ = views_.size();
}

bool ArrayUsers::has_view_of(Bytes addresses, bool writes) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(views_, [&](const HostAccess& view) {
    return (writes || view.writes) && view.addresses.overlaps(addresses);
  });
}

void ArrayUsers::add_source(const std::shared_ptr<CommandSource>& source, HostAccess access) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(sources_, [&](const std::weak_ptr<CommandSource>& known) {
      return known.expired() || (!known.owner_before(source) && !source.owner_before(known));
    });
    sources_.push_back(source);
    only_source_ = sources_.size() == 1 ? source.get() : nullptr;
  }
  wait_for_sources(access, source.get());
}

void ArrayUsers::wait_for_sources(HostAccess access, const CommandSource* except) {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<CommandSource>> sources = sources_;
  lock.unlock();
  for (const auto& known : sources) {
    const std::shared_ptr<CommandSource> source = known.lock();
    if (source && source.get() != except) source->wait_for(access);
  }
}

}  // namespace tandem::memory
