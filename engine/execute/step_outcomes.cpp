// How a DeviceExecutor learns that queued steps have ended, and takes back those that failed.
#include <algorithm>

#include "execute/device_executor.hpp"

namespace tandem::runtime {
namespace {

/// A device counts as hung after this long, plus so many times what its work should take.
constexpr double hang_seconds = 3;
constexpr double hang_factor = 20;
/// It gets this much longer if its driver may be compiling, or if abandoning it would lose data.
constexpr double extra_hang_seconds = 20;

bool is_known_complete(const cl::Event& event) {
  cl_int status = CL_QUEUED;
  clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr);
  return status == CL_COMPLETE;
}

/// Of what these submissions have written in place, records the parts of Arrays whose old values
/// they would need in order to run again as lost. Returns the addresses of such parts of ranges.
memory::ByteSet lose_overwritten(std::span<Submission* const> submissions) {
  memory::ByteSet used;
  memory::ByteSet written;
  memory::ByteSet overwritten;
  for (const Submission* submission : submissions) {
    if (!submission->started) continue;
    const Step& step = *submission->step;
    const auto origin = [&](const Operand& operand) {
      return static_cast<std::int64_t>(
          memory::addresses_of(operand.host(submission->arguments), {}).begin);
    };
    const bool has_doubtful_input = std::ranges::any_of(step.operands, [&](const Operand& one) {
      return one.is_copied_input() || (one.role != Binding::Role::output &&
                                       written.overlaps(one.bytes.shifted(origin(one))));
    });
    for (const Operand& operand : step.operands) {
      const memory::ByteSet addresses = operand.bytes.shifted(origin(operand));
      if (operand.kind == PlacementKind::in_place && operand.written()) {
        const memory::ByteSet gone =
            operand.can_be_rewritten(has_doubtful_input) ? addresses & used : addresses;
        const memory::ArrayPart array = operand.array(submission->arguments);
        if (array) array.whole().lose(array.in(gone.shifted(-origin(operand))));
        if (!array) overwritten += gone;
      }
      used += addresses;
      if (operand.written()) written += addresses;
    }
  }
  return overwritten;
}

}  // namespace

void DeviceExecutor::set_deadline(memory::Gate& gate, double expected_seconds) const {
  // The last device is never abandoned, since a long kernel looks just like a hang.
  if (machine_.devices.size() > 1)
    gate.set_deadline(memory::now() + hang_seconds + hang_factor * expected_seconds);
}

void DeviceExecutor::await(std::span<Submission* const> submissions, bool may_abandon) const {
  const Submission& last = *submissions.back();
  memory::DeviceContext& context = *last.step->context;
  double seconds = 0;
  bool in_place = false;
  for (const Submission* submission : submissions) {
    seconds += submission->step->seconds;
    in_place = in_place || submission->step->in_place;
  }
  // A kernel that works on the caller's memory cannot be abandoned.
  if (in_place) return memory::require_success(context.kernels.outlast(last.commands.back()));

  memory::Gate gate;
  if (may_abandon) set_deadline(gate, seconds);
  gate.give_up_only_if(
      [&] { return machine_.has_working_device_besides(machine_.devices[last.step->device]); });
  if (last.step->is_split || context.is_cpu()) gate.spare_cores();
  try {
    gate.await(last.commands.back());
  } catch (const memory::TimedOut&) {
    if (!context.is_cpu() && !risks_only_copy(submissions)) throw;
    gate.postpone_deadline(extra_hang_seconds);
    gate.await(last.commands.back());
  }
  try {
    for (const Submission::Download& download : last.downloads) {
      if (!download.optional_commands.empty()) gate.await(download.optional_commands.back());
    }
  } catch (const cl::Error&) {  // NOLINT(bugprone-empty-catch): `complete` skips that download.
  } catch (const memory::TimedOut&) {
    context.retire(memory::DeviceContext::Health::hung);
  }
}

/// Whether abandoning the device would lose data. Steps behind these would be taken back too.
bool DeviceExecutor::risks_only_copy(std::span<Submission* const> submissions) const {
  const auto is_at_risk = [&](const Operand& one) {
    return one.kind == PlacementKind::resident &&
           (one.image || (one.written() && (submissions.size() > 1 || !one.filled)));
  };
  return last_resident_write_ > submissions.back()->ticket ||
         std::ranges::any_of(submissions, [&](const Submission* one) {
           return std::ranges::any_of(one->step->operands, is_at_risk);
         });
}

std::size_t DeviceExecutor::count_succeeded(std::span<Submission* const> submissions,
                                            std::exception_ptr& failure) {
  std::size_t succeeded = 0;
  try {
    for (std::size_t i = 0; i < submissions.size(); ++i) {
      if (!std::ranges::all_of(submissions[i]->commands, memory::completed)) break;
      if (submissions[i]->marked) succeeded = i + 1;
    }
  } catch (const cl::Error&) {
    failure = std::current_exception();  // A command's own status says more than a wait does.
  }
  if (std::ranges::none_of(submissions.first(succeeded), &Submission::without_event))
    return succeeded;

  // A kernel's failure may have shown in a command that is no step's, and not in the mark.
  memory::DeviceContext& context = *submissions.front()->step->context;
  const std::lock_guard no_reads(context.reading_behind_tickets);
  if (!context.failed_behind_tickets) return succeeded;
  failure = std::make_exception_ptr(
      cl::Error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command on the device"));
  return 0;
}

void DeviceExecutor::complete(Submission& submission) {
  const Step& step = *submission.step;
  memory::DeviceContext& context = *step.context;
  context.confirmed_ticket.store(submission.ticket, std::memory_order_release);
  for (auto& [index, bytes, round, optional_commands] : submission.downloads) {
    --downloads_in_flight_;
    if (!std::ranges::all_of(optional_commands, is_known_complete)) continue;
    const Operand& operand = step.operands[index];
    if (const memory::ArrayPart array = operand.array(submission.arguments)) {
      array.whole().deliver(context, submission.ticket, array.in(bytes), round.copies);
    } else {
      context.host->team().copy(round.copies);
    }
    for (const memory::StagingPool::Loan& slot : round.slots) slot->last_use = {};
  }
  submission.downloads.clear();
  submission.commands.clear();
  submission.buffers.clear();
}

memory::ByteSet DeviceExecutor::undo(std::span<Submission* const> submissions) {
  memory::DeviceContext& context = *submissions.front()->step->context;
  try {
    context.kernels.flush();  // First, or the launch thread could start a kernel after the wait.
  } catch (const cl::Error&) {
  }
  if (std::ranges::any_of(submissions, [](const Submission* one) { return one->step->in_place; })) {
    context.kernels.insist_on_flush();
    clFinish(context.kernels.raw());
  }
  host_buffers_.forget();

  for (std::size_t i = submissions.size(); i-- > 0;) {
    const Submission& submission = *submissions[i];
    for (const Submission::Change& change : submission.changes)
      change.array->undo_queued(context, change.on_device, change.was_on_host);
    // A hung upload may yet read an Array's pinned memory.
    for (const Operand& operand : submission.step->operands) {
      const auto& array = operand.memory(submission.arguments).array;
      if (auto pinned = array ? array->pinned_for(context) : nullptr)
        context.retire(context.health(), {&pinned, 1});
    }
    downloads_in_flight_ -= static_cast<unsigned>(submission.downloads.size());
  }
  // Only now, since the values that a later step found on the host may be among these.
  memory::ByteSet overwritten = lose_overwritten(submissions);
  for (Submission* submission : submissions) submission->reset();
  return overwritten;
}

}  // namespace tandem::runtime
