#include "memory/transfer_batch.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "memory/copy_pattern.hpp"

namespace tandem::memory {
namespace {

/// Threads that enqueue more often than this spend their time on the driver's lock.
constexpr std::uint64_t min_chunk_bytes = 1 * MiB;

/// How long a device may take to return data, before that counts as lost.
double rescue_seconds(const DeviceContext& context, std::uint64_t bytes) {
  constexpr double hopeless_bytes_per_second = 100e6;
  return (context.health() == DeviceContext::Health::hung ? 2 : 20) +
         static_cast<double>(bytes) / hopeless_bytes_per_second;
}

/// Makes a slot wait for the commands that are added to a list meanwhile, even if one is refused.
class LastUse {
 public:
  LastUse(StagingPool::Slot& slot, const std::vector<cl::Event>& commands)
      : slot_(slot), commands_(commands), before_(commands.size()) {}
  LastUse(const LastUse&) = delete;
  LastUse& operator=(const LastUse&) = delete;
  ~LastUse() {  // NOLINT(bugprone-exception-escape): retaining an event does not fail.
    if (commands_.size() > before_) slot_.last_use = commands_.back();
  }

 private:
  StagingPool::Slot& slot_;
  const std::vector<cl::Event>& commands_;
  const std::size_t before_;
};

}  // namespace

TransferBatch::~TransferBatch() {
  if (pending_.empty()) return;
  for (const auto* queue : {&context_.uploads, &context_.kernels, &context_.downloads})
    queue->insist_on_flush();
  for (const cl::Event& event : pending_) {
    try {
      gate_.await(event);
    } catch (const TimedOut&) {
      context_.retire(DeviceContext::Health::hung, in_reach_);
      return;
    } catch (const cl::Error&) {
      if (route_ == Route::kernel_queue) context_.failed_behind_tickets = true;
      context_.retire(DeviceContext::Health::failed);
      download_queue().outlast(event);  // It may be only the question that has failed.
    }
  }
}

const Queue& TransferBatch::upload_queue(const Transfer& transfer) const {
  // OpenCL leaves it undefined to change a buffer on one queue while another queue uses it.
  return route_ == Route::kernel_queue || transfer.resident ? context_.kernels : context_.uploads;
}

const Queue& TransferBatch::download_queue() const {
  return route_ == Route::kernel_queue ? context_.kernels : context_.downloads;
}

void TransferBatch::upload(std::span<const Transfer> transfers) {
  std::vector<Transfer> rest;
  if (std::ranges::any_of(transfers, &Transfer::is_fill)) {
    for (const Transfer& one : transfers) one.is_fill() ? fill(one) : rest.push_back(one);
    transfers = rest;
  }
  if (count_) count_->in += total_bytes(transfers);
  for (const Transfer& transfer : transfers) {
    if (!transfer.direct) continue;
    in_reach_.push_back(transfer.direct);
    for (const Chunk& chunk : cut_into_chunks({&transfer, 1}, /*direct=*/true, unbounded)) {
      const Runs& bytes = chunk.parts.front().bytes;
      write(chunk, transfer.host + bytes.first.begin, bytes.stride, pending_);
    }
    upload_queue(transfer).flush();
  }

  CopyTeam& team = context_.host->team();
  const std::uint64_t total = total_bytes(transfers, /*staged_only=*/true);
  const std::uint64_t share = round_up(total / team.threads(), 64 * KiB);
  const std::vector<Chunk> chunks =
      cut_into_chunks(transfers, /*direct=*/false,
                      std::clamp<std::uint64_t>(share, min_chunk_bytes, StagingPool::slot_bytes));
  if (2 * total <= 3 * min_chunk_bytes) {
    for (const Chunk& chunk : chunks) send(chunk, pending_);
    unflushed_ = unflushed_ || !chunks.empty();
    if (route_ == Route::separate_queues && !chunks.empty()) context_.uploads.flush();
    return;
  }
  std::mutex mutex;
  team.for_each(chunks.size(), [&](std::size_t i) {
    std::vector<cl::Event> commands;
    const auto track_commands = [&] {
      const std::lock_guard lock(mutex);
      pending_.insert(pending_.end(), commands.begin(), commands.end());
    };
    try {
      send(chunks[i], commands);
    } catch (...) {
      track_commands();
      throw;
    }
    track_commands();
    upload_queue(*chunks[i].transfer).flush();
  });
}

void TransferBatch::fill(const Transfer& transfer) {
  const Bytes bytes = transfer.bytes.hull().shifted(-transfer.origin);
  // The longest pattern that suits is the fastest.
  const std::string zeros(std::gcd(std::gcd(bytes.begin, bytes.end), sizeof(cl_uint4)), '\0');
  const Queue& queue = upload_queue(transfer);
  enqueue_pattern(queue, {.box = {bytes.size(), 1, 1}, .fill = zeros}, *transfer.buffer, 0,
                  *transfer.buffer, bytes.begin, &pending_);
  queue.flush();
}

void TransferBatch::write(const Chunk& chunk, const std::byte* from, std::size_t pitch,
                          std::vector<cl::Event>& commands) const {
  const Transfer& transfer = *chunk.transfer;
  const Queue& queue = upload_queue(transfer);
  if (transfer.image) return transfer.image->write(queue, chunk.on_device.first, from, commands);
  commands.push_back(queue.write(*transfer.buffer, chunk.on_device, from, pitch));
}

void TransferBatch::read(const Chunk& chunk, std::byte* to, std::size_t pitch) {
  const Transfer& transfer = *chunk.transfer;
  const Queue& queue = download_queue();
  if (transfer.image) return transfer.image->read(queue, chunk.on_device.first, to, pending_);
  pending_.push_back(queue.read(*transfer.buffer, chunk.on_device, to, pitch));
}

void TransferBatch::send(const Chunk& chunk, std::vector<cl::Event>& commands) {
  const StagingPool::Loan slot = context_.outbound.borrow(gate_);
  std::byte* const staging = slot->memory->data();
  {
    const Gate::Pass pass = gate_.enter();
    // An ordinary copy leaves the slot in the cache, where the device's read finds it.
    for (const Chunk::Part& part : chunk.parts) chunk.unloading(part, staging).reversed().run();
  }
  const LastUse last_use(*slot, commands);
  write(chunk, staging, chunk.on_device.first.size(), commands);
}

void TransferBatch::track(cl::Event event) {
  pending_.push_back(std::move(event));
  unflushed_ = true;
}

cl_uint TransferBatch::read_word(const cl::Buffer& buffer) {
  const StagingPool::Loan slot = context_.inbound.borrow(gate_);
  slot->last_use = download_queue().read(buffer, {{0, sizeof(cl_uint)}}, slot->memory->data());
  pending_.push_back(slot->last_use);
  download_queue().flush();
  await();
  slot->last_use = {};
  cl_uint word = 0;
  std::memcpy(&word, slot->memory->data(), sizeof(word));
  return word;
}

void TransferBatch::hold_kernels_back() {
  if (pending_.empty()) return;
  const std::vector<cl::Event> last{pending_.back()};
  context_.kernels.enqueue(
      [&](const cl::CommandQueue& queue, cl::Event*) { queue.enqueueBarrierWithWaitList(&last); });
}

void TransferBatch::await_first(std::size_t commands) {
  if (std::exchange(unflushed_, false)) context_.kernels.flush();
  // The last is the one to wait for; the others can then only say whether they failed.
  for (std::size_t i = commands; i-- > 0;) gate_.await(pending_[i]);
  pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(commands));
}

void TransferBatch::await_now(std::span<const cl::Event> commands) const {
  if (!commands.empty()) context_.kernels.flush();
  for (const cl::Event& command : commands) gate_.await(command);
}

Gate::Pass TransferBatch::download(std::span<const Transfer> transfers, bool all_or_nothing) {
  if (transfers.empty()) {
    await();
    return gate_.enter();
  }
  if (count_) count_->out += total_bytes(transfers);
  download_directly(transfers);

  CopyTeam& team = context_.host->team();
  const std::vector<Chunk> chunks =
      cut_into_chunks(transfers, /*direct=*/false, StagingPool::slot_bytes);
  std::span<const Chunk> left = chunks;
  Round round = request(left);

  // What must arrive whole, and is more than one round, waits in ordinary memory for the rest.
  Host::Scratch held;
  if (all_or_nothing && !left.empty())
    held = context_.host->scratch(total_bytes(transfers, /*staged_only=*/true));
  std::byte* next_held = held.get();
  std::vector<Copy> last_copies;

  for (land(round); !left.empty(); land(round)) {
    Round next = request(left);
    if (held) {
      for (Copy& copy : round.copies) {
        last_copies.push_back({std::exchange(copy.to, next_held), next_held, copy.bytes, copy.rows,
                               std::exchange(copy.to_pitch, copy.bytes), copy.bytes});
        next_held += copy.total();
      }
    }
    const Gate::Pass pass = gate_.enter();
    team.copy(round.copies);
    round = std::move(next);
  }

  Gate::Pass pass = gate_.enter();
  team.copy(last_copies);
  team.copy(round.copies);
  return pass;
}

TransferBatch::Round TransferBatch::request(std::span<const Chunk>& chunks) {
  Round round;
  std::size_t used = StagingPool::slot_bytes;
  for (; !chunks.empty(); chunks = chunks.subspan(1)) {
    const Chunk& chunk = chunks.front();
    if (used + chunk.on_device.total() > StagingPool::slot_bytes) {
      if (round.slots.size() * StagingPool::slot_bytes == round_bytes) break;
      round.slots.push_back(context_.inbound.borrow(gate_));
      used = 0;
    }
    StagingPool::Slot& slot = *round.slots.back();
    std::byte* const staging = slot.memory->data() + used;
    used += round_up(chunk.on_device.total(), 256);
    const LastUse last_use(slot, pending_);
    read(chunk, staging, chunk.on_device.first.size());
    for (const Chunk::Part& part : chunk.parts)
      round.copies.push_back(chunk.unloading(part, staging));
  }
  if (!round.slots.empty()) {
    download_queue().flush();
    unflushed_ = unflushed_ && route_ != Route::kernel_queue;
  }
  return round;
}

TransferBatch::Round TransferBatch::request(std::span<const Transfer> transfers) {
  if (count_) count_->out += total_bytes(transfers);
  const std::vector<Chunk> chunks =
      cut_into_chunks(transfers, /*direct=*/false, StagingPool::slot_bytes);
  std::span<const Chunk> all = chunks;
  return request(all);
}

void TransferBatch::land(Round& round) {
  await();
  for (const StagingPool::Loan& slot : round.slots) slot->last_use = {};
}

void TransferBatch::download_directly(std::span<const Transfer> transfers) {
  if (std::none_of(transfers.begin(), transfers.end(), [](auto& one) { return !!one.direct; }))
    return;
  await();  // Up to here the device can still be abandoned.
  const Gate::Pass pass = gate_.enter();
  try {
    for (const Chunk& chunk : cut_into_chunks(transfers, /*direct=*/true, unbounded)) {
      const Runs& bytes = chunk.parts.front().bytes;
      read(chunk, chunk.transfer->host + bytes.first.begin, bytes.stride);
    }
    download_queue().flush();
    await();
  } catch (...) {
    for (const cl::Event& command : pending_) download_queue().outlast(command);
    throw;
  }
}

bool rescue(DeviceContext& context, Transfer transfer, bool behind_kernels, Traffic* traffic,
            const std::function<void(TransferBatch&)>& prepare) {
  constexpr int attempts = 3;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    transfer.resident = !behind_kernels;
    std::shared_lock reading(context.reading_behind_tickets, std::defer_lock);
    if (behind_kernels) reading.lock();
    if (!context.working()) transfer.direct = nullptr;
    Gate gate;
    gate.set_deadline(now() + rescue_seconds(context, transfer.bytes.total()));
    // The read may have to wait for a long kernel, which is no sign of a hang.
    if (context.working()) gate.extend_deadline_to(context.busy_until);
    try {
      TransferBatch batch(context, gate,
                          behind_kernels ? TransferBatch::Route::kernel_queue
                                         : TransferBatch::Route::separate_queues,
                          traffic);
      if (prepare) prepare(batch);
      // A direct read cannot be abandoned, so it must not stand behind a kernel that may hang.
      if (behind_kernels && transfer.direct && context.last_ticket > context.confirmed_ticket)
        batch.track(context.kernels.mark());
      batch.download({&transfer, 1}, /*all_or_nothing=*/false).reset();
      return true;
    } catch (const cl::Error&) {
      if (behind_kernels) context.failed_behind_tickets = true;
      context.retire(DeviceContext::Health::failed);
    } catch (const TimedOut&) {
      context.retire(DeviceContext::Health::hung);
      // It may be a kernel that hangs, and the link may still work.
      if (!std::exchange(behind_kernels, false) || prepare) break;
    }
  }
  return false;
}

}  // namespace tandem::memory
