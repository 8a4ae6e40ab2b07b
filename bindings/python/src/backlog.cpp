#include "backlog.hpp"

#include <algorithm>
#include <future>
#include <memory>
#include <ranges>
#include <utility>

#include "gil.hpp"

namespace tandem::python {
namespace {

/// More commands than an engine holds at once, so that one further back has nearly always ended.
constexpr std::size_t recent_commands = 1280;
constexpr std::chrono::milliseconds release_interval{1};

/// Keeps one long command from holding up the release of all that follow it.
template <class Entry>
void move_oldest_to_back(std::deque<Entry>& entries) {
  entries.push_back(std::move(entries.front()));
  entries.pop_front();
}

}  // namespace

std::uint64_t Backlog::add(const Event& event, std::vector<Borrowed> borrowed,
                           std::vector<HostUse> array_uses) {
  const std::uint64_t number = ++count_;
  if (!borrowed.empty()) borrowers_.push_back({event, std::move(borrowed)});
  recent_.push_back({event, number, std::move(array_uses)});
  while (recent_.size() > recent_commands) {
    if (!recent_.front().event.ready()) {
      move_oldest_to_back(recent_);
      break;
    }
    recent_.pop_front();
  }
  if (!borrowers_.empty() && Clock::now() - released_ > release_interval) release_ended();
  return number;
}

void Backlog::wait_for(const Event& event, std::uint64_t number,
                       const std::function<void()>& wait) {
  waits.time(
      [&](bool expects_brief) {
        if (!expects_brief && !WithGil::is_active()) wait_until_ended(event);
        const WithoutGil released;
        wait();
      },
      count_ - number);
  release_ended();
}

bool Backlog::wait_for_array(const HostUse& use, const std::function<void()>& wait) {
  const auto conflicts = [&](const HostUse& other) { return other.conflicts_with(use); };
  const auto newest = std::find_if(recent_.rbegin(), recent_.rend(), [&](const Command& command) {
    return std::ranges::any_of(command.array_uses, conflicts);
  });
  if (newest == recent_.rend()) return false;
  const Event event = newest->event;  // Other threads may change the list during the wait.
  wait_for(event, newest->number, wait);
  return true;
}

void Backlog::release_ended() {
  if (borrowers_.empty()) return;
  // Freeing an object can run any Python code, which must find the list in order.
  std::vector<Borrower> ended;
  while (!borrowers_.empty() && borrowers_.front().event.ready()) {
    ended.push_back(std::move(borrowers_.front()));
    borrowers_.pop_front();
  }
  if (borrowers_.size() > recent_commands) move_oldest_to_back(borrowers_);
  released_ = Clock::now();
}

void Backlog::forget_ended() {
  std::erase_if(recent_, [](const Command& command) { return command.event.ready(); });
  release_ended();
}

void Backlog::wait_for_all() const {
  // Other threads may add more meanwhile. Once the newest has ended, most others have.
  for (const Command& command : std::vector(recent_.rbegin(), recent_.rend()))
    wait_until_ended(command.event);
}

void Backlog::find_conflicts(const HostUse& use, std::vector<Event>& found) const {
  const auto conflicts = [&](const Borrowed& one) { return one.use.conflicts_with(use); };
  for (const Borrower& borrower : std::views::reverse(borrowers_)) {
    if (std::ranges::any_of(borrower.borrowed, conflicts)) found.push_back(borrower.event);
  }
}

void wait_until_ended(const Event& event) {
  if (event.ready()) return;
  const auto ended = std::make_shared<std::promise<void>>();
  const std::future<void> future = ended->get_future();
  const WithoutGil released;
  event.then([ended](const Event&) { ended->set_value(); });
  // Callbacks take turns, so this one is late if another is slow, or is the one that waits here.
  constexpr int looks = 25;
  for (int look = 1; !event.ready(); ++look) {
    if (look % looks == 0) check_signals();
    future.wait_for(signal_interval / looks);
  }
}

}  // namespace tandem::python
