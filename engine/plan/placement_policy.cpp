#include "plan/placement_policy.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

/// Marking costs three small launches and a wait, which is about what uploading this much does.
constexpr std::uint64_t min_marked_bytes = 1 * memory::MiB;
/// A marked output in pinned memory is also spared a copy on its way back.
constexpr std::uint64_t min_marked_pinned_bytes = 256 * memory::KiB;
/// Each of a set's `Runs` takes two launches to mark and check.
constexpr std::size_t max_marked_runs = 16;
/// Comparing costs a copy, two small launches and a wait. A private copy is seldom changed all
/// over.
constexpr std::uint64_t min_compared_bytes = 1 * memory::MiB;
constexpr std::uint64_t min_compared_private_bytes = 256 * memory::KiB;
/// A routine's call may enqueue many kernels, so two more calls must spare a copy this large.
constexpr std::uint64_t min_routine_split_bytes = 1 * memory::MiB;
/// Keeping this much of an array's old values costs less than a CPU device's launch varies.
constexpr std::uint64_t free_snapshot_bytes = 128 * memory::KiB;
/// Intel's GPUs share memory in cache lines.
constexpr std::uint64_t usual_block_bytes = 64;

/// The least `n` up to `limit` that is `enough`, in few calls if it is small; or else `limit`.
template <class Test>
std::uint64_t least_enough(std::uint64_t limit, Test enough) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  while (high < limit && !enough(high)) {
    low = high + 1;
    high = std::min(limit, 2 * high + 1);
  }
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (enough(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace

/// A CPU device does not fail in mid-kernel and leave the process alive. Where it is the best
/// device alone, the kernel is as cheap as a copy of its data, and keeping one would double it.
bool needs_no_old_values(const platform::Device& device, std::uint64_t bytes, bool alone,
                         bool could_take_over) {
  return device.info.kind == DeviceKind::cpu &&
         (!could_take_over || (alone && bytes > free_snapshot_bytes));
}

BufferExtent extent_of_copy(const Binding& binding, const memory::ByteSet& bytes, bool may_pack) {
  if (binding.is_image()) return {0, binding.bytes};
  const memory::Packing packing =
      may_pack ? memory::Packing::tightest_for(bytes) : memory::Packing();
  // The origin keeps the first argument aligned as it would be in a buffer of its own.
  const std::int64_t begin = packing.position(bytes.hull().begin);
  const std::uint64_t lead =
      static_cast<std::uint64_t>(begin - binding.uses.front().zero()) % memory::Packing::alignment;
  return {begin - static_cast<std::int64_t>(lead), lead + packing.length(bytes.hull()), packing};
}

PlacementPolicy::PlacementPolicy(const Launch& launch, const platform::Device& device,
                                 const memory::DeviceContext* context, Terms terms)
    : launch_(launch),
      device_(device),
      context_(context),
      terms_(std::move(terms)),
      coherent_(context ? context->opencl.coherent : device.info.kind == DeviceKind::cpu),
      block_bytes_(context     ? context->opencl.in_place_alignment
                   : coherent_ ? 1
                               : usual_block_bytes) {}

PlacementPolicy::Choice PlacementPolicy::for_launch(const Binding& binding, bool probe) const {
  const memory::ByteSet whole(binding.whole());
  if (!binding.written() || terms_.exclusive)
    return choose(binding, whole, owned_with(binding, whole, {0, launch_.units.size()}), probe);

  Choice choice{.binding = &binding, .bytes = whole, .is_private = true};
  // One copy instead of four, but like any piece in place it cannot be taken back.
  if (terms_.in_place && !probe && !binding.always_copied && !binding.is_image() &&
      !binding.combined() && binding.uses.front().base == 0) {
    choice.kind = PlacementKind::in_place;
    choice.extent.bytes = memory::round_up(binding.bytes, block_bytes_);  // Copies are whole pages.
  }
  return choice;
}

PlacementPolicy::PiecePlan PlacementPolicy::for_piece(schedule::Range units, bool entire,
                                                      bool probe) const {
  PiecePlan plan{.body = {.units = units}};
  plan.body.choices.reserve(launch_.bindings.size());
  const bool all_units = units.size() == launch_.units.size();
  const Piece box = launch_.box(units);
  for (const Binding& binding : launch_.bindings) {
    if (!entire && !binding.sliced) continue;
    memory::ByteSet bytes = all_units ? binding.touched : launch_.footprint(binding, box);
    if (bytes.empty()) {
      // A kernel takes a null buffer, but no null image, even if it touches none of it.
      if (binding.is_image()) plan.body.choices.push_back({.binding = &binding});
      continue;
    }
    const memory::Bytes owned = owned_with(binding, bytes, units);
    plan.body.choices.push_back(choose(binding, std::move(bytes), owned, probe));
  }
  if (depends_on_piece() && !probe && launch_.whole_because.empty()) split_off_ends(plan);
  return plan;
}

void PlacementPolicy::split_off_ends(PiecePlan& plan) const {
  struct Unaligned {
    Choice* choice;
    memory::Bytes owned;
  };
  std::vector<Unaligned> unaligned;
  std::uint64_t unaligned_bytes = 0;
  for (Choice& choice : plan.body.choices) {
    const Binding& binding = *choice.binding;
    const memory::Bytes owned = owned_with(binding, choice.bytes, plan.body.units);
    if (choice.kind != PlacementKind::staged || !can_share(binding) || !binding.sliced ||
        owned.size() == 0)
      continue;
    unaligned.push_back({&choice, owned});
    unaligned_bytes += choice.bytes.total();
  }
  if (unaligned.empty() || (launch_.routine && unaligned_bytes < min_routine_split_bytes)) return;

  const auto bytes_of = [&](const Unaligned& one, schedule::Range units) {
    return launch_.footprint(*one.choice->binding, launch_.box(units));
  };
  const auto fits = [&](schedule::Range units) {
    return std::ranges::all_of(unaligned, [&](const Unaligned& one) {
      const memory::ByteSet bytes = bytes_of(one, units);
      return bytes.empty() || extent_over(*one.choice->binding, bytes.hull(), one.owned);
    });
  };
  const schedule::Range all = plan.body.units;
  const std::uint64_t middle = all.begin + all.size() / 2;
  const std::uint64_t head = least_enough(middle - all.begin, [&](std::uint64_t n) {
    return fits({all.begin + n, middle});
  });
  const std::uint64_t tail = least_enough(all.end - middle, [&](std::uint64_t n) {
    return fits({middle, all.end - n});
  });
  const schedule::Range body{all.begin + head, all.end - tail};
  if (body.empty()) return;

  for (const schedule::Range units :
       {schedule::Range{all.begin, body.begin}, {body.end, all.end}}) {
    if (units.empty()) continue;
    Section& end = plan.ends.emplace_back(Section{.units = units});
    for (const Unaligned& one : unaligned) {
      memory::ByteSet bytes = bytes_of(one, units);
      if (!bytes.empty()) end.choices.push_back({one.choice->binding, std::move(bytes)});
    }
  }
  plan.body.units = body;
  for (const Unaligned& one : unaligned)
    *one.choice = choose(*one.choice->binding, bytes_of(one, body), one.owned, /*probe=*/false);
  std::erase_if(plan.body.choices, [](const Choice& choice) {
    return choice.bytes.empty() && !choice.binding->is_image();
  });
}

PlacementPolicy::Choice PlacementPolicy::choose(const Binding& binding, memory::ByteSet bytes,
                                                memory::Bytes owned, bool probe) const {
  Choice choice{&binding, std::move(bytes)};
  if (probe || binding.always_copied) return choice;
  // OpenCL does not let the host change a buffer's memory, as another device's halo in a gap would.
  const bool has_changing_gaps = depends_on_piece() && !terms_.only_device && binding.array &&
                                 !binding.written() && choice.bytes.range_count() > 1;
  if (const auto extent = can_share(binding) && !has_changing_gaps
                              ? extent_over(binding, choice.bytes.hull(), owned)
                              : std::nullopt) {
    choice.kind = PlacementKind::in_place;
    choice.extent = *extent;
  } else if (is_home_of(binding) || !window(binding).empty()) {
    choice.kind = PlacementKind::resident;
  }
  return choice;
}

bool PlacementPolicy::is_home_of(const Binding& binding) const {
  return context_ && binding.can_stay && binding.array.whole().home_on(*context_);
}

bool PlacementPolicy::can_share(const Binding& binding) const {
  const auto address = reinterpret_cast<std::uintptr_t>(binding.host) + binding.uses.front().base;
  return terms_.in_place && !binding.always_copied && !binding.is_image() && !is_home_of(binding) &&
         address % binding.alignment == 0;
}

/// What a writable buffer over `bytes` may cover. A driver may cache all of a buffer and write all
/// of it back, so nobody else may be changing any of it, gaps included.
memory::Bytes PlacementPolicy::owned_with(const Binding& binding, const memory::ByteSet& bytes,
                                          schedule::Range units) const {
  if (!depends_on_piece()) return binding.whole();
  // Even a range that is all the piece's own may lie in a gap of a CPU device's buffer.
  const auto is_clear_of = [&](schedule::Range others) {
    return others.empty() ||
           !launch_.footprint(binding, launch_.box(others)).hull().overlaps(bytes.hull());
  };
  memory::Bytes owned;
  if (terms_.only_device || bytes.total() == binding.touched.total()) {
    owned = binding.touched.hull();
  } else if (binding.written() && is_clear_of({0, units.begin}) &&
             is_clear_of({units.end, launch_.units.size()})) {
    owned = bytes.hull();
  }
  if (binding.array && binding.array.whole().has_whole_pages() &&
      owned.end + binding.array.offset() == binding.array.whole().size())
    owned.end =
        memory::round_up(binding.array.whole().size(), memory::page_bytes) - binding.array.offset();
  return owned;
}

std::optional<BufferExtent> PlacementPolicy::extent_over(const Binding& binding,
                                                         memory::Bytes needed,
                                                         memory::Bytes owned) const {
  // An input is widened even past its own ends. A block lies within a page, so those bytes exist,
  // and the kernel does not read them.
  const std::uint64_t lead =
      (reinterpret_cast<std::uintptr_t>(binding.host) + needed.begin) % block_bytes_;
  const BufferExtent extent{
      static_cast<std::int64_t>(needed.begin) - static_cast<std::int64_t>(lead),
      memory::round_up(lead + needed.size(), block_bytes_)};
  const bool trespasses =
      owned.begin + lead > needed.begin || needed.begin - lead + extent.bytes > owned.end;
  if ((binding.written() && trespasses) || (!launch_.signature->rewritten && extent.origin != 0) ||
      (binding.constant && extent.bytes > device_.max_constant_bytes))
    return std::nullopt;
  return extent;
}

bool PlacementPolicy::marks(const Binding& binding, const memory::ByteSet& lacking,
                            bool lost) const {
  if (!binding.markable || binding.filled || lacking.empty()) return false;
  const bool pinned = context_ && binding.pinned_for(*context_);
  return (lost || lacking.total() >= (pinned ? min_marked_pinned_bytes : min_marked_bytes)) &&
         lacking.runs().size() <= max_marked_runs &&
         std::ranges::all_of(lacking.runs(), [](const memory::Runs& runs) {
           return (runs.first.begin | runs.first.end | runs.stride) % sizeof(cl_uint) == 0;
         });
}

bool PlacementPolicy::compares(const Binding& binding, bool is_private) const {
  return binding.written() && !binding.sliced && !binding.combined() && !binding.is_image() &&
         !launch_.routine &&
         binding.bytes >= (is_private ? min_compared_private_bytes : min_compared_bytes);
}

memory::ByteSet PlacementPolicy::window(const Binding& binding) const {
  if (terms_.windows.empty()) return {};
  return terms_.windows[static_cast<std::size_t>(&binding - launch_.bindings.data())];
}

}  // namespace tandem::runtime
