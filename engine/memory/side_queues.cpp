#include "memory/side_queues.hpp"

#include <algorithm>

namespace tandem::memory {
namespace {

/// Bounds the search for conflicts, in a program that never joins a fork itself.
constexpr std::size_t max_uses_of_a_lane = 256;

bool conflict(std::span<const SideQueues::Use> earlier, std::span<const SideQueues::Use> later) {
  return std::ranges::find_first_of(earlier, later, [](SideQueues::Use a, SideQueues::Use b) {
           return a.memory == b.memory && (a.writes || b.writes);
         }) != earlier.end();
}

}  // namespace

cl::Event SideQueues::run(const KernelLaunch& launch, std::span<const Use> uses) {
  const std::lock_guard lock(mutex_);
  Lane& lane = lane_for(uses);
  const cl::CommandQueue& main = lanes_.front().queue;
  const bool is_beside = &lane != &lanes_.front();
  if (is_beside && lane.uses.empty()) {
    if (!lane.queue())
      lane.queue = {main.getInfo<CL_QUEUE_CONTEXT>(), main.getInfo<CL_QUEUE_DEVICE>()};
    main.flush();  // One queue may wait for another's event only if that has been flushed.
    lane.queue.enqueueBarrierWithWaitList(&fork_);
  }
  cl::Event event;
  launch.enqueue_on(lane.queue(), &event);
  lane.uses.insert(lane.uses.end(), uses.begin(), uses.end());
  if (is_beside) lane.unjoined = event;
  return event;
}

bool SideQueues::can_time() try {
  const std::lock_guard lock(mutex_);
  const cl::CommandQueue& main = lanes_.front().queue;
  if (!timed_()) {
    timed_ = {main.getInfo<CL_QUEUE_CONTEXT>(), main.getInfo<CL_QUEUE_DEVICE>(),
              cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE}};
  }
  return true;
} catch (const cl::Error&) {
  return false;
}

cl::Event SideQueues::run_timed(const KernelLaunch& launch) {
  const std::lock_guard lock(mutex_);
  const cl::CommandQueue& main = lanes_.front().queue;
  close_fork();
  fork_.assign(1, {});
  main.enqueueMarkerWithWaitList(nullptr, fork_.data());
  main.flush();
  timed_.enqueueBarrierWithWaitList(&fork_);
  std::vector<cl::Event> kernel(1);
  launch.enqueue_on(timed_(), kernel.data());
  try {
    timed_.flush();
    main.enqueueBarrierWithWaitList(&kernel);
  } catch (const cl::Error&) {
    // The kernel has been launched, so the main queue keeps its place by this wait instead. If the
    // kernel fails, its event says so.
    clFinish(timed_());
  }
  return kernel.front();
}

SideQueues::Lane& SideQueues::lane_for(std::span<const Use> uses) {
  const auto precedes = [&](const Lane& lane) { return conflict(lane.uses, uses); };
  if (forked_ && std::ranges::count_if(lanes_, precedes) <= 1) {
    const auto found = std::ranges::find_if(lanes_, precedes);
    Lane& lane = found != lanes_.end() ? *found : lanes_[++next_lane_ % lanes_.size()];
    if (lane.uses.size() < max_uses_of_a_lane) return lane;
  }
  close_fork();
  fork_.assign(1, {});
  lanes_.front().queue.enqueueMarkerWithWaitList(nullptr, fork_.data());
  forked_ = true;
  next_lane_ = 0;
  return lanes_.front();
}

void SideQueues::flush() {
  if (!forked_) return;
  const std::lock_guard lock(mutex_);
  for (const Lane& lane : lanes_) {
    if (lane.unjoined()) lane.queue.flush();
  }
}

void SideQueues::catch_up() {
  if (!forked_) return;
  const std::lock_guard lock(mutex_);
  hold_main_back();
}

void SideQueues::join() {
  if (!forked_) return;
  const std::lock_guard lock(mutex_);
  close_fork();
}

void SideQueues::hold_main_back() {
  for (Lane& lane : lanes_) {
    if (!lane.unjoined()) continue;
    const std::vector<cl::Event> kernel{lane.unjoined};
    lane.queue.flush();
    lanes_.front().queue.enqueueBarrierWithWaitList(&kernel);
    lane.unjoined = {};
  }
}

void SideQueues::close_fork() {
  hold_main_back();
  for (Lane& lane : lanes_) lane.uses.clear();
  forked_ = false;
}

}  // namespace tandem::memory
