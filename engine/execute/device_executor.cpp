// How steps are put in a device's queue. step_outcomes.cpp has what follows.
#include "execute/device_executor.hpp"

#include <algorithm>
#include <utility>

#include "execute/routine_piece.hpp"

namespace tandem::runtime {
namespace {

using Kind = PlacementKind;
using memory::TransferBatch;

/// On NVIDIA an event adds half to the cost of a short launch, and a flush a quarter. So there is a
/// mark only after this many steps or this much work, and a flush after a little less.
constexpr unsigned max_unmarked_steps = 256;
constexpr double max_unmarked_seconds = 5e-3;
constexpr double max_unflushed_seconds = 1e-3;
/// A run of this many kernels, each of which takes less than this long even when it is launched
/// alone, may be bound by the host. Fewer do not repay moving the driver's state to another core.
constexpr unsigned min_run_for_launch_thread = 8;
constexpr double max_seconds_for_launch_thread = 100e-6;
/// A shorter kernel does not repay the events by which queues wait for each other.
constexpr double min_seconds_to_overlap = 200e-6;
/// Each takes a pinned slot, so results are fetched in advance only while there are few.
constexpr unsigned max_early_downloads = 8;
constexpr std::uint64_t max_halo_bytes = memory::StagingPool::slot_bytes;

memory::QueuedUse use_of(const Submission& submission, const Operand& operand) {
  const Step& step = *submission.step;
  return {.ticket = submission.ticket,
          .reads = operand.role != Binding::Role::output,
          .writes = operand.written(),
          .as_image = operand.image.has_value(),
          .takes_packed = !operand.packed_window.empty(),
          .only_downloads = step.is_copy() && step.downloads && !step.overlaps_transfers};
}

memory::Transfer staged_transfer(const Submission& submission, std::size_t index) {
  const Operand& operand = submission.step->operands[index];
  const memory::DeviceContext& context = *submission.step->context;
  memory::Transfer transfer{.buffer = &submission.staged[index]->buffer,
                            .origin = operand.extent.origin,
                            .host = operand.host(submission.arguments),
                            .bytes = operand.bytes,
                            .packing = operand.extent.packing,
                            .image = submission.staged[index]->image.get()};
  if (operand.image && operand.image->host) return transfer;
  auto pinned = context.host->pinned_at(memory::addresses_of(transfer.host, operand.bytes.hull()));
  if (pinned && pinned->belongs_to(context.opencl.handle)) transfer.direct = std::move(pinned);
  return transfer;
}

std::shared_ptr<const memory::Allocation> allocate_staged(const Step& step,
                                                          const Operand& operand) {
  memory::DeviceMemory& memory = step.context->memory;
  return operand.image ? memory.allocate(*operand.image) : memory.allocate(operand.extent.bytes);
}

}  // namespace

void Submission::reset() {
  commands.clear();
  buffers.clear();
  changes.clear();
  downloads.clear();
  staged.clear();
  fetched.clear();
  marked = started = without_event = outdates_plan = false;
  bytes_in = bytes_out = 0;
}

DeviceExecutor::Outcome DeviceExecutor::submit(Submission& submission, Conditions conditions) {
  const Step& step = *submission.step;
  memory::DeviceContext& context = *step.context;
  submission.ticket = ++context.last_ticket;
  // A window that stayed behind could not be evicted, and could outlive its context.
  const auto clear = [](std::vector<Location>* locations) { locations->clear(); };
  const std::unique_ptr<std::vector<Location>, decltype(clear)> in_hand(&locations_);
  if (const Outcome outcome = look_up(submission, conditions); outcome != Outcome::queued)
    return outcome;

  // A thread that waited may have added a mark of its own.
  if (conditions.idle) {
    unmarked_steps_ = 0;
    unmarked_seconds_ = 0;
  }
  for (std::size_t i = 0; i < step.operands.size(); ++i) place(submission, i);
  {
    const std::lock_guard lock(context.launching);
    const KernelCall::Route route = route_for(submission, conditions);
    step.kernel          ? enqueue_kernel(submission, route)
    : submission.routine ? enqueue_routine(submission, route)
                         : enqueue_copy(submission, route);
    // The thread flushes by itself, and a mark would have to wait for it.
    if (route == KernelCall::Route::launch_thread) unflushed_seconds_ = unmarked_seconds_ = 0;
    if (step.in_place && !context.opencl.coherent) host_buffers_.note_queued();
  }
  // Every Array learns of the step before anything else can fail.
  for (std::size_t i = 0; i < step.operands.size(); ++i) record_use(submission, i);
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    if (!locations_[i].to_download.empty()) request_download(submission, i);
  }
  pace(submission, conditions.watched);
  return Outcome::queued;
}

KernelCall::Route DeviceExecutor::route_for(const Submission& submission, Conditions conditions) {
  using Route = KernelCall::Route;
  const Step& step = *submission.step;
  const bool is_plain =
      step.kernel && !step.stages && submission.commands.empty() && !conditions.watched;
  if (conditions.idle || !is_plain) last_run_length_ = std::exchange(run_length_, 0);
  run_length_ += is_plain && run_length_ < min_run_for_launch_thread;
  // A CPU's events cost nothing. Beside other devices, a failure must not pass for that of a
  // neighbour's read.
  if (step.context->is_cpu() || step.is_split) return Route::with_event;
  if (step.is_narrow && !step.stages && !step.in_place && step.seconds > min_seconds_to_overlap)
    return Route::beside;
  return is_plain && step.seconds < max_seconds_for_launch_thread &&
                 std::max(run_length_, last_run_length_) == min_run_for_launch_thread &&
                 step.context->kernels.wake_launch_thread()
             ? Route::launch_thread
             : Route::without_event;
}

/// Finds the operands, and changes nothing that a later try would mind.
DeviceExecutor::Outcome DeviceExecutor::look_up(const Submission& submission,
                                                Conditions conditions) {
  const Step& step = *submission.step;
  // The host must not touch memory on which the device may be working.
  const bool may_be_in_use = step.context->opencl.in_place_alignment != 0 && !conditions.idle &&
                             host_buffers_.any_in_use();
  bool blocks = false;
  locations_.resize(step.operands.size());
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const Operand& operand = step.operands[i];
    const memory::ArrayPart array = operand.array(submission.arguments);
    bool copies = operand.kind == Kind::staged;
    if (operand.kind == Kind::resident) {
      memory::Presence& presence = locations_[i].presence;
      presence = array.look_up(*step.context, operand.bytes, use_of(submission, operand));
      if (presence.has_other_window && !conditions.idle) return Outcome::needs_idle;
      const memory::ByteSet& lacking =
          presence.window.allocation ? presence.lacking : operand.bytes;
      copies = !operand.filled && !lacking.empty();
      blocks |= presence.has_other_window ||
                (copies && (lacking.total() > small_transfer_bytes || !array.is_on_host(lacking)));
    } else if (operand.kind == Kind::in_place) {
      const bool fetches = array && !array.is_on_host(operand.bytes);
      const bool clashes = host_buffers_.clashes(*step.context, operand, submission.arguments);
      if ((fetches || clashes) && !conditions.idle) return Outcome::needs_idle;
      blocks |= fetches;
    }
    if (copies && may_be_in_use) return Outcome::needs_idle;
  }
  return blocks && !conditions.may_block ? Outcome::would_block : Outcome::queued;
}

void DeviceExecutor::place(Submission& submission, std::size_t index) {
  const Step& step = *submission.step;
  const Operand& operand = step.operands[index];
  if (operand.kind == Kind::resident) return place_resident(submission, index);

  Location& location = locations_[index];
  location.origin = operand.extent.origin;
  location.packing = operand.extent.packing;
  location.buffer = nullptr;
  const memory::ArrayPart array = operand.array(submission.arguments);
  if (array && !operand.filled) fetch(submission, array, operand.bytes);
  if (operand.kind == Kind::staged) return place_staged(submission, index);
  // An eviction from another device must not write the old values over the new.
  if (array && operand.filled) array.discard(operand.bytes);
  auto buffer = host_buffers_.wrap(*step.context, operand, submission.arguments);
  location.buffer = buffer.get();
  location.handle = (*buffer)();
  submission.buffers.push_back(std::move(buffer));
}

void DeviceExecutor::place_staged(Submission& submission, std::size_t index) {
  const Step& step = *submission.step;
  const Operand& operand = step.operands[index];
  // A small copy goes straight between the host and the Array's window.
  if (step.is_copy() && !step.overlaps_transfers) return;
  submission.staged.resize(step.operands.size());
  std::shared_ptr<const memory::Allocation>& allocation = submission.staged[index];
  const bool has_arrived = allocation != nullptr;
  if (!has_arrived) allocation = allocate_staged(step, operand);
  Location& location = locations_[index];
  location.buffer = &allocation->buffer;
  location.image = allocation->image.get();
  location.handle = location.image ? location.image->handle()() : allocation->buffer();
  if (!has_arrived && !operand.filled) upload_to(submission, operand, location, operand.bytes);
}

void DeviceExecutor::place_resident(Submission& submission, std::size_t index) {
  const Step& step = *submission.step;
  const Operand& operand = step.operands[index];
  const memory::ArrayPart array = operand.array(submission.arguments);
  memory::DeviceContext& context = *step.context;
  Location& location = locations_[index];
  memory::Presence& presence = location.presence;
  if (!presence.window.allocation) {
    const auto begin = static_cast<std::uint64_t>(operand.extent.origin);
    const bool packs = !operand.packed_window.empty();
    // The window is not evicted while this copy of it exists.
    const memory::Window window =
        array.reside(step.context,
                     packs ? operand.packed_window
                           : memory::ByteSet(memory::Bytes{begin, begin + operand.extent.bytes}),
                     operand.size, packs);
    presence = array.look_up(context, operand.bytes, use_of(submission, operand));
  }
  location.buffer = &presence.window.allocation->buffer;
  location.handle = (*location.buffer)();
  location.origin = presence.window.origin;
  location.packing = presence.window.packing;
  submission.buffers.push_back(std::move(presence.window.allocation));
  if (presence.image) {
    location.image = presence.image.get();
    location.origin = presence.image_origin;
    submission.buffers.push_back(std::move(presence.image));
  }

  const bool uploads = !operand.filled && !presence.lacking.empty();
  if (presence.is_behind_image) {
    array.whole().update_window(context, array.in(operand.image ? presence.lacking : operand.bytes),
                                submission.commands);
  }
  if (uploads) {
    fetch(submission, array, presence.lacking);
    submission.changes.push_back({&array.whole(), array.in(presence.lacking)});
    upload_to(submission, operand, location, presence.lacking);
    array.uploaded(context, presence.lacking, /*as_image=*/false);
  }
  if (operand.image) {
    auto use = array.use_as_image(context, *operand.image,
                                  operand.filled ? memory::ByteSet() : operand.bytes, {});
    location.handle = use.image->handle()();
    submission.buffers.push_back(std::move(use.image));
    for (cl::Event& command : use.commands) submission.commands.push_back(std::move(command));
  }
}

void DeviceExecutor::fetch(Submission& submission, const memory::ArrayPart& array,
                           const memory::ByteSet& bytes) const {
  // Even if the bytes are on the host, `HaloHistory` has to record a read by one of several
  // devices.
  if (!submission.step->is_split && array.is_on_host(bytes)) return;
  memory::Traffic traffic(machine_.descriptions);
  array.fetch(bytes, &traffic);
  submission.fetched.resize(machine_.descriptions.size());
  for (std::size_t d = 0; d < machine_.descriptions.size(); ++d)
    submission.fetched[d] += traffic.of(machine_.descriptions[d])->out;
}

void DeviceExecutor::upload_to(Submission& submission, const Operand& operand,
                               const Location& location, memory::ByteSet bytes) {
  memory::DeviceContext& context = *submission.step->context;
  const auto& array = operand.memory(submission.arguments).array;
  memory::Transfer transfer =
      location.transfer(operand.host(submission.arguments), std::move(bytes));
  transfer.direct = array ? array->pinned_for(context) : nullptr;
  transfer.resident = true;
  transfer.is_blank = array && array->host_is_blank();
  submission.bytes_in += transfer.is_fill() ? 0 : transfer.bytes.total();
  memory::Gate gate;
  set_deadline(gate, /*expected_seconds=*/1);
  TransferBatch batch(context, gate, TransferBatch::Route::kernel_queue, nullptr);
  batch.upload({&transfer, 1});
  for (cl::Event& command : batch.hand_over()) submission.commands.push_back(std::move(command));
}

ArrayLocation DeviceExecutor::location_of(const Step& step, std::size_t argument) const {
  const auto& [operand, zero] = step.pointers[argument];
  if (!operand) return {};
  const Location& location = locations_[*operand];
  return {{location.handle, step.operands[*operand].image ? 0 : zero - location.origin},
          location.packing.seen_from(zero)};
}

void DeviceExecutor::enqueue_kernel(Submission& submission, KernelCall::Route route) {
  const Step& step = *submission.step;
  const bool is_packed = step.packed_kernel &&
                         std::ranges::any_of(locations_, [](auto& one) { return !!one.packing; });
  KernelCall call(is_packed ? *step.packed_kernel : *step.kernel);
  call.add_all(*step.context, submission.arguments,
               [&](std::size_t argument) { return location_of(step, argument); });
  std::vector<memory::SideQueues::Use> uses;
  for (std::size_t i = 0; route == KernelCall::Route::beside && i < step.operands.size(); ++i)
    uses.push_back({locations_[i].handle, step.operands[i].written()});
  Enqueued enqueued = call.enqueue(*step.context, *submission.shape, step.box, route, uses);
  submission.started = true;
  submission.without_event = !enqueued.event();
  // The failure of an earlier kernel may show in the fork's marker alone.
  if (enqueued.has_forked) submission.commands.push_back(step.context->kernels.fork());
  if (enqueued.event()) submission.commands.push_back(std::move(enqueued.event));
  submission.marked = route == KernelCall::Route::with_event && needs_no_mark(step);
}

void DeviceExecutor::enqueue_routine(Submission& submission, KernelCall::Route route) {
  const Step& step = *submission.step;
  std::vector<DevicePointer> arrays(step.pointers.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i] = location_of(step, i).pointer;
  const bool with_event = route == KernelCall::Route::with_event;
  submission.without_event = !with_event;
  memory::Gate gate;
  RoutinePiece piece({*submission.routine, *step.build, step.device, step.box, arrays, gate,
                      nullptr, [&] { submission.started = true; }, route});
  for (cl::Event& command : piece.call()) submission.commands.push_back(std::move(command));
  for (const auto& scratch : piece.scratch_in_use()) submission.buffers.push_back(scratch);
  submission.marked = with_event && submission.started && needs_no_mark(step);
}

bool DeviceExecutor::needs_no_mark(const Step& step) const {
  return (!step.in_place || step.context->opencl.coherent) && !host_buffers_.any_unsynchronised();
}

void DeviceExecutor::enqueue_copy(Submission& submission, KernelCall::Route route) {
  const Step& step = *submission.step;
  const Operand& source = step.operands[0];
  const memory::Bytes bytes = source.bytes.hull();
  const Location& from = locations_.front();
  const Location& to = locations_.back();
  if (!from.buffer) {
    submission.started = true;  // A part of it may arrive even if this throws.
    const memory::ArrayPart target = step.operands[1].array(submission.arguments);
    submission.changes.push_back({&target.whole(), target.in(source.bytes)});
    upload_to(submission, source, to, source.bytes);
  } else if (to.buffer) {
    const memory::Queue& queue = step.context->kernels;
    const std::size_t from_offset = bytes.begin - from.origin;
    const std::size_t to_offset = bytes.begin - to.origin;
    submission.without_event = step.pattern && route != KernelCall::Route::with_event;
    if (step.pattern) {
      submission.started = true;  // It may take several commands.
      memory::enqueue_pattern(queue, *step.pattern, *from.buffer, from_offset, *to.buffer,
                              to_offset, submission.without_event ? nullptr : &submission.commands);
    } else {
      submission.commands.push_back(
          queue.enqueue([&](const cl::CommandQueue& raw, cl::Event* event) {
            raw.enqueueCopyBuffer(*from.buffer, *to.buffer, from_offset, to_offset, bytes.size(),
                                  nullptr, event);
          }));
    }
    submission.started = true;
    submission.marked = !submission.without_event && !host_buffers_.any_unsynchronised();
  }
}

/// Tells an Array what the step will have done, and decides whether results go to the host.
void DeviceExecutor::record_use(Submission& submission, std::size_t index) {
  const Step& step = *submission.step;
  const Operand& operand = step.operands[index];
  const memory::ArrayPart array = operand.array(submission.arguments);
  Location& location = locations_[index];
  if (operand.kind == Kind::staged && operand.written() && !step.overlaps_transfers)
    location.to_download = operand.bytes;
  if (operand.assumes_streaming &&
      !array.whole().note_launch(operand.role != Binding::Role::output, operand.written()))
    submission.outdates_plan = true;
  if (operand.kind == Kind::in_place && operand.written() && array)
    array.written_on_host(operand.bytes);
  if (operand.kind != Kind::resident) return;

  memory::ByteSet bytes = array.in(operand.bytes);
  auto queued = array.whole().note_queued(*step.context, bytes, use_of(submission, operand));
  if (!operand.written()) return;
  last_resident_write_.store(submission.ticket, std::memory_order_relaxed);
  submission.changes.push_back({&array.whole(), std::move(bytes), std::move(queued.was_on_host)});
  if (step.is_copy() || downloads_in_flight_ >= max_early_downloads) return;
  if (queued.host_reads_next && !operand.image &&
      operand.bytes.hull().size() < memory::min_pinned_bytes) {
    // The view that follows then waits for the device once, and not twice.
    location.to_download = operand.bytes;
  } else if (step.is_split && memory::most_staged_bytes(queued.halos) <= max_halo_bytes) {
    // Asked for later, a halo would have to wait behind the kernels that are queued by then.
    location.to_download = queued.halos.shifted(-array.offset());
  }
}

void DeviceExecutor::request_download(Submission& submission, std::size_t index) {
  const Step& step = *submission.step;
  const Operand& operand = step.operands[index];
  const memory::ArrayPart array = operand.array(submission.arguments);
  const memory::ByteSet& bytes = locations_[index].to_download;
  // If the kernel's own event shows how it ended, a fault in fetching an Array early costs nothing.
  const bool is_optional = array && submission.marked;
  Submission::Download download{index, bytes};
  std::vector<cl::Event>& commands = is_optional ? download.optional_commands : submission.commands;
  const bool ends_all = !host_buffers_.any_unsynchronised();  // Another thread may be marking.
  try {
    if (array && operand.image)
      array.whole().update_window(*step.context, array.in(bytes), commands);
    const memory::Transfer transfer =
        locations_[step.is_copy() ? 0 : index].transfer(operand.host(submission.arguments), bytes);
    memory::Gate gate;
    set_deadline(gate, /*expected_seconds=*/1);
    TransferBatch batch(*step.context, gate, TransferBatch::Route::kernel_queue, nullptr);
    download.round = batch.request({&transfer, 1});
    for (cl::Event& command : batch.hand_over()) commands.push_back(std::move(command));
  } catch (const cl::Error&) {
    if (is_optional) return;
    throw;
  }
  submission.downloads.push_back(std::move(download));
  ++downloads_in_flight_;
  if (array) array.whole().note_download(*step.context, submission.ticket, array.in(bytes));
  submission.bytes_out += bytes.total();
  submission.marked = is_optional || ends_all;
}

/// Marks and flushes the queue as often as it takes for the device to keep busy, and for finished
/// steps to be noticed.
void DeviceExecutor::pace(Submission& submission, bool watched) {
  const Step& step = *submission.step;
  unmarked_seconds_ += step.seconds;
  unflushed_seconds_ += step.seconds;
  const bool due = ++unmarked_steps_ >= max_unmarked_steps ||
                   unmarked_seconds_ >= max_unmarked_seconds || watched;
  if (due && !submission.marked) {
    submission.commands.push_back(mark(*step.context));
    submission.marked = true;
    unflushed_seconds_ = 0;
  } else if (submission.marked || unflushed_seconds_ >= max_unflushed_seconds) {
    if (submission.downloads.empty()) step.context->kernels.flush();  // A download has done that.
    unflushed_seconds_ = 0;
  }
  if (!submission.marked) return;
  unmarked_steps_ = 0;
  unmarked_seconds_ = 0;
}

cl::Event DeviceExecutor::mark(memory::DeviceContext& context) {
  const std::lock_guard lock(context.launching);
  host_buffers_.synchronise(context);
  cl::Event marker = context.kernels.mark();
  context.kernels.flush();
  return marker;
}

void DeviceExecutor::upload(Submission& submission) const {
  const Step& step = *submission.step;
  std::vector<memory::Transfer> transfers;
  submission.staged.resize(step.operands.size());
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const Operand& operand = step.operands[i];
    if (operand.kind != Kind::staged || operand.filled) continue;
    submission.staged[i] = allocate_staged(step, operand);
    transfers.push_back(staged_transfer(submission, i));
  }
  memory::Gate gate;
  set_deadline(gate, step.seconds);
  gate.extend_deadline_to(step.context->busy_until);
  TransferBatch batch(*step.context, gate, TransferBatch::Route::separate_queues, nullptr);
  batch.upload(transfers);
  batch.await();
  submission.bytes_in += memory::total_bytes(transfers);
}

bool DeviceExecutor::download(Submission& submission) {
  const Step& step = *submission.step;
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const Operand& operand = step.operands[i];
    if (operand.kind != Kind::staged || !operand.written()) continue;
    submission.bytes_out += operand.bytes.total();
    if (!memory::rescue(*step.context, staged_transfer(submission, i), /*behind_kernels=*/false,
                        nullptr))
      return false;
  }
  return true;
}

}  // namespace tandem::runtime
