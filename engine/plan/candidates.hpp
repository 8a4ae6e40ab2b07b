#pragma once
#include <memory>
#include <string>
#include <vector>

#include "launch/launch.hpp"
#include "plan/demand.hpp"
#include "schedule/job.hpp"

namespace tandem::runtime {

/// Whether a device can take part in a launch.
struct Offer {
  schedule::Candidate::State state = schedule::Candidate::State::absent;
  std::shared_ptr<Build> build;  ///< If ready.
  std::string note;              ///< If absent: why, unless the caller left it out.
  bool in_place = false;         ///< A guess until it is ready.
  bool failed = false;           ///< The fault is the device's, not the launch's.
};

/// When a launch first found a device building, and when no longer, on the host's clock.
struct BuildWait {
  double begin = memory::never;
  double end = memory::never;
};

/// Finds out what each device can do for a launch, and describes that to the balancer.
class Candidates {
 public:
  /// How hard to try for a device.
  enum class Need {
    welcome,    ///< If it is awake.
    wanted,     ///< Wake it, unless it is being held back.
    essential,  ///< Even then.
  };

  /// Waits until at least one device is ready, and for all that have a weight in a fixed split.
  /// Throws ArgumentError if the launch suits no device, or DeviceError if none works.
  explicit Candidates(const Launch& launch);

  [[nodiscard]] const Offer& offer(std::size_t device) const { return offers_[device].offer; }
  [[nodiscard]] BuildWait build_wait(std::size_t device) const { return offers_[device].wait; }
  /// Looks again, without waiting.
  const Offer& update(std::size_t device, Need need);

  /// With `may_mark`, outputs are expected to be written in full.
  [[nodiscard]] schedule::Job job(bool may_mark) const;
  [[nodiscard]] const Demand& demand() const { return demand_; }

 private:
  struct Entry {
    Offer offer;
    BuildWait wait;
  };

  [[nodiscard]] bool any(schedule::Candidate::State state) const;
  [[nodiscard]] bool is_worth_waiting_for_a_build() const;
  [[noreturn]] void give_up() const;
  void describe_residence(schedule::Job& job) const;
  [[nodiscard]] bool gives_way_to_host(std::size_t device) const;
  [[nodiscard]] std::vector<double> weights() const;

  const Launch& launch_;
  Machine& machine_;
  Demand demand_;
  std::vector<Entry> offers_;
};

}  // namespace tandem::runtime
