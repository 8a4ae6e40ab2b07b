#include "execute/device_setup.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace tandem::runtime {

void wait_for_device(RunState& run, std::size_t device, RunLock& lock) {
  const double expected_seconds = run.balancer.expected_seconds();
  const double begin = memory::now();
  lock.unlock();
  DeviceLock::Hold hold =
      run.machine.device_lock(device).wait(expected_seconds, run.launch->options.stop);
  lock.lock();
  run.queued_seconds += memory::now() - begin;
  run.participants[device].hold = std::move(hold);
}

bool acquire_device(RunState& run, std::size_t device, RunLock& lock) {
  DeviceLock::Hold& hold = run.participants[device].hold;
  if (hold) return true;

  // Waiting while holding another device could deadlock, and that device can do the work.
  if (std::ranges::any_of(run.participants, [](const Participant& one) { return !!one.hold; })) {
    hold = run.machine.device_lock(device).try_take(run.balancer.expected_seconds());
  } else {
    wait_for_device(run, device, lock);
  }
  return hold != nullptr;
}

void open_runner(RunState& run, std::size_t device) {
  Participant& participant = run.participants[device];
  const Machine& machine = run.machine;
  const Launch& launch = *run.launch;
  if (participant.runner || machine.is_host(device)) return;
  const Offer& offer = run.candidates.offer(device);
  const bool alone = run.balancer.alone() && !run.dropped_a_device;
  const auto hardware = std::span(machine.hardware).first(run.participants.size());
  if (!alone && std::ranges::any_of(hardware, &schedule::Hardware::shares_host_cores))
    participant.gate.spare_cores();

  std::uint64_t updated_bytes = 0;
  for (const Binding& binding : launch.bindings) {
    if (binding.updated()) updated_bytes += binding.bytes;
  }
  const bool can_move = run.others_available(device);
  Placer::Terms placing{
      .in_place = offer.in_place,
      .exclusive = alone && !launch.always_combine,
      .only_device = !can_move,
      .recoverable = can_move && !needs_no_old_values(machine.devices[device].device(),
                                                      updated_bytes, alone, can_move),
      .packs = run.candidates.demand().packs(run.machine.devices[device], *offer.build),
      .windows = run.candidates.demand().windows(
          run.machine.devices[device], offer.build->context.get(), run.balancer.share(device))};
  // A device that is resting after a failure may be gone for good, and this one the last.
  if (!launch.options.host) {
    participant.gate.give_up_only_if([&machine = run.machine, device] {
      return machine.has_working_device_besides(machine.devices[device]);
    });
  }
  participant.runner.emplace(launch, offer.build,
                             PieceRunner::Terms{device, run.may_mark, std::move(placing)},
                             participant.gate, run.traffic, run.outputs_touched);
}

}  // namespace tandem::runtime
