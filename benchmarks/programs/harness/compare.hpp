#pragma once
// Times two versions of one program, and checks that they agree.
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "harness/data.hpp"
#include "harness/machine.hpp"
#include "harness/table.hpp"

namespace programs {

/// `tiny` is only for checking results. `medium` suits a few cores, and `large` a GPU.
enum class Size { tiny, small, medium, large };

[[nodiscard]] inline int pick(Size size, int tiny, int small, int medium, int large) {
  return std::array{tiny, small, medium, large}[static_cast<std::size_t>(size)];
}

constexpr Target never_slower{Measure::speed, 0.97};

/// For a program whose data starts and ends in host memory.
[[nodiscard]] inline Target host_to_host(Size size) {
  return size == Size::large ? Target{Measure::speed, 4} : never_slower;
}

using Result = std::variant<Bytes, Floats>;

/// One way of writing a program. Its constructor builds the kernels and allocates.
class Version {
 public:
  virtual ~Version() = default;
  /// Sets the first state, and clears the outputs. It need not wait.
  virtual void restart() = 0;
  /// The program's natural unit of work, which ends in a wait.
  virtual void step() = 0;
  [[nodiscard]] virtual Result result() = 0;
};

template <class Input>
struct TandemVersion : Version {
  TandemVersion(RecordingEngine& on, const Input& given, bool declared)
      : engine(on), input(given), declares(declared) {}
  TandemVersion(Machine& machine, const Input& given)
      : TandemVersion(machine.engine, given, /*declared=*/false) {}

  // These declare a reach only in the hand-declared form.
  [[nodiscard]] Memory items(Memory array) const {
    return declares ? array.per_item() : std::move(array);
  }
  [[nodiscard]] Memory rows(Memory array, std::uint64_t pitch, std::uint64_t halo = 0) const {
    return declares ? array.per_row(pitch).halo(halo) : std::move(array);
  }
  template <class Declare>
  [[nodiscard]] Memory with(Memory array, Declare declare) const {
    return declares ? declare(array) : std::move(array);
  }

  RecordingEngine& engine;
  const Input& input;
  const bool declares;
};

template <class Input>
struct OpenClVersion : Version {
  OpenClVersion(const OpenCl& on, const Input& given) : device(on), input(given) {}
  OpenClVersion(Machine& machine, const Input& given) : OpenClVersion(machine.opencl, given) {}
  const OpenCl& device;
  const Input& input;
};

struct Rules {
  Target target = never_slower;
  double tolerance = 0;  ///< For each element, as a fraction of the result's largest.
  double outliers = 0;   ///< The fraction of the elements that may differ by more.
  bool is_compute_bound = false;
  int launches = 1;            ///< Later steps' times are divided by this.
  double warm_up_seconds = 0;  ///< Of untimed steps, in which the subject may build and measure.
};

using MakeVersion = std::function<std::unique_ptr<Version>()>;

/// The row's baseline is the fastest. Throws if the results differ, after the first call or after
/// the timed steps.
[[nodiscard]] Row compare(Machine& machine, const MakeVersion& make_subject,
                          const std::vector<MakeVersion>& make_baselines, const Rules& rules);

template <class Subject, class Baseline, class Input>
[[nodiscard]] Row compare(Machine& machine, const Input& input, const Rules& rules) {
  return compare(
      machine, [&] { return std::make_unique<Subject>(machine, input); },
      {[&] { return std::make_unique<Baseline>(machine, input); }}, rules);
}

/// Compares a program with what `Machine::against` says.
template <class WithTandem, class WithOpenCl, class Input>
[[nodiscard]] Row compare_program(Machine& machine, const Input& input, Rules rules) {
  const MakeVersion with_tandem = [&] { return std::make_unique<WithTandem>(machine, input); };
  const MakeVersion plain = [&] { return std::make_unique<WithOpenCl>(machine.opencl, input); };
  if (machine.virtual_device) {
    rules.target = {Measure::speed, 0.95};
    return compare(
        machine, [&] { return std::make_unique<WithOpenCl>(*machine.virtual_device, input); },
        {plain}, rules);
  }
  if (machine.against == Against::plain) return compare(machine, with_tandem, {plain}, rules);
  const bool declared = machine.against == Against::declared;
  std::vector<MakeVersion> baselines;
  for (RecordingEngine& engine : machine.baselines)
    baselines.emplace_back([&] { return std::make_unique<WithTandem>(engine, input, declared); });
  rules.target = {Measure::cost, declared ? 1.05 : 1.03};
  if (machine.against == Against::alone) {
    rules.target = {Measure::efficiency};
    if (machine.efficiency != 0 || rules.is_compute_bound)
      rules.target.bound = machine.efficiency != 0 ? machine.efficiency : 0.9;
  }
  return compare(machine, with_tandem, baselines, rules);
}

}  // namespace programs
