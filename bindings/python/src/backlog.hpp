#pragma once
#include <pybind11/pybind11.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "tandem/event.hpp"
#include "wait_history.hpp"

namespace tandem::python {

/// The host's addresses `[begin, end)`, and whether they are written or only read.
struct HostUse {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  bool written = false;

  [[nodiscard]] static HostUse of(const void* first, std::size_t bytes, bool is_written) {
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    return {address, address + bytes, is_written};
  }
  [[nodiscard]] bool conflicts_with(const HostUse& other) const {
    return (written || other.written) && begin < other.end && other.begin < end;
  }
};

/// An array or a function that a command needs until it has ended.
struct Borrowed {
  pybind11::object object;
  HostUse use;
};

/// What Python keeps for one engine's queued commands. Call it, and destroy it, with the GIL.
///
/// Asking whether an unfinished command has ended makes the engine watch it, which costs more than
/// its launch did. So this asks seldom, and about the oldest.
class Backlog {
 public:
  /// Returns the command's number.
  std::uint64_t add(const Event& event, std::vector<Borrowed> borrowed,
                    std::vector<HostUse> array_uses);

  /// Calls `wait`, which waits inside the engine for the command of this number, without the GIL.
  /// Unless that will be brief, it first waits in a way that a signal can end.
  void wait_for(const Event& event, std::uint64_t number, const std::function<void()>& wait);
  /// `wait_for` the newest command whose Arrays conflict with `use`. False if there is none.
  bool wait_for_array(const HostUse& use, const std::function<void()>& wait);

  /// Lets go of what the commands borrowed, up to the first that has not ended.
  void release_ended();
  /// Forgets every command that has ended, for a caller who knows that nearly all have.
  void forget_ended();

  /// As `wait_until_ended`, for all the commands so far.
  void wait_for_all() const;
  /// Appends the commands whose borrowed memory conflicts with `use`.
  void find_conflicts(const HostUse& use, std::vector<Event>& found) const;

  WaitHistory waits;
  std::uint64_t added_callbacks = 0;
  std::uint64_t running_callbacks = 0;
  std::uint64_t finished_callbacks = 0;
  /// The first exception from a callback that `finish` has not raised yet.
  std::optional<pybind11::error_already_set> callback_error;

 private:
  using Clock = std::chrono::steady_clock;

  struct Borrower {
    Event event;
    std::vector<Borrowed> borrowed;
  };

  struct Command {
    Event event;
    std::uint64_t number = 0;
    std::vector<HostUse> array_uses;
  };

  std::uint64_t count_ = 0;
  std::deque<Command> recent_;  ///< Includes every command that has not ended.
  std::deque<Borrower> borrowers_;
  Clock::time_point released_;
};

/// Releases the GIL and waits. It throws what a signal's handler raises, and never the command's
/// error, which stays unseen.
void wait_until_ended(const Event& event);

}  // namespace tandem::python
