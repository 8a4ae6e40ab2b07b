#include "plan/plan.hpp"

#include <algorithm>
#include <utility>

#include "launch/image.hpp"
#include "launch/spans.hpp"
#include "plan/demand.hpp"
#include "plan/launch_key.hpp"

namespace tandem::runtime {
namespace {

using Kind = PlacementKind;

/// With more to move, a balanced run overlaps the transfers, or marks an output instead.
constexpr std::uint64_t max_staged_bytes = 1 * memory::MiB;
/// A guess that only decides how often a queue of copies is flushed and checked.
constexpr double copy_bytes_per_second = 10e9;

void note_operands(Step& step) {
  for (const Operand& operand : step.operands) {
    step.stages |= operand.kind == Kind::staged;
    step.uploads |= operand.kind == Kind::staged && !operand.filled;
    step.downloads |= operand.kind == Kind::staged && operand.written();
    step.in_place |= operand.kind == Kind::in_place;
  }
}

/// Makes the steps of one device.
class StepPlanner {
 public:
  StepPlanner(const Launch& launch, const Assignment& assignment, const Assignment::Share& share)
      : launch_(launch),
        assignment_(assignment),
        share_(share),
        context_(share.build->context),
        alone_(assignment.shares.size() == 1),
        policy_(
            launch, context_->device, context_.get(),
            {.in_place = share.in_place,
             .exclusive = alone_,
             .only_device = alone_,
             .packs = Demand(launch).packs(launch.machine().devices[share.device], *share.build)}) {
  }

  [[nodiscard]] std::optional<Step> plan(schedule::Range units, bool is_band) const {
    const auto placed = policy_.for_piece(units, /*entire=*/true, /*probe=*/false);
    if (!placed.ends.empty()) return std::nullopt;
    Step step{.device = share_.device,
              .context = context_,
              .seconds = share_.seconds * static_cast<double>(units.size()) /
                         static_cast<double>(share_.units.size()),
              .is_split = !alone_,
              .build = share_.build.get(),
              .kernel = launch_.routine ? nullptr : share_.build->find(launch_.kernel->name()),
              .box = launch_.box(units),
              .pointers = std::vector<Step::Pointer>(launch_.arguments.size())};
    if (policy_.terms().packs) {
      const auto arguments = packable_arguments(launch_, 0, launch_.arguments.size());
      step.packed_kernel =
          share_.build->packed_form(launch_.kernel->name(), arguments).kernel.get();
    }
    step.is_narrow = !is_band && step.kernel && is_narrow(*step.kernel);
    std::uint64_t staged_bytes = 0;
    std::uint64_t streamed_bytes = 0;
    bool needs_order = false;  // Some transfer has to keep to the kernels' queue.
    for (const PlacementPolicy::Choice& choice : placed.body.choices) {
      std::optional<Operand> operand = operand_for(choice);
      if (!operand) return std::nullopt;
      if (operand->kind == Kind::staged) {
        // Each band would move all of an array with no reach, or old values that a marker spares.
        const bool streams =
            is_band && choice.binding->sliced && (!operand->written() || operand->filled);
        (streams ? streamed_bytes : staged_bytes) += operand->staged_bytes();
        needs_order |= operand->updated();
      }
      for (const Binding::Use& use : choice.binding->uses)
        step.pointers[use.index] = {step.operands.size(), use.zero()};
      step.operands.push_back(std::move(*operand));
    }
    step.overlaps_transfers = streamed_bytes > 0;
    if (staged_bytes > max_staged_bytes || (step.overlaps_transfers && needs_order))
      return std::nullopt;
    note_operands(step);
    return step;
  }

 private:
  [[nodiscard]] bool is_narrow(const BuiltKernel& kernel) const {
    const platform::Device& device = context_->device;
    const std::uint64_t groups = memory::divide_up(
        launch_.shape.items(), product(launch_.shape.group_on(device, kernel.max_group_items)));
    return alone_ && device.info.kind != DeviceKind::cpu &&
           2 * groups <= device.info.compute_units && kernel.facts.obstacle.empty() &&
           !kernel.facts.prints;
  }

  [[nodiscard]] std::optional<Operand> operand_for(const PlacementPolicy::Choice& choice) const {
    const Binding& binding = *choice.binding;
    if (binding.always_copied && (!binding.is_image() || binding.role == Binding::Role::scratch))
      return std::nullopt;
    // It needs sub-buffers, which would not last until a launch thread had used them.
    if (!launch_.signature->rewritten && std::ranges::any_of(binding.uses, &Binding::Use::base))
      return std::nullopt;
    const auto of_array = std::ranges::find_if(
        binding.uses, [](const Binding::Use& use) { return use.memory->array != nullptr; });
    const Binding::Use& use = of_array != binding.uses.end() ? *of_array : binding.uses.front();
    Operand operand{.argument = use.index,
                    .base = use.base,
                    .size = binding.bytes,
                    .bytes = choice.bytes,
                    .kind = choice.kind,
                    .extent = choice.extent,
                    .role = binding.role,
                    .filled = binding.filled};
    if (binding.is_image()) operand.image = image_layout(*use.memory, !binding.written());
    const bool in_place = choice.kind == Kind::in_place;
    if (!in_place && !binding.array)
      operand.extent = extent_of_copy(binding, operand.bytes, policy_.may_pack(binding));
    const bool planned = in_place ? share_memory(binding, operand)
                                  : !binding.array || keep_resident(binding, operand);
    return planned ? std::optional(std::move(operand)) : std::nullopt;
  }

  [[nodiscard]] bool share_memory(const Binding& binding, Operand& operand) const {
    // Only a balanced run keeps two devices' cached buffers apart, or saves a range's old values.
    // And a plan serves any address with the same remainder by `widest_alignment`.
    if (policy_.depends_on_piece() && (!alone_ || (binding.written() && !binding.array) ||
                                       (context_->opencl.in_place_alignment > widest_alignment &&
                                        (!binding.array || binding.array.offset() != 0 ||
                                         !binding.array.whole().has_whole_pages()))))
      return false;
    // Every kernel of a chain can then use the same buffer.
    if (binding.array && alone_) {
      const PlacementPolicy::Choice whole = policy_.for_launch(binding, /*probe=*/false);
      operand.is_whole =
          whole.kind == Kind::in_place && whole.extent.origin == 0 &&
          whole.extent.bytes <= context_->device.max_allocation_bytes &&
          (whole.extent.bytes == binding.bytes || binding.bytes == binding.array.whole().size());
      if (operand.is_whole) operand.extent = whole.extent;
    }
    return true;
  }

  [[nodiscard]] bool keep_resident(const Binding& binding, Operand& operand) const {
    // An Array that is too small to be pinned gains nothing by streaming.
    const bool stays =
        assignment_.stays[operand.argument] || binding.bytes < memory::min_pinned_bytes;
    if (!stays || !binding.can_stay) return false;
    memory::ByteSet window = (alone_ && !policy_.may_pack(binding)) || binding.is_image()
                                 ? memory::ByteSet(binding.whole())
                                 : launch_.footprint(binding, launch_.box(share_.units));
    operand.kind = Kind::resident;
    operand.extent = {static_cast<std::int64_t>(window.hull().begin), window.hull().size()};
    if (policy_.may_pack(binding)) operand.packed_window = std::move(window);
    return true;
  }

  const Launch& launch_;
  const Assignment& assignment_;
  const Assignment::Share& share_;
  const std::shared_ptr<memory::DeviceContext> context_;
  const bool alone_;
  const PlacementPolicy policy_;
};

/// Whether a failure of the step would lose values that a balanced run would still have.
bool risks_old_values(const Launch& launch, const Step& step) {
  const bool copies_input = std::ranges::any_of(step.operands, &Operand::is_copied_input);
  std::uint64_t bytes = 0;
  for (const Operand& operand : step.operands) {
    if (operand.kind == Kind::in_place && operand.written() &&
        !operand.can_be_rewritten(copies_input))
      bytes += operand.size;
  }
  const bool can_move = launch.machine().devices.size() > 1 && !launch.options.device;
  return bytes > 0 && !needs_no_old_values(step.context->device, bytes, !step.is_split, can_move);
}

/// With `pieces`, they take the place of the assignment's own.
std::shared_ptr<const Plan> plan_pieces(const Launch& launch,
                                        std::shared_ptr<const Assignment> assignment,
                                        std::span<const schedule::Range> pieces, bool queued) {
  // Other scalars can give the same arguments other reaches, and so another cut.
  const bool is_cut = assignment->shares.size() > 1 || pieces.size() > 1;
  if (launch.shape.cut != assignment->cut || launch.units.size() != assignment->units ||
      (is_cut && (launch.deferred() || !launch.whole_because.empty())))
    return nullptr;

  const auto plan = std::make_shared<Plan>(Plan{std::move(assignment), launch.shape});
  for (const Assignment::Share& share : plan->assignment->shares) {
    const BuiltKernel* const kernel = share.build->find(launch.kernel->name());
    if (!launch.routine && !launch.can_run_on(*kernel)) return nullptr;
    const StepPlanner planner(launch, *plan->assignment, share);
    const std::span own(queued ? share.queued_pieces : share.pieces);
    for (const schedule::Range units : pieces.empty() ? own : pieces) {
      std::optional<Step> step = planner.plan(units, /*is_band=*/!pieces.empty());
      if (!step) return nullptr;
      plan->updates_in_place |= risks_old_values(launch, *step);
      plan->steps.push_back(std::move(*step));
    }
  }
  for (Operand& operand : plan->steps.front().operands)
    operand.assumes_streaming =
        operand.kind == Kind::in_place && plan->assignment->streams[operand.argument];
  return plan;
}

/// Gives a copy its device and its time. False if its context is another engine's.
bool locate_copy(const Machine& machine, std::uint64_t bytes, Step& step) {
  const auto device =
      std::ranges::find(machine.descriptions, step.context->device.info.id, &Device::id);
  step.device = static_cast<std::size_t>(device - machine.descriptions.begin());
  step.seconds = static_cast<double>(bytes) / copy_bytes_per_second;
  return step.context->host == machine.host && device != machine.descriptions.end();
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Launch& launch,
                                      std::shared_ptr<const Assignment> assignment, bool queued) {
  return plan_pieces(launch, std::move(assignment), {}, queued);
}

std::shared_ptr<const Plan> make_banded_plan(const Launch& launch,
                                             std::shared_ptr<const Assignment> assignment,
                                             std::span<const schedule::Range> pieces) {
  return plan_pieces(launch, std::move(assignment), pieces, /*queued=*/true);
}

std::optional<Step> plan_copy(const Machine& machine, const Memory& from, const Memory& to,
                              memory::Bytes bytes) {
  const memory::ByteSet set(bytes);
  const memory::ArrayPart source(from.array.get(), memory::first_byte(from));
  const memory::ArrayPart target(to.array.get(), memory::first_byte(to));
  const bool from_host = !source || source.is_on_host(set);
  const std::shared_ptr<memory::DeviceContext> wanted_on =
      target ? target.whole().latest_device() : nullptr;
  const std::shared_ptr<memory::DeviceContext> held_on = source ? source.holder(set) : nullptr;
  const bool on_device = held_on && (wanted_on ? wanted_on == held_on : !from_host);
  if (!on_device && !(from_host && wanted_on)) return std::nullopt;

  Step step{.context = on_device ? held_on : wanted_on};
  if (!locate_copy(machine, bytes.size(), step)) return std::nullopt;
  const BufferExtent band{static_cast<std::int64_t>(bytes.begin), bytes.size()};
  step.operands = {{.argument = 0,
                    .size = from.bytes,
                    .bytes = set,
                    .kind = on_device ? Kind::resident : Kind::staged,
                    .extent = band},
                   {.argument = 1,
                    .size = to.bytes,
                    .bytes = set,
                    .kind = target ? Kind::resident : Kind::staged,
                    .extent = target ? BufferExtent{0, to.bytes} : band,
                    .role = Binding::Role::output,
                    .filled = true}};
  step.overlaps_transfers = !(on_device && target) && from.bytes > small_transfer_bytes;
  note_operands(step);
  return step;
}

std::optional<Step> plan_copy(const Machine& machine, const Memory& from, const Memory& to,
                              const memory::CopyPattern& pattern) {
  const bool has_source = pattern.fill.empty();
  // Drivers disagree on whether boxes whose rows alternate overlap.
  if (!to.array || (has_source && !from.array) ||
      memory::addresses_of(from).overlaps(memory::addresses_of(to)))
    return std::nullopt;
  Step step{.context = to.array->latest_device(), .pattern = &pattern};
  if (!step.context || !locate_copy(machine, to.bytes, step)) return std::nullopt;
  for (std::size_t argument = has_source ? 0 : 1; argument < 2; ++argument) {
    const std::uint64_t bytes = argument == 0 ? from.bytes : to.bytes;
    step.operands.push_back({.argument = argument,
                             .size = bytes,
                             .bytes = memory::ByteSet(memory::Bytes{0, bytes}),
                             .kind = Kind::resident,
                             .extent = {0, bytes}});
  }
  Operand& target = step.operands.back();
  target.filled = pattern.fills_target();
  target.role = target.filled ? Binding::Role::output : Binding::Role::update;
  return step;
}

}  // namespace tandem::runtime
