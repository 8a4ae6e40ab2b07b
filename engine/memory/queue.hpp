#pragma once
#include <array>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/launch_thread.hpp"
#include "memory/side_queues.hpp"
#include "platform/context.hpp"

namespace tandem::memory {

/// Whether a driver takes so many rows or slices from this offset on as a rectangle. NVIDIA's wants
/// a whole pitch for the last one too, where OpenCL asks only for the bytes that are copied.
[[nodiscard]] inline bool holds_rectangle(const cl::Buffer& buffer, std::uint64_t offset,
                                          std::uint64_t count, std::uint64_t pitch) {
  return offset + count * pitch <= buffer.getInfo<CL_MEM_SIZE>();
}

/// An in-order command queue that any thread may use. Copies are the same queue.
class Queue {
 public:
  /// Queues that share a `serialiser` take one command at a time between them. It may be null.
  Queue(const platform::Context& context, const cl::Device& device,
        std::shared_ptr<std::mutex> serialiser, bool with_launch_thread = false)
      : handle_(context.handle, device),
        for_images_(context.copies_images()
                        ? cl::CommandQueue(context.handle, context.copies_images)
                        : cl::CommandQueue()),
        serialiser_(std::move(serialiser)),
        launch_thread_(with_launch_thread ? std::make_shared<LaunchThread>(handle_) : nullptr),
        side_queues_(std::make_shared<SideQueues>(handle_)) {}

  /// Calls `command(queue, event)`, and returns the event.
  template <class Command>
  cl::Event enqueue(Command command) const {
    side_queues_->join();
    return call(command);
  }

  /// The same for a command that copies to or from an image.
  template <class Command>
  cl::Event enqueue_image_copy(Command command) const {
    if (for_images_() == nullptr) return enqueue(command);
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      std::vector<cl::Event> last(1);
      queue.enqueueMarkerWithWaitList(nullptr, &last.front());
      queue.flush();
      for_images_.enqueueBarrierWithWaitList(&last);
      command(for_images_, event);
      for_images_.flush();
      last = {*event};
      queue.enqueueBarrierWithWaitList(&last);
    });
  }

  /// Whether it has a launch thread that is ready for `run_on_thread`. If not, it may be next time.
  [[nodiscard]] bool wake_launch_thread() const { return launch_thread_ && launch_thread_->wake(); }
  /// Takes the launch's contents. Every other method keeps its place behind such launches.
  void run_on_thread(KernelLaunch& launch) const {
    side_queues_->join();
    launch_thread_->push(launch);
  }
  /// Lets the kernel run at the same time as others that are launched so. See SideQueues.
  [[nodiscard]] cl::Event run_beside(const KernelLaunch& launch,
                                     std::span<const SideQueues::Use> uses) const {
    return call([&](const cl::CommandQueue&, cl::Event* event) {
      *event = side_queues_->run(launch, uses);
    });
  }

  [[nodiscard]] bool can_time() const { return side_queues_->can_time(); }
  /// Its event has the device's times. Requires `can_time`.
  [[nodiscard]] cl::Event run_timed(const KernelLaunch& launch) const {
    return call([&](const cl::CommandQueue&, cl::Event* event) {
      *event = side_queues_->run_timed(launch);
    });
  }

  [[nodiscard]] const cl::Event& fork() const { return side_queues_->fork(); }

  /// These copy `runs` of a buffer from or to rows that are `host_pitch` apart. Neither blocks, so
  /// `host` must stay as it is until the event completes.
  [[nodiscard]] cl::Event write(const cl::Buffer& buffer, const Runs& runs, const void* host,
                                std::size_t host_pitch = 0) const {
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      runs.count == 1
          ? queue.enqueueWriteBuffer(buffer, CL_FALSE, runs.first.begin, runs.first.size(), host,
                                     nullptr, event)
          : queue.enqueueWriteBufferRect(buffer, CL_FALSE, corner(runs), {0, 0, 0}, region(runs),
                                         runs.stride, 0, host_pitch, 0, host, nullptr, event);
    });
  }
  [[nodiscard]] cl::Event read(const cl::Buffer& buffer, const Runs& runs, void* host,
                               std::size_t host_pitch = 0) const {
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      runs.count == 1
          ? queue.enqueueReadBuffer(buffer, CL_FALSE, runs.first.begin, runs.first.size(), host,
                                    nullptr, event)
          : queue.enqueueReadBufferRect(buffer, CL_FALSE, corner(runs), {0, 0, 0}, region(runs),
                                        runs.stride, 0, host_pitch, 0, host, nullptr, event);
    });
  }

  [[nodiscard]] cl::Event run(const cl::Kernel& kernel, const cl::NDRange& offset,
                              const cl::NDRange& size, const cl::NDRange& group) const {
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueNDRangeKernel(kernel, offset, size, group, nullptr, event);
    });
  }
  /// The event is null unless it is asked for.
  [[nodiscard]] cl::Event run(const KernelLaunch& launch, bool with_event) const {
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      launch.enqueue_on(queue(), with_event ? event : nullptr);
    });
  }

  /// A command that ends when all those before it have.
  [[nodiscard]] cl::Event mark() const {
    side_queues_->catch_up();
    return call([](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueMarkerWithWaitList(nullptr, event);
    });
  }

  /// Blocks.
  [[nodiscard]] void* map(const cl::Buffer& buffer, cl_map_flags access, std::size_t offset,
                          std::size_t bytes) const {
    void* mapped = nullptr;
    enqueue([&](const cl::CommandQueue& queue, cl::Event*) {
      mapped = queue.enqueueMapBuffer(buffer, CL_TRUE, access, offset, bytes);
    });
    return mapped;
  }
  [[nodiscard]] cl::Event unmap(const cl::Buffer& buffer, void* mapped) const {
    return enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueUnmapMemObject(buffer, mapped, nullptr, event);
    });
  }

  void flush() const {
    call([](const cl::CommandQueue& queue, cl::Event*) { queue.flush(); });
    side_queues_->flush();
  }

  /// After a failure: a command that is never flushed would be waited for until its deadline.
  void insist_on_flush() const noexcept {
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      if (clFlush(handle_()) == CL_SUCCESS) return;
    }
  }

  /// Returns its status only when the command has ended, well or badly, or its driver can no longer
  /// say. For commands that touch the caller's memory, which can never be abandoned.
  cl_int outlast(const cl::Event& event) const noexcept {
    // A wait that fails in any other way does not show that the command has ended, so ask again.
    cl_int status = CL_SUCCESS;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      status = clWaitForEvents(1, &event());
      if (status == CL_SUCCESS || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) break;
      clFinish(handle_());
    }
    return status;
  }

  /// For cleaning up after a failure, when errors are of no further interest.
  [[nodiscard]] cl_command_queue raw() const { return handle_(); }

 private:
  static constexpr int max_attempts = 8;

  static std::array<std::size_t, 3> corner(const Runs& runs) {
    return {runs.first.begin % runs.stride, runs.first.begin / runs.stride, 0};
  }
  static std::array<std::size_t, 3> region(const Runs& runs) {
    return {runs.first.size(), runs.count, 1};
  }

  template <class Command>
  cl::Event call(Command command) const {
    if (launch_thread_) launch_thread_->drain();
    std::unique_lock<std::mutex> lock;
    if (serialiser_) lock = std::unique_lock(*serialiser_);
    cl::Event event;
    command(handle_, &event);
    return event;
  }

  cl::CommandQueue handle_;
  cl::CommandQueue for_images_;  ///< See `platform::Context::copies_images`.
  std::shared_ptr<std::mutex> serialiser_;
  std::shared_ptr<LaunchThread> launch_thread_;
  std::shared_ptr<SideQueues> side_queues_;
};

}  // namespace tandem::memory
