#include "machine.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace emulated {
namespace {

/// When work that begins at `time` and takes `seconds` at full speed ends.
double throttled_end(const Hardware& hardware, double time, double seconds) {
  double speed = 1;
  for (const SpeedStep& step : hardware.throttle) {
    const double stretch = std::max(0.0, hardware.throttle_origin + step.after_seconds - time);
    if (stretch * speed >= seconds) break;
    seconds -= stretch * speed;
    time += stretch;
    speed = step.speed;
  }
  return time + seconds / speed;
}

/// Holds `timetable` for `span`, and for longer if the bus cannot carry `bytes` in that time.
Span occupy(Hardware& hardware, Timetable& timetable, Span span, double bytes) {
  if (Bus* bus = hardware.bus; bus != nullptr && bytes > 0) {
    double& free_at = bus->timetable.free_at;
    free_at = std::max(free_at, span.start) + bytes / bus->bytes_per_second;
    span.end = std::max(span.end, free_at);
  }
  timetable.free_at = span.end;
  hardware.last_busy = std::max(hardware.last_busy, span.end);
  return span;
}

}  // namespace

Lock lock() {
  static auto* const mutex = new std::mutex;  // Queue threads may outlive static objects.
  return Lock(*mutex);
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Hardware::Hardware(Machine& owner, const DeviceSpec& description)
    : machine(owner), spec(description), throttle(description.throttle) {
  if (spec.bus.empty()) return;
  if (!machine.buses.contains(spec.bus)) throw std::invalid_argument("no bus named " + spec.bus);
  bus = &machine.buses.at(spec.bus);
}

double Hardware::awake_at(double time) {
  if (awake_since == never || time - last_busy > spec.sleep_after_seconds)
    last_busy = awake_since = time + spec.wake_seconds;
  return std::max(time, awake_since);
}

Span Hardware::book_kernel(Timetable& cores, double ready, double seconds, double bytes) {
  const double start = std::max(awake_at(ready), cores.free_at);
  throttle_origin = std::min(throttle_origin, start);
  const double end = throttled_end(*this, start + spec.launch_seconds, seconds);
  const Span span = occupy(*this, cores, {start, end}, spec.shares_memory() ? bytes : 0);
  counters.longest_kernel_seconds = std::max(counters.longest_kernel_seconds, span.end - start);
  return span;
}

Span Hardware::book_transfer(Timetable& link, double ready, std::size_t bytes, bool pinned) {
  (&link == &uploads ? counters.bytes_uploaded : counters.bytes_downloaded) += bytes;
  const double start = std::max(awake_at(ready), link.free_at);
  const double rate = pinned ? spec.link_bytes_per_second : spec.pageable_bytes_per_second;
  const auto amount = static_cast<double>(bytes);
  return occupy(*this, link, {start, start + spec.link_seconds + amount / rate}, amount);
}

std::optional<Fault> Hardware::note_call(const char* name, bool counted) {
  if (counted) {
    ++counters.calls;
    ++counters.calls_by_name[name];
  }
  std::optional<Fault> fired;
  for (Fault& fault : machine.faults) {
    const bool call_matches = fault.call.empty() ? counted : fault.call == name;
    if (!call_matches || (!fault.device.empty() && fault.device != spec.label)) continue;
    if (fault.nth > 1) {
      --fault.nth;
    } else if (fault.times > 0 && !fired) {
      --fault.times;
      fired = fault;
    }
  }
  if (!fired) return fired;
  ++counters.faults_fired;
  has_hung = has_hung || fired->effect == Effect::hang;
  if (fired->effect == Effect::crash) std::abort();
  return fired;
}

void Hardware::lose(Effect effect, int status) {
  ++life;
  lost_status = status;
  gone = gone || effect == Effect::lose_device;
  changed.notify_all();
}

Machine::Machine(MachineSpec description) : spec(std::move(description)), faults(spec.faults) {
  for (const auto& [name, rate] : spec.buses) buses[name].bytes_per_second = rate;
  for (const PlatformSpec& platform : spec.platforms)
    for (const DeviceSpec& device : platform.devices) hardware.emplace_back(*this, device);
  for (const Fault& fault : faults) labelled(fault.device);
}

std::vector<Hardware*> Machine::labelled(const std::string& label) {
  std::vector<Hardware*> found;
  for (Hardware& device : hardware)
    if (label.empty() || device.spec.label == label) found.push_back(&device);
  if (found.empty() && !label.empty())
    throw std::invalid_argument("the machine has no device labelled " + label);
  return found;
}

}  // namespace emulated
