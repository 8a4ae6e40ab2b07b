#include "execute/balanced_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stop_token>
#include <utility>

#include "execute/combine.hpp"

namespace tandem::runtime {
namespace {

/// How often to try again to abandon an overdue device that is using the caller's memory.
constexpr double overdue_check_seconds = 0.01;
/// After a marker survives, outputs are uploaded for this many launches before it is tried again.
constexpr int launches_without_marker = 100;
/// Keeping this much costs less than a CPU device's launch varies.
constexpr std::uint64_t free_snapshot_bytes = 128 * memory::KiB;

/// A surviving marker means running the piece again, which must do no harm.
bool can_run_twice(const Launch& launch) {
  return !launch.signature->facts.prints && !launch.routine &&
         std::all_of(launch.bindings.begin(), launch.bindings.end(), [&](const Binding& binding) {
           return binding.role == Binding::Role::input || binding.role == Binding::Role::output;
         });
}

std::string incomplete_outputs(const Launch& launch) {
  std::vector<std::string> names;
  for (const Binding& binding : launch.bindings) {
    if (binding.written()) names.push_back(launch.parameters()[binding.uses.front().index].name);
  }
  return names.empty() ? "It has no outputs."
                       : fmt::format("These outputs are incomplete: {}.", fmt::join(names, ", "));
}

}  // namespace

BalancedRun::BalancedRun(std::shared_ptr<const Launch> launch, ProfileEntry& profile_entry,
                         double origin, double repeated_seconds)
    : launch_(std::move(launch)),
      machine_(launch_->machine()),
      profile_entry_(profile_entry),
      origin_(origin),
      candidates_(*launch_),
      traffic_(machine_.descriptions),
      members_(launch_->members()),
      balancer_(plan(repeated_seconds)) {
  for (std::size_t d = 0; d < members_.size(); ++d)
    members_[d].log.open(origin, machine_.hardware[d].cpu);
}

schedule::Balancer BalancedRun::plan(double repeated_seconds) {
  using State = schedule::Candidate::State;
  if (profile_entry_.unmarked_launches > 0) {
    --profile_entry_.unmarked_launches;
  } else {
    may_mark_ = can_run_twice(*launch_);
  }
  schedule::Job job = candidates_.job(may_mark_);
  job.repeated_seconds = repeated_seconds;
  resident_ = job.resident;
  for (std::size_t d = 0; d < members_.size(); ++d) {
    const State state = job.devices[d].state;
    members_[d].depth = job.devices[d].depth;
    members_[d].stage = state == State::ready    ? Member::Stage::ready
                        : state == State::absent ? Member::Stage::gone
                                                 : Member::Stage::pending;
  }
  const std::lock_guard lock(profile_entry_.mutex);
  return {std::move(job), profile_entry_.profile};
}

std::optional<Report> BalancedRun::run() {
  const std::stop_callback on_stop(launch_->options.stop, [this] { machine_.changes.raise(); });
  Lock lock(mutex_);
  bool concluded = false;
  try {
    begin(lock);
  } catch (...) {
    ending_ = std::current_exception();
  }
  supervise(lock);
  over_ = true;
  lanes_wake_.notify_all();
  try {
    concluded = !ending_ && conclude();
  } catch (...) {
    ending_ = std::current_exception();
  }
  close();
  try {
    if (ending_) std::rethrow_exception(std::exchange(ending_, nullptr));
  } catch (const std::exception& error) {
    trace_failure(error.what());
    throw;
  }
  if (!concluded) {
    trace_failure("The devices' results conflict, so the kernel will run again on one.");
    return std::nullopt;
  }
  Report report = write_report();
  if (machine_.trace) machine_.trace->add(report);
  return report;
}

void BalancedRun::begin(Lock& lock) {
  // Every launch takes its turns in the same order, so none can wait for another in a circle.
  for (std::size_t d = 0; d < members_.size(); ++d) {
    if (members_[d].stage == Member::Stage::ready && balancer_.wants(d)) wait_for_device(d, lock);
  }
  start_ = memory::now();
  const std::optional<std::size_t> own = callers_device();
  if (!own) return;

  for (std::size_t d = 0; d < members_.size(); ++d) {
    if (d == *own || !members_[d].hold) continue;
    open_runner(d);
    (void)start_lane(d);  // Failing that, `tend` finds the device without one.
  }
  open_runner(*own);
  const schedule::Instruction step = balancer_.next(*own, 0);
  if (step.action != schedule::Instruction::Action::run) return;
  if (is_all_for(*own, step.piece) || !start_lane(*own, step.piece))
    perform_here(*own, step.piece, lock);
}

/// Nothing supervises the device meanwhile, so its gate has to keep the deadline.
void BalancedRun::perform_here(std::size_t device, schedule::Piece piece, Lock& lock) {
  Member& member = members_[device];
  if (has_company(device)) member.gate.set_deadline(start_ + balancer_.deadline(device));
  begin_task(member);
  perform(device, piece, lock);
  if (member.stage == Member::Stage::ready) member.gate.set_deadline(memory::never);
}

/// The device that this thread can feed itself, which saves waking a lane and being woken by it:
/// the only one, or in a brief launch a CPU that works in place, and so is waited for in any case.
std::optional<std::size_t> BalancedRun::callers_device() const {
  // A driver call that blocks would take this thread with it, which `isolate` must not allow.
  if (launch_->options.isolate || launch_->options.stop.stop_requested()) return std::nullopt;
  const double seconds = balancer_.expected_seconds();
  const bool brief = seconds > 0 && seconds < schedule::brief_launch_seconds;
  for (std::size_t d = members_.size(); d-- > 0;) {
    if (!members_[d].hold) continue;
    if (balancer_.alone() || (brief && machine_.hardware[d].cpu && candidates_.offer(d).in_place &&
                              !balancer_.share(d).empty()))
      return d;
  }
  return std::nullopt;
}

bool BalancedRun::is_all_for(std::size_t device, schedule::Piece piece) const {
  return piece.units == balancer_.share(device) || piece.units.size() == launch_->units.size();
}

void BalancedRun::supervise(Lock& lock) {
  while (true) {
    // Any change from here on ends the wait below, even one that this thread makes.
    const std::uint64_t seen = machine_.changes.count();
    double next_look = memory::never;
    try {
      tell_progress(lock);
      if (!ending_ && !balancer_.done() && launch_->options.stop.stop_requested()) {
        throw Cancelled(fmt::format("Kernel '{}' was cancelled. {}", launch_->kernel->name(),
                                    incomplete_outputs(*launch_)));
      }
      if (!ending_ && !balancer_.done()) next_look = balancer_.review(elapsed());
      for (std::size_t d = 0; d < members_.size(); ++d)
        next_look = std::min(next_look, tend(d, lock));
    } catch (...) {
      if (!ending_) ending_ = std::current_exception();
      next_look = 0;
    }

    const auto busy = [&](const Member& member) {
      return member.stage == Member::Stage::leaving ||
             (member.stage == Member::Stage::ready &&
              (member.tasks > 0 || (!ending_ && member.has_uncollected())));
    };
    const auto gone = [](const Member& member) {
      return member.stage == Member::Stage::gone && !member.benched;
    };
    if (!ending_ && std::all_of(members_.begin(), members_.end(), gone)) ending_ = total_failure();
    const bool over = ending_ || (balancer_.done() && units_told_ == balancer_.finished_units());
    if (over && std::none_of(members_.begin(), members_.end(), busy)) return;
    wait_for_change(seen, next_look, lock);
  }
}

double BalancedRun::tend(std::size_t device, Lock& lock) {
  Member& member = members_[device];
  const bool work_left = !ending_ && !balancer_.done();
  if (member.stage == Member::Stage::pending && work_left) admit(device);
  if (member.stage == Member::Stage::leaving) drop_if_out(device);
  if (member.benched && work_left && member.lanes == 0 && !has_ready_company(device))
    recall(device);

  if (member.stage != Member::Stage::ready) return memory::never;
  if (work_left && member.lanes == 0 && balancer_.wants(device)) {
    if (!acquire_device(device, lock)) return forgo_if_stalled(device);
    open_runner(device);
    if (!start_lane(device)) return work_without_lane(device, lock);
  }
  if (!ending_ && balancer_.done() && member.tasks == 0 && member.has_uncollected())
    start_collection(device, lock);
  return watch_for_hang(device);
}

/// The balancer may be keeping the remaining work for a device that another launch holds, while
/// that launch waits for one of ours. Once ours have stood idle for a while, they do that work.
double BalancedRun::forgo_if_stalled(std::size_t device) {
  constexpr double stall_seconds = 0.05;
  if (!launch_->options.split.empty() ||
      std::ranges::any_of(members_, [](const Member& member) { return member.tasks > 0; })) {
    return memory::never;
  }
  if (elapsed() < last_task_end_ + stall_seconds) return last_task_end_ + stall_seconds;
  members_[device].stage = Member::Stage::gone;
  balancer_.dropped(device, elapsed());
  announce_change();
  return memory::never;
}

double BalancedRun::work_without_lane(std::size_t device, Lock& lock) {
  if (launch_->options.isolate) {
    fail(device, no_thread, memory::DeviceContext::Health::working);
    return memory::never;
  }
  const schedule::Instruction step = balancer_.next(device, elapsed());
  if (step.action == schedule::Instruction::Action::run) perform_here(device, step.piece, lock);
  return step.until;
}

void BalancedRun::admit(std::size_t device) {
  using Need = Candidates::Need;
  using State = schedule::Candidate::State;
  const Need need = !has_ready_company(device) ? Need::essential
                    : balancer_.wants(device)  ? Need::wanted
                                               : Need::welcome;
  const State state = candidates_.update(device, need).state;
  if (state == State::ready) {
    join(device);
  } else if (state == State::absent) {
    members_[device].stage = Member::Stage::gone;
    balancer_.dropped(device, elapsed());
  } else {
    return;
  }
  announce_change();
}

void BalancedRun::recall(std::size_t device) {
  Member& member = members_[device];
  member.benched = false;
  member.runner.reset();
  member.gate.reopen();
  join(device);
  announce_change();
}

void BalancedRun::join(std::size_t device) {
  members_[device].stage = Member::Stage::ready;
  balancer_.joined(device, elapsed());
  members_[device].log.note_decision(Decision::Kind::joined, memory::now());
}

void BalancedRun::wait_for_device(std::size_t device, Lock& lock) {
  const double expected_seconds = balancer_.expected_seconds();
  const double begin = memory::now();
  lock.unlock();
  DeviceLock::Hold hold =
      machine_.device_lock(device).wait(expected_seconds, launch_->options.stop);
  lock.lock();
  queued_seconds_ += memory::now() - begin;
  members_[device].hold = std::move(hold);
}

bool BalancedRun::acquire_device(std::size_t device, Lock& lock) {
  DeviceLock::Hold& hold = members_[device].hold;
  if (hold) return true;

  // Waiting while holding another device could close a circle; and that one can do the work.
  if (std::any_of(members_.begin(), members_.end(), [](const Member& m) { return !!m.hold; })) {
    hold = machine_.device_lock(device).try_take(balancer_.expected_seconds());
  } else {
    wait_for_device(device, lock);
  }
  return hold != nullptr;
}

void BalancedRun::open_runner(std::size_t device) {
  Member& member = members_[device];
  if (member.runner || machine_.is_host(device)) return;
  const Offer& offer = candidates_.offer(device);
  const bool alone = balancer_.alone() && !disturbed_;
  const bool shares_cores = !alone && std::any_of(machine_.hardware.begin(),
                                                  machine_.hardware.begin() +
                                                      static_cast<std::ptrdiff_t>(members_.size()),
                                                  [](const auto& one) { return one.cpu; });
  if (shares_cores) member.gate.spare_cores();

  // A CPU device does not fail in mid-kernel and leave the process alive. Where it is the best
  // device alone, the kernel is as cheap as a copy of its data, and keeping one would double it.
  std::uint64_t updated_bytes = 0;
  for (const Binding& binding : launch_->bindings) {
    if (binding.updated()) updated_bytes += binding.bytes;
  }
  const bool trusted =
      alone && machine_.hardware[device].cpu && updated_bytes > free_snapshot_bytes;

  Placer::Terms placing{
      .in_place = offer.in_place,
      .exclusive = alone && !launch_->always_combine,
      .only_device = !has_company(device),
      .recoverable = has_company(device) && !trusted,
      .windows = candidates_.demand().windows(machine_.devices[device], offer.build->context.get(),
                                              balancer_.share(device))};
  member.runner.emplace(*launch_, offer.build,
                        PieceRunner::Terms{device, may_mark_, std::move(placing)}, member.gate,
                        traffic_);
}

double BalancedRun::watch_for_hang(std::size_t device) {
  Member& member = members_[device];
  if (member.tasks == 0 || !member.runner || !has_company(device)) return memory::never;
  double deadline = member.collecting ? member.collect_deadline : balancer_.deadline(device);
  deadline += member.runner->extra_seconds();
  if (elapsed() < deadline) return deadline;
  // A piece in the caller's memory has to be waited for, and may yet finish.
  if (member.gate.empty())
    fail(device, memory::TimedOut().what(), memory::DeviceContext::Health::hung);
  return elapsed() + overdue_check_seconds;
}

void BalancedRun::tell_progress(Lock& lock) {
  const std::uint64_t finished = balancer_.finished_units();
  const bool advanced = finished > units_told_;  // It falls when a device's pieces are redone.
  units_told_ = std::max(units_told_, finished);
  if (!advanced || ending_ || !launch_->options.progress) return;
  lock.unlock();
  try {
    launch_->options.progress(static_cast<double>(finished) /
                              static_cast<double>(launch_->units.size()));
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

std::exception_ptr BalancedRun::total_failure() const {
  std::string causes;
  for (std::size_t d = 0; d < members_.size(); ++d) {
    const std::string& error = members_[d].log.report.error;
    const std::string& cause = error.empty() ? candidates_.offer(d).note : error;
    if (!cause.empty()) causes += fmt::format("\n  {}: {}.", machine_.description(d).name, cause);
  }
  return std::make_exception_ptr(DeviceError(fmt::format(
      "Kernel '{}' could not be finished. {} Restore them and run it again; devices are reopened "
      "when next needed.{}",
      launch_->kernel->name(), incomplete_outputs(*launch_), causes)));
}

bool BalancedRun::conclude() {
  if (launch_->deferred()) {
    std::vector<const LaunchBuffers*> contributors;
    for (Member& member : members_) {
      if (member.log.report.items != 0) contributors.push_back(&member.runner->launch_buffers());
    }
    const double begin = memory::now();
    if (!combine_results(*launch_, contributors, traffic_)) return false;
    for (Member& member : members_) {
      if (member.log.report.items != 0 && member.runner->launch_buffers().has_private_results())
        member.log.note_stage(Activity::Stage::merge, begin, memory::now());
    }
  }
  {
    const std::lock_guard lock(profile_entry_.mutex);
    balancer_.update_profile(profile_entry_.profile, elapsed());
    taught_ = profile_entry_.unsaved = true;
  }
  if (resident_) {
    memory::Layout layout{.units = launch_->units.size(), .time = start_};
    for (std::size_t d = 0; d < members_.size(); ++d) layout.shares.push_back(balancer_.share(d));
    for (const Binding& binding : launch_->bindings) {
      if (binding.follows_shares()) binding.array.whole().set_layout(layout);
    }
  }

  for (std::size_t d = 0; d < machine_.devices.size(); ++d) {
    const DeviceReport& report = members_[d].log.report;
    if (report.error.empty() && report.items != 0) machine_.devices[d].worked();
  }
  return true;
}

void BalancedRun::close() {
  for (Member& member : members_) {
    member.gate.shut();
    if (member.runner && member.runner->marker_survived()) {
      profile_entry_.unmarked_launches = launches_without_marker;
    }
    if (member.runner && member.tasks == 0) {
      if (ending_ && member.stage == Member::Stage::ready)
        member.runner->launch_buffers().interrupt();
      member.runner.reset();
    }
    member.hold.reset();
  }
}

bool BalancedRun::has_company(std::size_t device) const {
  return std::any_of(members_.begin(), members_.end(), [&](const Member& other) {
    return &other != &members_[device] && (other.stage <= Member::Stage::ready || other.benched);
  });
}

bool BalancedRun::has_ready_company(std::size_t device) const {
  return std::any_of(members_.begin(), members_.end(), [&](const Member& other) {
    return &other != &members_[device] && other.stage == Member::Stage::ready;
  });
}

}  // namespace tandem::runtime
