#include "execute/execute.hpp"

#include <utility>

#include "execute/balanced_run.hpp"
#include "launch/spans.hpp"

namespace tandem::runtime {
namespace {

/// Marks the Arrays that are worth keeping on the devices.
void choose_residents(Launch& launch) {
  for (Binding& binding : launch.bindings) {
    if (!binding.array) continue;
    binding.streams =
        binding.array.whole().note_launch(binding.role != Binding::Role::output, binding.written());
    binding.stays = !binding.streams && binding.can_stay;
  }
  if (!outgrows_devices(launch, /*only_staying=*/true)) return;
  for (Binding& binding : launch.bindings)
    binding.stays = binding.stays && (!binding.sliced || binding.array.whole().adopted());
}

/// Launches of one form differ only in their sizes and scalars.
std::uint64_t form_of(const Launch& launch) {
  std::uint64_t hash = 0;
  const auto mix = [&](auto... values) {
    ((hash = (hash ^ static_cast<std::uint64_t>(values)) * 0x100000001B3 + 1), ...);
  };
  const Shape& shape = launch.shape;
  mix(shape.dimensions, shape.cut, launch.whole_because.empty(), launch.options.isolate,
      launch.machine().options.in_place, !launch.options.host);
  if (shape.grouping == Shape::Grouping::stated)
    mix(shape.group[0], shape.group[1], shape.group[2]);
  for (const Binding& binding : launch.bindings) {
    mix(binding.uses.front().index, binding.role, binding.sliced, binding.stays, !binding.array);
  }
  return hash;
}

Report empty_report(const Launch& launch, double start) {
  Report report{
      .reason = "The grid is empty.", .kernel = launch.kernel->name(), .start_seconds = start};
  for (const Device& device : launch.machine().descriptions)
    report.devices.push_back({device.id, device.name});
  return report;
}

}  // namespace

Measurement execute_launch(const std::shared_ptr<Launch>& launch, double start, Sampling sampling) {
  if (launch->units.empty()) return {empty_report(*launch, start)};
  choose_residents(*launch);
  std::vector<std::shared_ptr<const void>> as_writer;
  for (const Binding& binding : launch->bindings) {
    if (binding.array && binding.written())
      as_writer.push_back(binding.array.whole().register_writer());
  }
  ProfileEntry& profile_entry =
      launch->kernel->profile_entry(form_of(*launch), !!launch->options.host);
  if (profile_entry.conflicts.allows_split()) {
    std::optional<Measurement> result = run_balanced(launch, profile_entry, start, sampling);
    profile_entry.conflicts.note(!result);
    if (result) return std::move(*result);
  }

  // A launch of its own, since an abandoned device may still be reading the first.
  const auto whole = std::make_shared<Launch>(launch->kernel, launch->signature, launch->routine,
                                              launch->options, launch->shape, launch->arguments);
  whole->units = launch->units;
  whole->correction = launch->correction;
  whole->keep_whole(
      "Work-items on two devices wrote different values to one element, or a list had gaps or "
      "overflowed, so the kernel runs whole on one device.");
  for (std::size_t b = 0; b < whole->bindings.size(); ++b)
    whole->bindings[b].stays = launch->bindings[b].stays;
  return *run_balanced(whole, whole->kernel->profile_entry(form_of(*whole), /*with_host=*/false),
                       start);
}

}  // namespace tandem::runtime
