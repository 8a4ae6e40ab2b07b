#include "plan/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "launch/image.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

using Readiness = schedule::Candidate::State;

/// A device whose specifications are this much better is faster however wrong they are.
constexpr double outclassing_ratio = 8;
/// How long a launch waits for a build, when another device could do the work.
constexpr double build_timeout_seconds = 120;

std::string_view first_error(std::string_view log) {
  const std::size_t error = std::min(log.find("error"), log.size());
  const std::size_t begin = error == log.size() ? 0 : log.rfind('\n', error) + 1;
  return log.substr(begin, log.find('\n', begin) - begin);
}

/// Work-items that keep all of a device busy.
double filling_items(const platform::Device& device, const Shape& shape) {
  const auto group = static_cast<double>(product(shape.group_on(device, device.max_group_items)));
  const double per_unit = device.info.kind == DeviceKind::cpu   ? 2 * group
                          : device.info.vendor == Vendor::intel ? 128  // Counts execution units.
                                                                : 2048;
  return device.info.compute_units * per_unit;
}

/// How many units at each end of a share read what a neighbour holds of an Array.
std::uint64_t halo_units(const Launch& launch) {
  const std::uint64_t middle = launch.units.size() / 2;
  const auto units = static_cast<double>(launch.units.size());
  double most = 0;
  for (const Binding& binding : launch.bindings) {
    if (!binding.array || !binding.sliced || binding.written() || middle == 0) continue;
    const memory::ByteSet shared =
        launch.footprint(binding, launch.box({middle / 2, middle})) &
        launch.footprint(binding, launch.box({middle, middle + memory::divide_up(middle, 2)}));
    if (shared.empty()) continue;
    most = std::max(most, 0.5 * static_cast<double>(shared.total()) * units /
                              static_cast<double>(binding.touched.total()));
  }
  return static_cast<std::uint64_t>(std::min(units, std::ceil(most)));
}

std::uint64_t wide_units(const Shape& shape) {
  for (unsigned d = 0; d < shape.dimensions; ++d) {
    if (d != shape.cut && shape.size[d] >= wide_extent) return 0;
  }
  return memory::divide_up(wide_extent, shape.grain(shape.cut));
}

bool groups_may_wait(const Launch& launch) {
  return !launch.routine && !launch.whole_because.empty() &&
         std::ranges::any_of(launch.signature->facts.usage, &analysis::Usage::may_be_polled);
}

/// A routine is the caller's code, which may not run once the call has returned. What a kernel
/// prints cannot be thrown away, and a part of a grid may come with only parts of its arrays.
schedule::Job::Shadows shadows_of(const Launch& launch) {
  using enum schedule::Job::Shadows;
  if (launch.routine || launch.signature->facts.prints || launch.shape.part ||
      launch.options.host || launch.options.isolate)
    return none;
  if (std::ranges::any_of(launch.bindings, &Binding::gap_bytes)) return too_large;
  const bool has_parts = launch.signature->rewritten && !groups_may_wait(launch) &&
                         launch.shape.grouping != Shape::Grouping::by_driver;
  return has_parts ? parts : whole;
}

/// A launch on these Arrays has left some of them on the device.
bool holds_data(const Launch& launch, std::size_t device) {
  return std::ranges::any_of(launch.bindings, [&](const Binding& binding) {
    if (!binding.follows_shares()) return false;
    const std::vector<schedule::Range> shares = binding.array.whole().layout().shares;
    return device < shares.size() && !shares[device].empty();
  });
}

/// A device that starts late can still take its part, so nothing is lost by starting without it.
bool can_be_joined(const Launch& launch) {
  return launch.whole_because.empty() && !launch.deferred() &&
         std::ranges::none_of(launch.bindings, &Binding::stays);
}

/// The device is still at work that no launch waits for, and this one can start without it.
bool is_better_awaited(const Launch& launch, std::size_t device, const Build& build) {
  if (build.context->stragglers > 0) return !holds_data(launch, device);
  return launch.machine().devices[device].in_shadow_run && can_be_joined(launch);
}

/// Why the device cannot run the launch, or nothing if it can.
std::string obstacle(const Launch& launch, Build& build) {
  for (const std::shared_ptr<const Launch>& one : launch.chain) {
    if (std::string note = obstacle(*one, build); !note.empty()) return note;
  }
  for (unsigned d = 0; d < launch.shape.dimensions; ++d) {
    const std::uint64_t end = launch.shape.offset[d] + launch.shape.size[d];
    if (build.context->device.address_bits < 64 && end > std::numeric_limits<cl_uint>::max())
      return fmt::format("it has 32-bit ids, and the grid ends at {}; use a smaller grid", end);
  }
  if (const auto& routine = launch.routine)
    return routine->objection ? routine->objection(build.context->device.info) : "";
  const BuiltKernel* const kernel = build.find(launch.kernel->name());
  if (const auto refusal = build.refusals.find(launch.kernel->name());
      refusal != build.refusals.end())
    return "its driver refuses the kernel: " + refusal->second;
  if (!kernel) return "the preprocessor leaves it without this kernel";
  if (!launch.can_run_on(*kernel)) {
    return kernel->rewritten ? "the preprocessor gives it a different kernel"
                             : "for it, the kernel " + kernel->facts.obstacle;
  }
  const platform::Device& device = build.context->device;
  const Triple& group = launch.shape.group;
  const std::size_t max_items = kernel->largest_group(device);
  if (memory::times(memory::times(group[0], group[1]), group[2]) > max_items ||
      !std::equal(group.begin(), group.end(), device.max_group_extent.begin(), std::less_equal())) {
    return fmt::format(
        "it runs this kernel in work-groups of at most {} items, not {} x {} x {}; use a smaller "
        "local size",
        max_items, group[0], group[1], group[2]);
  }

  std::uint64_t local_bytes = kernel->own_local_bytes;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    if (const auto* local = std::get_if<Local>(&launch.arguments[i])) {
      local_bytes = memory::plus(local_bytes, memory::times(local->count, local->type.size));
    }
    const auto* const memory = std::get_if<Memory>(&launch.arguments[i]);
    if (!memory || !memory->shape) continue;
    try {
      std::string note = image_obstacle(*build.context, launch.parameters()[i], *memory);
      if (!note.empty()) return note;
    } catch (const cl::Error& error) {
      return platform::describe(error);
    }
  }
  if (local_bytes <= device.local_memory_bytes) return {};
  return fmt::format("it has {} bytes of local memory, and the kernel needs {}; ask for less",
                     device.local_memory_bytes, local_bytes);
}

}  // namespace

Candidates::Candidates(const Launch& launch)
    : launch_(launch), machine_(launch.machine()), demand_(launch), offers_(launch.members()) {
  ProgramState& program = launch.kernel->program();
  const std::vector<double> split = weights();
  double awaited_until = 0;
  for (Need need = Need::welcome;;) {
    const std::uint64_t version = program.version();
    bool awaited = false;
    for (std::size_t d = 0; d < offers_.size(); ++d) {
      const bool weighted =
          !split.empty() && split[d] > 0 && !machine_.is_host(d) && !machine_.devices[d].resting();
      const Offer& offer = update(d, weighted ? Need::essential : need);
      awaited = awaited || (weighted && offer.state == Readiness::building);
    }
    awaited = awaited || (split.empty() && is_worth_waiting_for_a_build());
    if (awaited && awaited_until == 0) awaited_until = memory::now() + build_timeout_seconds;
    if (any(Readiness::ready) && (!awaited || memory::now() > awaited_until)) return;
    if (launch.options.stop.stop_requested()) launch.cancel();
    if (any(Readiness::building) && program.wait_for_news(version)) continue;
    if (need == Need::essential) give_up();
    need = need == Need::welcome ? Need::wanted : Need::essential;
  }
}

/// Arrays stay where their first launch puts them, and the launches that follow go where they are.
bool Candidates::is_worth_waiting_for_a_build() const {
  double best[2]{};  // Of the devices that are ready, and of those that are building.
  for (std::size_t d = 0; d < machine_.devices.size(); ++d) {
    const bool building =
        offer(d).state == Readiness::building && !machine_.devices[d].recovering();
    if (building || offer(d).state == Readiness::ready)
      best[building] = std::max(best[building], machine_.hardware[d].speed_guess);
  }
  return best[1] > outclassing_ratio * best[0] &&
         std::ranges::any_of(launch_.bindings, &Binding::stays);
}

const Offer& Candidates::update(std::size_t device, Need need) {
  Entry& entry = offers_[device];
  Offer& offer = entry.offer;
  if (launch_.options.device.value_or(device) != device || gives_way_to_host(device)) return offer;
  if (machine_.is_host(device)) return offer = {.state = Readiness::ready, .in_place = true};

  ProgramState& program = launch_.kernel->program();
  DeviceState& state = machine_.devices[device];
  BuildStatus status = program.status(device);
  const bool may_be_in_place = machine_.options.in_place && !launch_.options.isolate;
  const bool held_back = need != Need::essential && machine_.holds_back(device);
  offer = {.in_place = may_be_in_place && !machine_.hardware[device].has_own_memory};

  const bool started = entry.wait.begin != memory::never;
  if (started && status.stage != BuildStatus::Stage::building)
    entry.wait.end = std::min(entry.wait.end, memory::now());

  if (status.stage == BuildStatus::Stage::refused) {
    offer.note = fmt::format("it cannot build the kernel: {}", first_error(program.log(device)));
    offer.failed = true;
  } else if (status.stage == BuildStatus::Stage::unbuilt && started) {
    offer.note = state.last_failure();
    offer.failed = true;
  } else if (held_back || (need == Need::welcome && state.asleep())) {
    offer.state = Readiness::asleep;
    if (state.resting()) offer.note = "it is resting after a failure: " + state.last_failure();
  } else if (status.stage != BuildStatus::Stage::built) {
    program.start(device);
    if (!started) entry.wait.begin = memory::now();
    if (state.recovering())
      offer.note = "it is being reopened after a failure: " + state.last_failure();
    offer.state = Readiness::building;
  } else if (need != Need::essential && is_better_awaited(launch_, device, *status.build)) {
    offer.state = Readiness::building;
  } else {
    offer.in_place = may_be_in_place && status.build->context->opencl.in_place_alignment != 0;
    offer.note = obstacle(launch_, *status.build);
    if (offer.note.empty()) offer.note = demand_.obstacle(state, *status.build, offer.in_place);
    if (offer.note.empty()) offer.state = Readiness::ready;
    offer.build = std::move(status.build);
  }
  return offer;
}

bool Candidates::gives_way_to_host(std::size_t device) const {
  return launch_.options.host && !launch_.options.device && !machine_.is_host(device) &&
         machine_.hardware[device].shares_host_cores;
}

std::vector<double> Candidates::weights() const {
  std::vector<double> split = launch_.options.split;
  if (split.empty()) return split;
  split.resize(offers_.size());
  for (std::size_t d = 0; d < split.size(); ++d) {
    if (gives_way_to_host(d)) split.back() += std::exchange(split[d], 0);
  }
  return split;
}

bool Candidates::any(Readiness state) const {
  return std::any_of(offers_.begin(), offers_.end(),
                     [&](const Entry& entry) { return entry.offer.state == state; });
}

void Candidates::give_up() const {
  std::string causes;
  bool unsuitable = false;
  for (std::size_t d = 0; d < offers_.size(); ++d) {
    if (offer(d).note.empty()) continue;
    causes += fmt::format("\n  {}: {}.", machine_.description(d).name, offer(d).note);
    unsuitable = unsuitable || !offer(d).failed;
  }
  if (unsuitable)
    throw ArgumentError(
        fmt::format("Kernel '{}' suits no device.{}", launch_.kernel->name(), causes));
  throw DeviceError(fmt::format("Kernel '{}' has no working device. No output was changed.{}",
                                launch_.kernel->name(), causes));
}

schedule::Job Candidates::job(bool may_mark) const {
  const Shape& shape = launch_.shape;
  const RunOptions& options = launch_.options;
  schedule::Job job{
      .kernel = reinterpret_cast<std::uintptr_t>(launch_.kernel.get()),
      .units = launch_.units.size(),
      .items_per_unit = static_cast<double>(shape.items()) / static_cast<double>(shape.units()),
      .variant = hash_scalars(launch_.arguments),
      .wide_units = wide_units(shape),
      .divisible = launch_.whole_because.empty(),
      .repeatable = !launch_.signature->facts.prints,
      .groups_may_wait = groups_may_wait(launch_),
      .shadows = shadows_of(launch_),
      .deferred = launch_.deferred(),
      .watched = options.progress || options.stop.stop_possible(),
      .split = weights(),
      .devices = std::vector<schedule::Candidate>(offers_.size())};
  job.halo_units = halo_units(launch_);
  for (const Binding& binding : launch_.bindings) {
    const auto bytes = static_cast<double>(binding.touched.total());
    if (binding.sliced) job.bytes_per_unit += bytes / static_cast<double>(job.units);
    if (!binding.sliced) job.whole_bytes += bytes;
  }
  describe_residence(job);

  const auto present = static_cast<std::uint64_t>(std::ranges::count_if(
      offers_, [](auto& entry) { return entry.offer.state != Readiness::absent; }));
  const schedule::Range even_share{0, memory::divide_up(job.units, job.divisible ? present : 1)};
  for (std::size_t d = 0; d < offers_.size(); ++d) {
    schedule::Candidate& candidate = job.devices[d];
    candidate.state = offer(d).state;
    if (!job.split.empty() && candidate.state != Readiness::ready) job.split[d] = 0;
    if (candidate.state == Readiness::absent) continue;
    candidate.busy_seconds = machine_.device_lock(d).busy_seconds();
    if (machine_.is_host(d)) {
      candidate.fill_units = machine_.host_device.compute_units;
      continue;
    }
    const DeviceState& device = machine_.devices[d];
    candidate.in_shadow_run = device.in_shadow_run;
    candidate.fill_units = static_cast<std::uint64_t>(
        std::ceil(std::max(1.0, filling_items(device.device(), shape) / job.items_per_unit)));
    demand_.estimate(
        device,
        {.context = offer(d).build ? offer(d).build->context.get() : nullptr,
         .in_place = offer(d).in_place,
         .may_mark = may_mark,
         .share = candidate.held.empty() || !job.divisible ? even_share : candidate.held},
        candidate);
  }
  if (std::all_of(job.split.begin(), job.split.end(), std::logical_not())) job.split.clear();
  return job;
}

void Candidates::describe_residence(schedule::Job& job) const {
  // Between devices that all share the host's memory, only images would move.
  const bool all_share = std::ranges::all_of(offers_, [](const Entry& entry) {
    return entry.offer.in_place || entry.offer.state == Readiness::absent;
  });
  const auto units = static_cast<double>(job.units);
  memory::Layout latest;
  for (const Binding& binding : launch_.bindings) {
    if (all_share && !(binding.is_image() && binding.sliced)) continue;
    // An input with no reach also ties the launch to its devices, if the host lacks it.
    if (!binding.follows_shares() && (!binding.stays || binding.array.is_on_host(binding.touched)))
      continue;
    job.resident = true;
    job.move_bytes_per_unit += static_cast<double>(binding.bytes) / units;
    memory::Layout layout = binding.array.whole().layout();
    if (layout.shares.size() == offers_.size() && layout.time > latest.time)
      latest = std::move(layout);
  }
  job.residence = latest.residence;
  // Another kernel may have cut the same arrays into other units.
  const auto scaled = [&](std::uint64_t unit) {
    return static_cast<std::uint64_t>(
        std::llround(static_cast<double>(unit) * units / static_cast<double>(latest.units)));
  };
  for (std::size_t d = 0; d < latest.shares.size(); ++d) {
    job.devices[d].held = {scaled(latest.shares[d].begin), scaled(latest.shares[d].end)};
  }
}

}  // namespace tandem::runtime
