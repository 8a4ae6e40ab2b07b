#include "launch/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "launch/atomics.hpp"
#include "launch/check.hpp"
#include "launch/cut.hpp"
#include "launch/declarations.hpp"
#include "launch/footprint.hpp"
#include "launch/infer.hpp"
#include "launch/spans.hpp"

namespace tandem::runtime {
namespace {

std::size_t smallest_group_limit(const Machine& machine) {
  std::size_t limit = memory::unbounded;
  for (const DeviceState& state : machine.devices) {
    limit = std::min(limit, state.device().max_group_items);
  }
  return limit;
}

void check_host_function(const Launch& launch) {
  for (const Binding& binding : launch.bindings) {
    if (!binding.written() || binding.sliced) continue;
    throw ArgumentError(
        fmt::format("{}: the host's function writes in place, so what it writes needs a reach that "
                    "keeps pieces apart. Declare per_item(), per_row(), per_group() or touches().",
                    name_argument(launch.parameters(), binding.uses.front().index)));
  }
}

Shape shape_of(const Grid& grid, const Signature& signature, const Machine& machine) {
  return {grid, signature.facts, signature.rewritten,
          std::min(signature.max_group_items, smallest_group_limit(machine))};
}

/// Checks the arguments, which suit the signature, against what the source shows.
std::shared_ptr<Launch> prepare_checked(const std::shared_ptr<KernelState>& kernel,
                                        const std::shared_ptr<const Signature>& signature,
                                        const RunOptions& options, const Shape& shape,
                                        std::vector<Argument> arguments, std::size_t engines,
                                        const std::shared_ptr<const Inferences>& inferences) {
  const Inferences& found = *inferences;
  found.check();
  // The host's function may touch more than this kernel, and so may another engine's.
  const bool trusts_source = kernel->program().machine().options.infer_reaches && !options.host &&
                             (engines == 0 || !signature->facts.varies_by_device);
  const bool infers = trusts_source && !signature->indexing_may_differ;
  const auto make = [&](std::vector<Argument> with) {
    if (trusts_source) infer_atomics(signature->facts, with);
    if (infers) found.give_reaches(with);
    return std::make_shared<Launch>(kernel, signature, nullptr, options, shape, std::move(with),
                                    engines);
  };
  std::shared_ptr<Launch> launch = make(std::move(arguments));
  while (const std::optional<Contradiction> fault = find_contradiction(*launch, found)) {
    const std::shared_ptr<Launch> before =
        std::exchange(launch, make(arguments_without(*fault, *launch)));
    if (options.verify) launch->as_declared = before->as_declared ? before->as_declared : before;
    launch->correction = before->correction_is_certain ? before->correction : fault->finding;
    launch->correction_is_certain = before->correction_is_certain || fault->is_certain;
  }
  // What the whole grid stores says nothing of a part of it, unless pieces keep apart.
  const bool runs_all = launch->units.size() == launch->shape.units();
  for (Binding& binding : launch->bindings)
    binding.filled = infers && (binding.sliced || runs_all) && found.fills(binding);
  if (infers) launch->inferences = inferences;
  return launch;
}

/// Throws ArgumentError.
std::shared_ptr<Launch> prepare_strictly(const std::shared_ptr<KernelState>& kernel,
                                         const RunOptions& options, const Grid& grid,
                                         std::vector<Argument> arguments, std::size_t engines,
                                         const TableVersions& tables) {
  ProgramState& program = kernel->program();
  try {
    check_options(options, program.machine().devices.size());
    // A device still building may take other types, as when `real` is double only where it can be.
    std::exception_ptr refusal;
    std::uint64_t version = 0;
    do {
      version = program.version();
      const auto signatures = kernel->signatures();
      for (const Signature& signature : *signatures) {
        std::optional<Shape> shape;
        try {
          shape.emplace(shape_of(grid, signature, program.machine()));
          check_arguments(signature.facts, *shape, arguments);
        } catch (const ArgumentError&) {
          if (!refusal) refusal = std::current_exception();
          continue;
        }
        const std::shared_ptr<const Signature> chosen(signatures, &signature);
        const auto inferences =
            inference_cache(*kernel).find_or_infer(chosen, *shape, arguments, tables);
        return prepare_checked(kernel, chosen, options, *shape, std::move(arguments), engines,
                               inferences);
      }
    } while (program.wait_for_news(version));
    std::rethrow_exception(refusal);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("Kernel '{}': {}", kernel->name(), error.what()));
  }
}

}  // namespace

std::shared_ptr<Launch> Launch::prepare(const std::shared_ptr<KernelState>& kernel,
                                        const RunOptions& options, const Grid& grid,
                                        std::vector<Argument> arguments, std::size_t engines,
                                        const TableVersions& tables) {
  const Machine& machine = kernel->program().machine();
  if (!machine.options.lenient)
    return prepare_strictly(kernel, options, grid, std::move(arguments), engines, tables);
  try {
    return prepare_strictly(kernel, options, grid, arguments, engines, tables);
  } catch (const ArgumentError& error) {
    const auto signatures = kernel->signatures();
    const Signature& signature = signatures->front();
    const Shape shape = shape_of(grid, signature, machine);
    auto launch =
        std::make_shared<Launch>(kernel, std::shared_ptr<const Signature>(signatures, &signature),
                                 nullptr, options, shape, std::move(arguments), engines);
    launch->keep_whole(
        fmt::format("A check failed, so it runs whole on one device. {}", error.what()));
    return launch;
  }
}

std::shared_ptr<Launch> Launch::prepare(const std::shared_ptr<KernelState>& state,
                                        const Routine& routine, const RunOptions& options,
                                        const Grid& grid, std::vector<Argument> arguments) {
  try {
    if (!routine.enqueue) throw ArgumentError("it has no function. Set Routine::enqueue.");
    check_options(options, state->program().machine().devices.size());
    auto signature = std::make_shared<const Signature>(arguments);
    const Shape shape(grid, signature->facts, /*rewritten=*/true, /*group_limit=*/1);
    check_arguments(signature->facts, shape, arguments);
    return std::make_shared<Launch>(state, std::move(signature),
                                    std::make_shared<const Routine>(routine), options, shape,
                                    std::move(arguments));
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("Routine '{}': {}", routine.name, error.what()));
  }
}

std::shared_ptr<Launch> Launch::widened(const Grid& grid, const TableVersions& tables,
                                        std::span<const analysis::ScalarRange> ranges) const try {
  if (!inferences || !correction.empty()) return nullptr;
  std::vector<Argument> given = arguments;
  for (Argument& argument : given) {
    if (auto* const memory = std::get_if<Memory>(&argument); memory && memory->reach.inferred)
      memory->reach = {};
  }
  const Shape uncut = shape_of(grid, *signature, machine());
  const auto wide = std::make_shared<const Inferences>(*signature, uncut, given, tables, ranges);
  if (!wide->is_as_safe_as(*inferences, given)) return nullptr;
  return prepare_checked(kernel, signature, options, uncut, std::move(given), 0, wide);
} catch (const ArgumentError&) {
  return nullptr;  // Some of those scalars would need more than a slice holds.
}

Launch::Launch(std::shared_ptr<KernelState> of_kernel,
               std::shared_ptr<const Signature> as_signature,
               std::shared_ptr<const Routine> as_routine, RunOptions with_options,
               const Shape& over_shape, std::vector<Argument> checked_arguments,
               std::size_t engines)
    : kernel(std::move(of_kernel)),
      signature(std::move(as_signature)),
      routine(std::move(as_routine)),
      options(std::move(with_options)),
      shape(over_shape),
      arguments(std::move(checked_arguments)),
      bindings(bind_arrays(*signature, arguments, machine().options.lenient)) {
  for (Binding& binding : bindings) {
    // Each engine is given all of an image, and slices it among its own devices.
    if (engines != 0 && binding.is_image()) binding.sliced = false;
    if (!binding.sliced || !binding.written() || shape.items() == 0) continue;
    const auto end = end_of_plane(binding.memory().reach, shape);
    binding.sliced = end.has_value();
    binding.plane_end = end.value_or(memory::unbounded);
  }
  const analysis::KernelFacts& facts = signature->facts;
  // The order of what is printed, and of atomic updates, follows the groups.
  shape.is_tunable = machine().optimises && !routine && shape.dimensions > 1 &&
                     !facts.sees_groups && !facts.prints && facts.obstacle.empty() &&
                     std::ranges::none_of(facts.usage, &analysis::Usage::synchronises);
  find_obstacle();
  if (shape.part || !whole_because.empty()) {
    cut_along(shape.part ? shape.part->dimension : shape.cut, *this);
  } else {
    choose_cut(engines != 0 ? engines : machine().devices.size(), *this);
  }
  keep_updates_repeatable(engines != 0);
  units = shape.units_to_run();
  if (!whole_because.empty() && !units.empty() && units.size() < shape.units()) {
    throw ArgumentError("it cannot run in parts, so drop Grid::only. " + whole_because);
  }
  if (engines == 0) check_at_hand(parameters(), shape, bindings);
  if (options.host) check_host_function(*this);
  if (units.empty()) return;
  for (Binding& binding : bindings) {
    binding.touched = !binding.sliced ? memory::ByteSet(binding.whole())
                                      : binding.footprint(shape, shape.box(units));
    binding.filled = routine && routine->fills_outputs && binding.role == Binding::Role::output;
  }
  if (engines == 0) measure_spans(*this);
}

void Launch::find_obstacle() {
  const analysis::KernelFacts& facts = signature->facts;
  if (routine && !routine->divisible)
    return keep_whole("The work is not divisible, so it runs on one device.");
  if (!facts.obstacle.empty()) {
    return keep_whole(
        fmt::format("The kernel {}, so it runs whole on one device.", facts.obstacle));
  }
  if (std::string why = atomics_obstacle(facts, bindings); !why.empty()) keep_whole(std::move(why));
}

/// Pieces are run again if their copies of a result conflict, or if a device fails before it has
/// handed its copy in. So beside such a result, no piece may update the caller's data for good.
void Launch::keep_updates_repeatable(bool among_engines) {
  // Each engine makes up for its own devices, and reductions never conflict.
  const bool may_repeat = std::ranges::any_of(bindings, [&](const Binding& binding) {
    return binding.written() && !binding.sliced &&
           !(among_engines && binding.role == Binding::Role::reduced);
  });
  const bool may_store_more = tests_slots(signature->facts, bindings);
  for (Binding& binding : bindings) {
    if (binding.role == Binding::Role::update ? may_repeat : binding.written() && may_store_more)
      binding.sliced = false;
  }
}

void Launch::keep_whole(std::string why) {
  whole_because = std::move(why);
  for (Binding& binding : bindings) {
    if (binding.combined()) binding.role = Binding::Role::update;
  }
}

void Launch::cancel() const {
  throw Cancelled(fmt::format("Kernel '{}' was cancelled. No output was changed.", kernel->name()));
}

Piece Launch::box(schedule::Range range) const {
  return shape.box({units.begin + range.begin, units.begin + range.end});
}

memory::ByteSet Launch::footprint(const Binding& binding, const Piece& piece) const {
  const std::lock_guard lock(touches_mutex_);
  return binding.footprint(shape, piece);
}

const Binding& Launch::counter_of(const Binding& list) const {
  return *std::find_if(bindings.begin(), bindings.end(), [&](const Binding& binding) {
    return binding.uses.front().index == list.memory().reach.counter_index;
  });
}

bool Launch::can_run_on(const BuiltKernel& built) const {
  const bool relies_on_indexing = std::ranges::any_of(bindings, &Binding::filled) ||
                                  std::ranges::any_of(arguments, [](const Argument& argument) {
                                    const Memory* const memory = std::get_if<Memory>(&argument);
                                    return memory && memory->reach.inferred;
                                  });
  return signature->covers(built) &&
         (!relies_on_indexing || signature->facts.indexing == built.facts.indexing);
}

bool Launch::deferred() const {
  return std::any_of(bindings.begin(), bindings.end(),
                     [](const Binding& binding) { return binding.written() && !binding.sliced; });
}

}  // namespace tandem::runtime
