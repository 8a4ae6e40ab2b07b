#pragma once
#include "schedule/balancer.hpp"
#include "schedule/sim/machine.hpp"

namespace tandem::sim {

/// Hands out pieces as `schedule::Balancer` does. Only the balancer needs more than `next`.
class Policy {
 public:
  virtual ~Policy() = default;
  virtual schedule::Instruction next(std::size_t device, double now) = 0;
  [[nodiscard]] virtual bool wants(std::size_t) const { return true; }
  virtual void finished(std::size_t, schedule::Piece, const schedule::Timing&, double) {}
  virtual void joined(std::size_t, double) {}
  virtual void dropped(std::size_t, double) {}
  /// The most pieces that it queues on a device with a link: one in each stage.
  [[nodiscard]] virtual unsigned depth() const { return 3; }
  virtual double review(double) { return never; }
  /// Adds to a piece what the device's history makes it take. Returns whether that is announced.
  virtual bool delay(std::size_t, bool /*wide*/, double& /*kernel_seconds*/) { return false; }
};

struct Result {
  struct Part {
    std::uint64_t units = 0;
    unsigned pieces = 0;
    double longest_kernel = 0;
    double finished_at = 0;
    bool woken = false;
  };

  /// A piece that was taken back, and what it takes in the end.
  struct Straggler {
    std::size_t device;
    schedule::Piece piece;
    schedule::Timing timing;
    double ends_at;
  };

  double seconds = 0;
  std::vector<Part> devices;
  std::vector<Straggler> stragglers;
};

/// Runs one launch in virtual time, as the engine would. Throws if it can never finish.
Result simulate(const Machine& machine, const Work& work, Policy& policy, Random& random);

}  // namespace tandem::sim
