#pragma once
#include <cstdint>
#include <vector>

#include "memory/device_context.hpp"
#include "schedule/tuner.hpp"

namespace tandem::runtime {

/// Gives a tuner the times of the launches that it asks about, from the device's own clock. Needs
/// `DeviceContext::launching` held.
class TimedTrials {
 public:
  /// A smaller piece takes about as long to start as to run.
  static constexpr std::uint64_t min_items = 1 << 16;
  /// PoCL compiles a kernel within its first launch, and again for each shape of group.
  static constexpr double cpu_compile_seconds = 0.1;

  explicit TimedTrials(schedule::Tuner::Terms terms) : tuner(terms) {}

  /// If the launch `is_timed`, make it with `Queue::run_timed` and then call `note_timed`.
  [[nodiscard]] schedule::Tuner::Choice choose(const memory::DeviceContext& context,
                                               schedule::Tuner::Work work);
  void note_timed(const cl::Event& event);

  schedule::Tuner tuner;

 private:
  [[nodiscard]] bool collect();

  std::vector<cl::Event> timed_;
  bool has_failed_ = false;
};

}  // namespace tandem::runtime
