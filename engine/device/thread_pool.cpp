#include "device/thread_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "memory/clock.hpp"

namespace tandem::runtime {

struct ThreadPool::Shared {
  std::mutex mutex;
  std::condition_variable wake;
  std::condition_variable task_ended;
  std::deque<std::function<void()>> tasks;
  std::size_t unfinished = 0;
  bool closing = false;
  std::vector<std::thread> threads;

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [&] { return closing || !tasks.empty(); });
      if (tasks.empty()) return;
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      if (--unfinished <= 1) task_ended.notify_all();
    }
  }
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

bool ThreadPool::start(std::function<void()> task) {
  try {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->closing) {  // A kernel that outlives its engine can still be asked to build.
      std::thread(std::move(task)).detach();
      return true;
    }
    if (shared_->unfinished == shared_->threads.size()) {
      shared_->threads.emplace_back([shared = shared_] { shared->serve(); });
    }
    shared_->tasks.push_back(std::move(task));
    ++shared_->unfinished;
  } catch (const std::system_error&) {
    return false;
  }
  shared_->wake.notify_one();
  return true;
}

void ThreadPool::close(double timeout_seconds) {
  std::unique_lock lock(shared_->mutex);
  // A callback may destroy its engine, and must not then wait for itself.
  const auto is_caller = [](const std::thread& one) {
    return one.get_id() == std::this_thread::get_id();
  };
  const std::size_t own_tasks = std::ranges::any_of(shared_->threads, is_caller);
  const bool idle = shared_->task_ended.wait_for(lock, memory::timeout(timeout_seconds),
                                                 [&] { return shared_->unfinished == own_tasks; });
  shared_->closing = true;
  std::vector<std::thread> threads = std::move(shared_->threads);
  lock.unlock();
  shared_->wake.notify_all();
  for (std::thread& thread : threads) idle && !is_caller(thread) ? thread.join() : thread.detach();
}

}  // namespace tandem::runtime
