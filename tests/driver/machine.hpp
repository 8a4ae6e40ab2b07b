#pragma once
// What the emulated hardware is doing: its timetable, faults and counters. Times are in seconds on
// the clock of `now()`. Unless a comment says otherwise, hold `lock()` to touch any of it.
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "description.hpp"

namespace emulated {

using Lock = std::unique_lock<std::mutex>;

/// Takes the driver's one mutex. It is never held while a command works or waits.
[[nodiscard]] Lock lock();
[[nodiscard]] double now();

struct Span {
  double start = 0;
  double end = 0;
};

/// Something that serves one command at a time.
struct Timetable {
  double free_at = 0;
};

struct Bus {
  double bytes_per_second = 0;
  Timetable timetable;
};

struct Machine;

/// One physical device. Its sub-devices share it.
struct Hardware {
  Hardware(Machine& owner, const DeviceSpec& description);

  /// When it can begin work that is ready at `time`, having woken if it slept.
  double awake_at(double time);
  /// Books a kernel that would take `seconds` at full speed and draw `bytes` from the bus.
  Span book_kernel(Timetable& cores, double ready, double seconds, double bytes);
  /// Books a copy between the host and the device, on `uploads` or `downloads`.
  Span book_transfer(Timetable& link, double ready, std::size_t bytes, bool pinned);

  /// Counts a call and returns the fault, if any, that it sets off. A call that is not `counted`
  /// sets off only a fault that names it.
  std::optional<Fault> note_call(const char* name, bool counted);
  void lose(Effect effect, int status);

  Machine& machine;
  const DeviceSpec& spec;
  Bus* bus = nullptr;
  Timetable uploads;
  Timetable downloads;
  double awake_since = never;
  double last_busy = 0;
  std::vector<SpeedStep> throttle;
  double throttle_origin = never;  ///< Until its first kernel.

  /// Contexts opened in an earlier life are lost, and fail with `lost_status`.
  std::atomic<std::uint64_t> life = 0;
  int lost_status = 0;
  bool gone = false;
  bool has_hung = false;
  std::uint64_t hang_releases = 0;
  int commands_pending = 0;  ///< Flushed and not yet ended.
  int commands_working = 0;  ///< Touching memory at this moment.
  std::condition_variable changed;

  Counters counters;
  std::atomic<std::uint64_t> memory_used = 0;  ///< Lowered without the lock.
};

struct Machine {
  explicit Machine(MachineSpec description);

  /// The device with this label, or all for an empty one. Throws std::invalid_argument for none.
  std::vector<Hardware*> labelled(const std::string& label);

  const MachineSpec spec;
  std::map<std::string, Bus> buses;
  std::list<Hardware> hardware;
  std::vector<Fault> faults;  ///< Their `nth` and `times` count down.
};

}  // namespace emulated
