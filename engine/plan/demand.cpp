#include "plan/demand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "launch/check.hpp"
#include "launch/spans.hpp"
#include "memory/transfer_batch.hpp"

namespace tandem::runtime {
namespace {

/// Larger pieces move no faster, and would only take more memory.
constexpr double max_piece_bytes = 192.0 * memory::MiB;
/// NVIDIA's ids wrap at 2^31 within one enqueue.
constexpr double max_piece_items = 1 << 30;
/// With nothing to copy, a piece is only enqueued.
constexpr double pinned_handover_seconds = 140e-6;

}  // namespace

bool Demand::held_whole(const Binding& binding) const {
  return !binding.sliced || binding.is_image() || !launch_.whole_because.empty();
}

std::string Demand::obstacle(const DeviceState& device, Build& build, bool in_place) const {
  const memory::DeviceContext& context = *build.context;
  const PlacementPolicy alone(launch_, device.device(), &context,
                              {.in_place = in_place, .exclusive = true});
  std::uint64_t total = 0;
  for (const Binding& binding : launch_.bindings) {
    if (!held_whole(binding)) continue;
    const std::uint64_t bytes = binding.is_image() ? binding.bytes : binding.touched.hull().size();
    if (alone.for_launch(binding, /*probe=*/false).kind != PlacementKind::in_place) total += bytes;
    const auto name = [&] { return name_argument(launch_.parameters(), binding.uses[0].index); };
    // To a CPU, __constant memory is ordinary memory, and its driver does not enforce the limit.
    const bool any_size =
        launch_.machine().options.lenient && device.device().info.kind == DeviceKind::cpu;
    if (binding.constant && !any_size && bytes > device.device().max_constant_bytes) {
      return fmt::format(
          "{} takes {} bytes, but its __constant memory holds {}; make it __global const", name(),
          bytes, device.device().max_constant_bytes);
    }
    if (bytes <= device.device().max_allocation_bytes && total <= device.budget()) continue;
    return fmt::format(
        "{} takes {} bytes, and must be held whole, within a budget of {} and a largest allocation "
        "of {}; {}",
        name(), bytes, device.budget(), device.device().max_allocation_bytes,
        binding.is_image() ? "an image keeps its size on a device, so pass it as a buffer"
        : !launch_.whole_because.empty() ? "the kernel cannot be split, so run a smaller grid"
        : binding.sliced ? "declare a reach for each written array, or pass this one as in and out"
                         : "declare its reach, with per_item(), per_row(pitch), per_group() or "
                           "touches(), and it will stream through");
  }
  return unit_obstacle(device, build, in_place, device.budget() - total);
}

std::string Demand::unit_obstacle(const DeviceState& device, Build& build, bool in_place,
                                  std::uint64_t room) const {
  const std::string unpacked_because = wants_packing(device) ? packing_obstacle(build) : "";
  const std::uint64_t largest = device.device().max_allocation_bytes;
  std::uint64_t total = 0;
  for (const Binding& binding : launch_.bindings) {
    const std::uint64_t bytes =
        binding.unit_span - (unpacked_because.empty() ? binding.gap_bytes : 0);
    if (!in_place || binding.always_copied) total += bytes;
    if (bytes <= largest && total <= room) continue;
    return fmt::format(
        "the smallest piece spans {} bytes of {}, but its budget has {} to spare, and its largest "
        "allocation is {}; {}",
        bytes, name_argument(launch_.parameters(), binding.uses[0].index),
        memory::minus(room + bytes, total), largest,
        binding.gap_bytes == 0 || unpacked_because.empty()
            ? "narrow its reach, or use smaller rows or work-groups"
            : fmt::format("the gaps cannot be left out, because {}, so pass each plane as an array "
                          "of its own",
                          unpacked_because));
  }
  return {};
}

bool Demand::wants_packing(const DeviceState& device) const {
  if (std::ranges::none_of(launch_.bindings, &Binding::gap_bytes)) return false;
  std::uint64_t all = 0;
  std::uint64_t spans[2]{};  // Of host ranges, and of Arrays.
  for (const Binding& binding : launch_.bindings) {
    if (binding.gap_bytes != 0 && binding.unit_span > device.device().max_allocation_bytes / 2)
      return true;
    all += held_whole(binding) ? 0 : binding.bytes;
    spans[!!binding.array] += binding.unit_span;
  }
  // Arrays that fit are held once. Anything else is held for each piece in flight.
  const std::uint64_t spare = room(device);
  return all > spare || (pipeline_depth + 1) * spans[0] + spans[1] > spare;
}

std::string Demand::packing_obstacle(Build& build) const {
  if (launch_.routine && launch_.chain.empty()) return "a routine finds its elements by itself";
  std::size_t first = 0;
  const auto obstacle_of = [&](const Launch& one) {
    const std::size_t count = one.arguments.size();
    const auto arguments = packable_arguments(launch_, std::exchange(first, first + count), count);
    return arguments.empty() ? "" : build.packed_form(one.kernel->name(), arguments).obstacle;
  };
  if (launch_.chain.empty()) return obstacle_of(launch_);
  for (const std::shared_ptr<const Launch>& one : launch_.chain) {
    if (std::string obstacle = obstacle_of(*one); !obstacle.empty()) return obstacle;
  }
  return {};
}

std::uint64_t Demand::room(const DeviceState& device) const {
  std::uint64_t room = device.budget();
  for (const Binding& binding : launch_.bindings) {
    if (!binding.sliced || binding.is_image()) room = memory::minus(room, binding.bytes);
  }
  return room;
}

bool Demand::can_keep(const DeviceState& device, double fraction) const {
  double total = 0;
  bool streams = false;
  for (const Binding& binding : launch_.bindings) {
    if (!binding.sliced || binding.is_image()) continue;
    streams = streams || !binding.stays;
    if (!binding.stays) continue;
    const double bytes = static_cast<double>(binding.bytes) * fraction;
    if (bytes > static_cast<double>(device.device().max_allocation_bytes)) return false;
    total += bytes;
  }
  return total <= static_cast<double>(room(device)) * (streams ? 0.75 : 1);
}

void Demand::estimate_lasting(const PlacementPolicy& alone, schedule::Candidate& candidate) const {
  for (const Binding& binding : launch_.bindings) {
    if (binding.sliced) continue;
    const auto bytes = static_cast<double>(binding.bytes);
    const bool moves = alone.for_launch(binding, /*probe=*/false).kind == PlacementKind::staged;
    if (moves)
      candidate.fixed_bytes_alone += binding.written() && !binding.filled ? 2 * bytes : bytes;
    // Beside others, a private copy goes up, comes down, and is compared with the original.
    if (moves || binding.written())
      candidate.fixed_bytes_shared += binding.written() ? 3 * bytes : bytes;
  }
}

void Demand::estimate(const DeviceState& device, const Prospect& prospect,
                      schedule::Candidate& candidate) const {
  const bool in_place = prospect.in_place;
  const memory::DeviceContext* const context = prospect.context;
  const PlacementPolicy policy(launch_, device.device(), context,
                               {.in_place = in_place,
                                .exclusive = true,
                                .windows = windows(device, context, prospect.share)});
  const bool entire = !launch_.whole_because.empty();
  if (!entire) estimate_lasting(policy, candidate);

  const auto uploads = [&](const Binding& binding, const memory::ByteSet& bytes) {
    return !binding.filled && !(prospect.may_mark && policy.marks(binding, bytes, /*lost=*/false));
  };
  const auto add_fixed = [&](const PlacementPolicy::Choice& choice) {
    const int trips = uploads(*choice.binding, choice.bytes) + choice.binding->written();
    const double bytes = trips * static_cast<double>(choice.bytes.total());
    candidate.fixed_bytes_alone += bytes;
    candidate.fixed_bytes_shared += bytes;
  };
  // All the units are the cheapest to ask about, since their footprints are known.
  const PlacementPolicy::PiecePlan plan = policy.for_piece(
      policy.depends_on_piece() ? prospect.share : schedule::Range{0, launch_.units.size()}, entire,
      /*probe=*/false);
  for (const PlacementPolicy::Section& end : plan.ends)
    std::ranges::for_each(end.choices, add_fixed);

  const auto units = static_cast<double>(launch_.units.size());
  const bool keeps_all = can_keep(device, 1);
  double widest = 0;  // Bytes for each unit: in the largest binding,
  double copied = 0;  // in all that may need buffers of their own,
  bool updates = false;
  bool any_resident = false;
  bool staged = false;
  for (const PlacementPolicy::Choice& choice : plan.body.choices) {
    const Binding& binding = *choice.binding;
    const bool moves = choice.kind == PlacementKind::staged;
    if (!binding.sliced) {
      if (moves) add_fixed(choice);
      continue;
    }
    const double per_unit = static_cast<double>(binding.touched.total()) / units;
    const bool updated = binding.role == Binding::Role::update;
    if (!binding.is_image()) widest = std::max(widest, per_unit);
    any_resident = any_resident || choice.kind == PlacementKind::resident;
    // An update in place has its old values kept, and an Array may turn out not to fit.
    if (moves || (in_place ? updated : !keeps_all)) copied += per_unit;
    if (!moves) continue;
    staged = staged || !context || !binding.pinned_for(*context);
    updates = updates || updated;
    if (uploads(binding, binding.touched)) candidate.bytes_in_per_unit += per_unit;
    if (binding.written()) candidate.bytes_out_per_unit += per_unit;
  }

  const bool streams = candidate.bytes_in_per_unit + candidate.bytes_out_per_unit > 0;
  candidate.depth = in_place ? 1 : streams ? pipeline_depth : 2;
  if (!staged) {
    candidate.handover_seconds = pinned_handover_seconds;
    candidate.warm_up_seconds = 0;
  }
  // Arrays that stay may take all but a quarter of the room.
  const double kept = any_resident ? 0.25 : 1;
  const double piece_bytes = std::min(
      max_piece_bytes, in_place && !streams
                           ? max_piece_bytes
                           : static_cast<double>(room(device)) * kept / (pipeline_depth + 1));
  const double items_per_unit =
      static_cast<double>(launch_.shape.items()) / static_cast<double>(launch_.shape.units());
  double most = max_piece_items / items_per_unit;
  if (widest > 0)
    most = std::min(most, 0.9 * static_cast<double>(device.device().max_allocation_bytes) / widest);
  if (copied > 0) most = std::min(most, piece_bytes / copied);
  // An update must arrive whole before any of it is delivered: best within one round.
  if (updates)
    most = std::min(most, memory::TransferBatch::round_bytes / candidate.bytes_out_per_unit);
  candidate.max_units = std::max<std::uint64_t>(1, static_cast<std::uint64_t>(most));
}

std::vector<memory::ByteSet> Demand::windows(const DeviceState& device,
                                             const memory::DeviceContext* context,
                                             schedule::Range share) const {
  const bool shares_memory = context ? context->opencl.in_place_alignment != 0
                                     : device.device().info.kind != DeviceKind::dgpu;
  // An image is never the host's memory, so any device keeps it.
  const bool only_images = shares_memory && launch_.machine().options.in_place;
  const auto is_kept = [&](const Binding& one) {
    return one.stays && (!only_images || one.is_image());
  };
  const auto& bindings = launch_.bindings;
  if (std::ranges::none_of(bindings, is_kept)) return {};
  const double fraction =
      static_cast<double>(share.size()) / static_cast<double>(launch_.units.size());
  const bool keeps_all = can_keep(device, 1);
  // Shares of arrays come with halos, and room to spare.
  const bool keeps_share = !keeps_all && !share.empty() && can_keep(device, 1.1 * fraction);
  std::vector<memory::ByteSet> windows;
  windows.reserve(bindings.size());
  for (const Binding& binding : bindings) {
    memory::ByteSet& window = windows.emplace_back();
    if (!is_kept(binding)) continue;
    if (keeps_all || !binding.sliced || binding.is_image()) {
      window = memory::ByteSet(binding.whole());
    } else if (keeps_share) {
      window = launch_.footprint(binding, launch_.box(share));
    }
  }
  return windows;
}

}  // namespace tandem::runtime
