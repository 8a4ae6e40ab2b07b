#include "icd/profiling.hpp"

#include <algorithm>

#include "memory/clock.hpp"
#include "queue/command.hpp"

namespace tandem::icd {
namespace {

cl_ulong nanoseconds(double seconds) { return static_cast<cl_ulong>(seconds * 1e9); }

/// A launch counts from its first kernel to its last, without the builds and uploads before them.
std::pair<cl_ulong, cl_ulong> span_of(const Report& report) {
  double begin = report.seconds;
  double end = 0;
  for (const DeviceReport& device : report.devices) {
    for (const Activity& activity : device.timeline) {
      if (activity.stage != Activity::Stage::kernel) continue;
      begin = std::min(begin, activity.begin_seconds);
      end = std::max(end, activity.end_seconds);
    }
  }
  if (end < begin) std::swap(begin, end);
  return {nanoseconds(report.start_seconds + begin), nanoseconds(report.start_seconds + end)};
}

/// A failure is left for the program to find, and its command has no times anyway.
std::pair<cl_ulong, cl_ulong> span_of(const runtime::Command* command) {
  if (command == nullptr || command->error) return {};
  // Putting a report together would take as long as a short launch does.
  if (const auto& step = command->first_step; step && !command->rare)
    return {nanoseconds(step->begin), nanoseconds(step->end)};
  return span_of(command->report());
}

/// False if it, or one that it follows, has yet to end.
bool fill_in(Times& times) {
  cl_ulong earliest = times.submitted;
  for (const std::shared_ptr<const Times>& earlier : times.after) {
    if (earlier->ended == 0) return false;
    earliest = std::max(earliest, earlier->ended);
  }
  if (!times.command.ready()) return false;
  const auto [begin, end] = span_of(detail::command_of(times.command));
  times.started = std::max(begin, earliest);
  times.ended = std::max(end, times.started + 1);
  times.command = {};
  times.after.clear();
  return true;
}

}  // namespace

cl_ulong nanoseconds_now() { return nanoseconds(memory::now()); }

std::shared_ptr<Times> Profiler::add(Times times) {
  (void)times.command.ready();  // From now on, its end is noticed when it comes.
  auto added = std::make_shared<Times>(std::move(times));
  const std::lock_guard lock(mutex_);
  while (!pending_.empty() && fill_in(*pending_.front())) pending_.pop_front();
  return pending_.emplace_back(std::move(added));
}

void Profiler::catch_up(const Times& wanted) {
  const std::lock_guard lock(mutex_);
  for (auto next = pending_.begin(); wanted.ended == 0 && next != pending_.end();)
    next = fill_in(**next) ? pending_.erase(next) : std::next(next);
}

}  // namespace tandem::icd
