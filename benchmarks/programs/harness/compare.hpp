#pragma once
// Times two versions of one program, and checks that they agree.
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "harness/data.hpp"
#include "harness/machine.hpp"
#include "harness/table.hpp"

namespace programs {

/// `tiny` is only for checking results.
enum class Size { tiny, small, large };

[[nodiscard]] inline int pick(Size size, int tiny, int small, int large) {
  return size == Size::tiny ? tiny : size == Size::small ? small : large;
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
  TandemVersion(Machine& machine, const Input& given) : engine(machine.engine), input(given) {}
  RecordingEngine& engine;
  const Input& input;
};

template <class Input>
struct OpenClVersion : Version {
  OpenClVersion(Machine& machine, const Input& given) : device(machine.opencl), input(given) {}
  const OpenCl& device;
  const Input& input;
};

struct Rules {
  Target target = never_slower;
  double tolerance = 0;  ///< For each element, as a fraction of the result's largest.
  double outliers = 0;   ///< The fraction of the elements that may differ by more.
  int launches = 1;      ///< Later steps' times are divided by this.
};

using MakeVersion = std::function<std::unique_ptr<Version>()>;

/// Throws if the results differ, after the first call or after the timed steps.
[[nodiscard]] Row compare(Machine& machine, const MakeVersion& make_subject,
                          const MakeVersion& make_baseline, const Rules& rules);

template <class Subject, class Baseline, class Input>
[[nodiscard]] Row compare(Machine& machine, const Input& input, const Rules& rules) {
  return compare(
      machine, [&] { return std::make_unique<Subject>(machine, input); },
      [&] { return std::make_unique<Baseline>(machine, input); }, rules);
}

}  // namespace programs
