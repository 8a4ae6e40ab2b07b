#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "execute/timed_trials.hpp"
#include "program/variant_builder.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Watches the arguments of one kernel on one device, has variants built for those that stay the
/// same, and uses each where it is measured to be faster. Needs `DeviceContext::launching` held.
class VariantTrials {
 public:
  static constexpr std::size_t max_variants = 4;

  struct Choice {
    BuiltKernel* variant = nullptr;    ///< Null for the kernel itself.
    TimedTrials* timed_for = nullptr;  ///< Null unless the launch is to be timed.
  };

  struct Size {
    std::uint64_t items = 0;
    std::uint64_t group_items = 0;
  };

  /// For a piece of this size, with the values that the kernel has just been given. Where
  /// `arguments` is empty, as in a routine, any buffers may overlap.
  [[nodiscard]] Choice choose(const memory::DeviceContext& context, const BuiltKernel& kernel,
                              std::span<const Argument> arguments, Size size);

  /// How many launches it has given to variants.
  [[nodiscard]] std::uint64_t launches_of_variants() const { return launches_of_variants_; }

 private:
  struct Variant {
    analysis::Assumptions assumptions;
    std::shared_ptr<const BuiltVariant> built;
    TimedTrials trials;
  };

  /// The launches that no variant suits.
  struct Watch {
    std::uint64_t launches = 0;
    std::vector<analysis::Assumptions::Integer> integers;
    std::vector<std::uint64_t> changed_at;  ///< For each of those, a count of launches.
    std::uint64_t overlapped_at = 0;
    std::optional<TimedTrials> trials;
  };

  [[nodiscard]] Choice choose(Variant& variant, const memory::DeviceContext& context,
                              schedule::Tuner::Work work);
  [[nodiscard]] Choice watch(const memory::DeviceContext& context, const BuiltKernel& kernel,
                             bool buffers_are_apart, schedule::Tuner::Work work);
  void start_build(const BuiltKernel& kernel);

  std::vector<Variant> variants_;
  Watch watch_;
  std::uint64_t launches_of_variants_ = 0;
};

}  // namespace tandem::runtime
