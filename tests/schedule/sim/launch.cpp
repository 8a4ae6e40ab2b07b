#include "schedule/sim/launch.hpp"

#include <array>
#include <optional>
#include <stdexcept>

namespace tandem::sim {
namespace {

using schedule::Instruction;
using schedule::Piece;
using schedule::Timing;

constexpr double thread_wake_seconds = 50e-6;
/// What the host does for each piece: asking for it, enqueueing it, hearing that it is done.
constexpr double host_seconds = 30e-6;
/// A device that works in place must copy a probe's data.
constexpr double probe_link = 10e9;

/// A piece passes these in order. All but the first hold one piece of a device at a time.
enum Stage : std::size_t { host, upload, kernel, download, complete };

struct Transit {
  Piece piece;
  std::array<double, complete> left{};  ///< Seconds of each stage at full speed.
  std::array<double, complete> took{};
  std::array<double, complete> traffic{};  ///< Bytes per second on the bus at full speed.
  std::size_t stage = host;
  bool running = false;
  bool cold = false;

  [[nodiscard]] Timing timing() const {
    return {0, took[upload], took[kernel], took[download], cold};
  }
};

struct Lanes {
  std::vector<Transit> transits;
  double ready_at = never;
  double ask_at = never;
  bool ready = false;
  bool dropped = false;
};

class Launch {
 public:
  Launch(const Machine& machine, const Work& work, Policy& policy, Random& random)
      : machine_(machine), work_(work), policy_(policy), random_(random) {
    result_.devices.resize(machine.devices.size());
    for (const Device& device : machine.devices) lanes_.push_back({.ready = !device.asleep});
  }

  Result run() {
    while (finished_ < work_.units) {
      while (changed_) {
        changed_ = false;
        review_at_ = policy_.review(now_);
        for (std::size_t device = 0; device < lanes_.size(); ++device) ask(device);
      }
      advance();
      for (std::size_t device = 0; device < lanes_.size(); ++device) advance_device(device);
    }
    result_.seconds = now_;
    return result_;
  }

 private:
  void ask(std::size_t device) {
    Lanes& lanes = lanes_[device];
    const Device& hardware = machine_.devices[device];
    lanes.ask_at = never;
    if (lanes.dropped || lanes.transits.size() == (hardware.link > 0 ? policy_.depth() : 1U))
      return;
    if (!policy_.wants(device)) return;
    if (!lanes.ready) {
      lanes.ready_at = std::min(lanes.ready_at, now_ + hardware.wake_seconds);
      result_.devices[device].woken = true;
      return;
    }
    const Instruction step = policy_.next(device, now_);
    lanes.ask_at = step.until;
    if (step.action == Instruction::Action::run) begin(device, step.piece);
    if (step.action != Instruction::Action::take_back) return;
    double end = now_;
    for (Transit transit : lanes_[step.other].transits) {
      for (std::size_t stage = upload; stage < complete; ++stage)
        transit.took[stage] += transit.left[stage];
      end += transit.left[kernel];
      result_.stragglers.push_back({step.other, transit.piece, transit.timing(), end});
    }
    drop(step.other);
  }

  void begin(std::size_t device, Piece piece) {
    Device hardware = machine_.devices[device];
    if (piece.probe && hardware.link == 0) hardware.link = probe_link;
    const Timing times = stage_times(hardware, work_, piece.units);
    Transit transit{piece, {0, times.upload_seconds, times.kernel_seconds, times.download_seconds}};
    if (piece.units.size() < work_.units)  // A whole job runs on the calling thread.
      transit.left[host] = result_.devices[device].pieces == 0 ? thread_wake_seconds : host_seconds;
    for (double& seconds : transit.left) seconds *= 1 + machine_.noise * random_.uniform(-1, 1);
    if (hardware.stall_chance > 0 && random_.chance(hardware.stall_chance))
      transit.left[kernel] += 0.06;
    if (hardware.cpu && machine_.crowding_seconds > 0 && copies_are_running())
      transit.left[kernel] += machine_.crowding_seconds * random_.log_uniform(0.1, 1);

    const double items = static_cast<double>(piece.units.size()) * work_.items_per_unit;
    transit.cold = policy_.delay(device, items > 65535, transit.left[kernel]);
    const auto load = [&](Stage stage, double bytes_per_item) {
      if (bytes_per_item > 0) transit.traffic[stage] = items * bytes_per_item / transit.left[stage];
    };
    if (hardware.link > 0 && !work_.resident) {
      load(upload, work_.bytes_in * machine_.crossings);
      load(download, work_.bytes_out * machine_.crossings);
    } else if (hardware.link == 0) {
      load(kernel, work_.bytes_in + work_.bytes_out);
    }
    lanes_[device].transits.push_back(transit);
    start_stages(lanes_[device]);
    changed_ = true;
  }

  [[nodiscard]] bool copies_are_running() const {
    for (std::size_t device = 0; device < lanes_.size(); ++device)
      if (machine_.devices[device].link > 0 && !lanes_[device].transits.empty()) return true;
    return false;
  }

  void drop(std::size_t device) {
    lanes_[device] = {.dropped = true};
    policy_.dropped(device, now_);
    changed_ = true;
  }

  static void start_stages(Lanes& lanes) {
    std::size_t ahead = complete + 1;
    for (Transit& transit : lanes.transits) {
      while (transit.stage < std::min<std::size_t>(ahead, complete) &&
             transit.left[transit.stage] <= 1e-12)
        ++transit.stage;
      transit.running = transit.stage == host ? transit.left[host] > 1e-12 : transit.stage < ahead;
      ahead = transit.stage == complete ? complete + 1 : transit.stage;
    }
  }

  template <class Visit>
  void each_running(Visit visit) {
    for (std::size_t device = 0; device < lanes_.size(); ++device)
      for (Transit& transit : lanes_[device].transits)
        if (transit.running && transit.stage < complete) visit(machine_.devices[device], transit);
  }

  /// Moves the clock to the next event. An overloaded bus slows all its users alike.
  void advance() {
    double traffic = 0;
    bool crowded = false;
    int on_chip = 0;
    each_running([&](const Device& device, const Transit& t) {
      traffic += t.traffic[t.stage];
      on_chip += device.link == 0 && t.stage == kernel ? 1 : 0;
      crowded = crowded || (device.cpu && t.stage == kernel && machine_.crowding_seconds > 0);
    });
    const double on_bus = traffic > machine_.bus ? machine_.bus / traffic : 1;
    const auto speed = [&](const Device& device, const Transit& t) {
      const bool copies = device.link > 0 && (t.stage == upload || t.stage == download);
      return (t.traffic[t.stage] > 0 ? on_bus : 1) * (copies && crowded ? 0.5 : 1) *
             (on_chip > 1 && device.link == 0 && t.stage == kernel ? machine_.shared_power : 1) *
             (t.stage == kernel && now_ >= device.slows_at ? 0.5 : 1);
    };

    double event = review_at_;
    for (std::size_t device = 0; device < lanes_.size(); ++device) {
      const Device& hardware = machine_.devices[device];
      event = std::min({event, lanes_[device].ready_at, lanes_[device].ask_at});
      for (const double time : {hardware.slows_at, hardware.lost_at})
        if (time > now_) event = std::min(event, time);
    }
    double step = event - now_;
    each_running([&](const Device& device, const Transit& t) {
      step = std::min(step, t.left[t.stage] / speed(device, t));
    });
    if (step == never) throw std::logic_error("The launch is stuck.");

    each_running([&](const Device& device, Transit& t) {
      t.left[t.stage] -= step * speed(device, t);
      t.took[t.stage] += step;
    });
    now_ = step == event - now_ ? event : now_ + step;
  }

  void advance_device(std::size_t device) {
    Lanes& lanes = lanes_[device];
    if (!lanes.dropped && now_ >= machine_.devices[device].lost_at) drop(device);
    if (now_ >= std::min(lanes.ask_at, review_at_)) changed_ = true;
    if (now_ >= lanes.ready_at) {
      lanes = {.ready = true};
      policy_.joined(device, now_);
      changed_ = true;
    }
    start_stages(lanes);
    while (!lanes.transits.empty() && lanes.transits.front().stage == complete) {
      const Transit transit = lanes.transits.front();
      lanes.transits.erase(lanes.transits.begin());
      Result::Part& part = result_.devices[device];
      part.units += transit.piece.units.size();
      ++part.pieces;
      part.longest_kernel = std::max(part.longest_kernel, transit.took[kernel]);
      part.finished_at = now_;
      finished_ += transit.piece.units.size();
      policy_.finished(device, transit.piece, transit.timing(), now_);
      changed_ = true;
    }
  }

  const Machine& machine_;
  const Work& work_;
  Policy& policy_;
  Random& random_;
  std::vector<Lanes> lanes_;
  Result result_;
  double now_ = 0;
  double review_at_ = never;
  std::uint64_t finished_ = 0;
  bool changed_ = true;
};

}  // namespace

Result simulate(const Machine& machine, const Work& work, Policy& policy, Random& random) {
  return Launch(machine, work, policy, random).run();
}

}  // namespace tandem::sim
