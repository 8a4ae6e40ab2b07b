#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "memory/chunk.hpp"
#include "memory/device_context.hpp"
#include "memory/gate.hpp"
#include "memory/traffic.hpp"

namespace tandem::memory {

/// Moves one piece's data, and keeps track of the commands enqueued for it.
class TransferBatch {
 public:
  /// The most that a download holds in pinned memory at once.
  static constexpr std::uint64_t round_bytes = 8 * StagingPool::slot_bytes;

  enum class Route {
    separate_queues,  ///< Transfers overlap other pieces' kernels; `await` orders the stages.
    kernel_queue,     ///< Everything runs in order, so one wait at the end is enough.
  };

  /// Downloads in flight together, and the copies that will deliver them.
  struct Round {
    std::vector<StagingPool::Loan> slots;
    std::vector<Copy> copies;
  };

  TransferBatch(DeviceContext& context, Gate& gate, Route route, Traffic* traffic)
      : context_(context),
        gate_(gate),
        route_(route),
        count_(traffic ? traffic->of(context.device.info) : nullptr) {}
  TransferBatch(const TransferBatch&) = delete;
  TransferBatch& operator=(const TransferBatch&) = delete;
  /// After an exception, waits for what is in flight until the gate's deadline, so that its buffers
  /// can be reused. If that passes, the context is marked as hung.
  ~TransferBatch();

  /// Enqueues the uploads. Only direct ones read the host's memory after this returns.
  void upload(std::span<const Transfer> transfers);

  /// Adds a command on the kernel queue to those that `await` waits for.
  void track(cl::Event event);

  /// Waits for a buffer's first word. What wrote it must have been awaited.
  [[nodiscard]] cl_uint read_word(const cl::Buffer& buffer);

  /// Gives up the commands enqueued so far, for the caller to wait for.
  [[nodiscard]] std::vector<cl::Event> hand_over() { return std::exchange(pending_, {}); }

  /// Waits for everything enqueued so far. Throws cl::Error if any of it failed, or TimedOut.
  void await() { await_first(pending()); }
  void await_first(std::size_t commands);
  /// The same for some commands on the kernel queue that it does not track.
  void await_now(std::span<const cl::Event> commands) const;
  [[nodiscard]] std::size_t pending() const { return pending_.size(); }

  /// Makes the kernels' queue wait for the direct uploads, so that the host need not.
  void hold_kernels_back();

  /// Waits for everything enqueued so far, and brings `transfers` to the host. If `all_or_nothing`,
  /// a failure leaves the host's memory as it was, direct transfers aside. Returns the pass under
  /// which the last bytes were delivered: keep it until the delivery is on record.
  [[nodiscard]] Gate::Pass download(std::span<const Transfer> transfers, bool all_or_nothing);

  /// Only enqueues staged downloads, of at most `round_bytes`. Once the commands have completed,
  /// the caller makes the copies.
  [[nodiscard]] Round request(std::span<const Transfer> transfers);

 private:
  [[nodiscard]] const Queue& upload_queue(const Transfer& transfer) const;
  [[nodiscard]] const Queue& download_queue() const;
  void fill(const Transfer& transfer);
  /// These enqueue a chunk's commands. Its rows are `pitch` apart on the host.
  void write(const Chunk& chunk, const std::byte* from, std::size_t pitch,
             std::vector<cl::Event>& commands) const;
  void read(const Chunk& chunk, std::byte* to, std::size_t pitch);
  void send(const Chunk& chunk, std::vector<cl::Event>& commands);
  [[nodiscard]] Round request(std::span<const Chunk>& chunks);
  void land(Round& round);
  void download_directly(std::span<const Transfer> transfers);

  DeviceContext& context_;
  Gate& gate_;
  const Route route_;
  Traffic::Count* const count_;
  std::vector<std::shared_ptr<const Pinned>> in_reach_;
  std::vector<cl::Event> pending_;
  bool unflushed_ = false;  ///< The kernel queue holds commands that the device has not been sent.
};

/// Downloads data that exists nowhere else, so it tries again after what may be a passing fault,
/// and gives a silent device a long time. With `behind_kernels`, it goes on the kernels' queue,
/// after what `prepare` adds. Returns false, and retires the context, if the data is lost.
[[nodiscard]] bool rescue(DeviceContext& context, Transfer transfer, bool behind_kernels,
                          Traffic* traffic,
                          const std::function<void(TransferBatch&)>& prepare = nullptr);

}  // namespace tandem::memory
