#pragma once
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "analysis/evaluator.hpp"
#include "launch/binding.hpp"
#include "launch/shape.hpp"
#include "launch/tables.hpp"
#include "program/kernel_state.hpp"
#include "tandem/options.hpp"
#include "tandem/routine.hpp"

namespace tandem::runtime {

class Inferences;

/// A call of `run` that has passed every check. It owns all but the caller's ranges, so that a
/// device which is abandoned can hold on to it.
struct Launch {
  /// Throws ArgumentError. With `engines`, it is cut for so many, and is not to be run.
  [[nodiscard]] static std::shared_ptr<Launch> prepare(const std::shared_ptr<KernelState>& kernel,
                                                       const RunOptions& options, const Grid& grid,
                                                       std::vector<Argument> arguments,
                                                       std::size_t engines = 0,
                                                       const TableVersions& tables = {});

  /// `state` holds the routine's profiles.
  [[nodiscard]] static std::shared_ptr<Launch> prepare(const std::shared_ptr<KernelState>& state,
                                                       const Routine& routine,
                                                       const RunOptions& options, const Grid& grid,
                                                       std::vector<Argument> arguments);

  /// This launch over `grid`, as it can be planned for all of these scalars. Null unless its checks
  /// hold for them all.
  [[nodiscard]] std::shared_ptr<Launch> widened(
      const Grid& grid, const TableVersions& tables,
      std::span<const analysis::ScalarRange> ranges) const;

  /// For arguments that `check_arguments` has passed.
  Launch(std::shared_ptr<KernelState> of_kernel, std::shared_ptr<const Signature> as_signature,
         std::shared_ptr<const Routine> as_routine, RunOptions with_options,
         const Shape& over_shape, std::vector<Argument> checked_arguments, std::size_t engines = 0);

  [[nodiscard]] Machine& machine() const { return kernel->program().machine(); }
  [[nodiscard]] const std::vector<Parameter>& parameters() const {
    return signature->facts.parameters;
  }
  /// The engine's devices, and after them the host if it takes part.
  [[nodiscard]] std::size_t members() const { return machine().devices.size() + !!options.host; }
  /// `range` counts from the start of `units`.
  [[nodiscard]] Piece box(schedule::Range range) const;
  /// May call the user's `touches` function, so a device needs a pass from its gate.
  [[nodiscard]] memory::ByteSet footprint(const Binding& binding, const Piece& piece) const;

  /// Whether what was decided from the signature holds for one device's form of the kernel.
  [[nodiscard]] bool can_run_on(const BuiltKernel& built) const;
  /// Some of what is written can be put together only when every piece is done.
  [[nodiscard]] bool deferred() const;
  [[nodiscard]] const Binding& counter_of(const Binding& list) const;
  /// Makes it one piece on one device. `why` is a sentence.
  void keep_whole(std::string why);
  /// Throws Cancelled, for a launch that has not begun.
  [[noreturn]] void cancel() const;

  const std::shared_ptr<KernelState> kernel;
  const std::shared_ptr<const Signature> signature;
  const std::shared_ptr<const Routine> routine;  ///< Null for a kernel.
  /// If it has any, a piece runs these in turn, and its routine has no function. See `chain_of`.
  std::vector<std::shared_ptr<const Launch>> chain;
  RunOptions options;
  Shape shape;
  const std::vector<Argument> arguments;
  std::vector<Binding> bindings;
  std::shared_ptr<const Inferences> inferences;  ///< Null unless reaches are inferred.
  /// The part of the grid to run: the shape's, except when verifying.
  schedule::Range units;
  /// Treats even a lone device as one of several, to verify how results are combined.
  bool always_combine = false;
  bool only_measures = false;  ///< A shadow run: each stage is timed apart, however short.
  std::string whole_because;   ///< Empty if it may be split.
  /// Says which declaration the source contradicts, so that it was ignored; or is empty.
  std::string correction;
  bool correction_is_certain = false;
  /// With a correction and `verify`: the launch with all of the caller's declarations.
  std::shared_ptr<const Launch> as_declared;

 private:
  void find_obstacle();
  void keep_updates_repeatable(bool among_engines);

  mutable std::mutex touches_mutex_;
};

}  // namespace tandem::runtime
