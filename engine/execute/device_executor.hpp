#pragma once
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "execute/host_buffers.hpp"
#include "execute/kernel_call.hpp"
#include "memory/transfer_batch.hpp"
#include "plan/plan.hpp"

namespace tandem::runtime {

/// One step from the moment that it is queued on a device until its outcome is known. It holds what
/// the device may still be using, and what is needed to undo it.
struct Submission {
  /// What has to be taken back from an Array if the step fails.
  struct Change {
    memory::ArrayState* array = nullptr;
    memory::ByteSet on_device;
    memory::ByteSet was_on_host;
  };
  /// Results that come back through pinned memory.
  struct Download {
    std::size_t operand = 0;
    memory::ByteSet bytes;
    memory::TransferBatch::Round round;
    /// Its commands, if the step succeeds without it. The results then stay on the device.
    std::vector<cl::Event> optional_commands;
  };

  const Step* step = nullptr;
  const Shape* shape = nullptr;  ///< For a kernel.
  const Routine* routine = nullptr;
  std::span<const Argument> arguments;

  std::uint64_t ticket = 0;
  std::vector<cl::Event> commands;  ///< Those that have events.
  /// The last of `commands` ends only when all that was queued before it has, results included.
  bool marked = false;
  bool started = false;        ///< The kernel or the copy itself is in the queue.
  bool without_event = false;  ///< So if it fails, only some later command shows that.
  bool outdates_plan = false;  ///< An Array is no longer used as the plan assumed.
  std::vector<std::shared_ptr<const void>> buffers;
  std::vector<Change> changes;
  std::vector<Download> downloads;
  /// By operand: the buffer of a staged one.
  std::vector<std::shared_ptr<const memory::Allocation>> staged;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  /// By device: what had to be downloaded from it first. Empty if nothing had.
  std::vector<std::uint64_t> fetched;

  /// Lets go of everything, and keeps the capacity of its vectors.
  void reset();
};

/// Puts steps in one device's in-order queue, ahead of the device, and finds out how they ended. It
/// does not know why they come in that order. Failures are thrown as cl::Error or TimedOut.
///
/// One thread at a time may `submit`, and meanwhile one other may `mark`, `await` and `complete`.
class DeviceExecutor {
 public:
  struct Conditions {
    bool may_block = false;  ///< The thread may wait for another device, or copy a lot.
    bool idle = false;       ///< No earlier step is unconfirmed.
    bool watched = false;    ///< Somebody is going to wait for this very step.
  };
  enum class Outcome {
    queued,
    would_block,  ///< Nothing was done. Ask again on a thread that may block.
    needs_idle,   ///< Nothing was done. Ask again when the earlier steps are confirmed.
  };

  explicit DeviceExecutor(Machine& machine) : machine_(machine) {}

  /// Also throws OutOfMemory, or DeviceError if an input was lost.
  [[nodiscard]] Outcome submit(Submission& submission, Conditions conditions);
  /// Enqueues a command that ends when everything before it has, and sends the queue to the device.
  [[nodiscard]] cl::Event mark(memory::DeviceContext& context);
  /// Waits for the mark of the last of these submissions, which are all that precede it.
  void await(std::span<Submission* const> submissions, bool may_abandon) const;
  /// How many of these, from the first, are known to have succeeded. If one is known to have
  /// failed, it sets `failure`.
  [[nodiscard]] static std::size_t count_succeeded(std::span<Submission* const> submissions,
                                                   std::exception_ptr& failure);
  /// Delivers the results of a submission that has completed, and lets go of its buffers.
  void complete(Submission& submission);
  /// Waits until the device can no longer touch the caller's memory for any of these, which may all
  /// have failed, and records that what they wrote is worthless. Returns the addresses in host
  /// ranges that have lost values which the steps would need in order to run again.
  [[nodiscard]] memory::ByteSet undo(std::span<Submission* const> submissions);

  // The transfers of a step that overlaps them. Any thread may call these.

  /// Before `submit`.
  void upload(Submission& submission) const;
  /// After `complete`. False if the data is lost.
  [[nodiscard]] static bool download(Submission& submission);

 private:
  /// Where one operand of the step in hand is.
  struct Location {
    memory::Presence presence;
    const cl::Buffer* buffer = nullptr;
    cl_mem handle = nullptr;  ///< The buffer's, or its image's.
    std::int64_t origin = 0;
    memory::Packing packing;
    const memory::DeviceImage* image = nullptr;  ///< If it travels as one.
    memory::ByteSet to_download;                 ///< Straight after the step.

    [[nodiscard]] memory::Transfer transfer(std::byte* host, memory::ByteSet bytes) const {
      return {buffer, origin, host, std::move(bytes), nullptr, false, packing, image};
    }
  };

  [[nodiscard]] Outcome look_up(const Submission& submission, Conditions conditions);
  void place(Submission& submission, std::size_t index);
  void place_resident(Submission& submission, std::size_t index);
  void fetch(Submission& submission, const memory::ArrayPart& array,
             const memory::ByteSet& bytes) const;
  void upload_to(Submission& submission, const Operand& operand, const Location& location,
                 memory::ByteSet bytes);
  void place_staged(Submission& submission, std::size_t index);
  [[nodiscard]] KernelCall::Route route_for(const Submission& submission, Conditions conditions);
  void enqueue_kernel(Submission& submission, KernelCall::Route route);
  void enqueue_routine(Submission& submission, KernelCall::Route route);
  /// Whether the event of the step's last kernel shows that its results can be used.
  [[nodiscard]] bool needs_no_mark(const Step& step) const;
  [[nodiscard]] ArrayLocation location_of(const Step& step, std::size_t argument) const;
  void enqueue_copy(Submission& submission, KernelCall::Route route);
  void record_use(Submission& submission, std::size_t index);
  void request_download(Submission& submission, std::size_t index);
  void pace(Submission& submission, bool watched);
  [[nodiscard]] bool risks_only_copy(std::span<Submission* const> submissions) const;
  void set_deadline(memory::Gate& gate, double expected_seconds) const;

  Machine& machine_;
  HostBuffers host_buffers_;
  std::vector<Location> locations_;
  std::atomic<unsigned> downloads_in_flight_ = 0;
  std::atomic<std::uint64_t> last_resident_write_ = 0;  ///< The ticket of that step.
  unsigned run_length_ = 0;  ///< Steps in a row that are a kernel and nothing else.
  unsigned last_run_length_ = 0;
  unsigned unmarked_steps_ = 0;
  double unmarked_seconds_ = 0;
  double unflushed_seconds_ = 0;
};

}  // namespace tandem::runtime
