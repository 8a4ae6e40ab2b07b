#include "memory/copy_team.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <system_error>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define TANDEM_HAS_SSE2
#endif

#include "memory/arithmetic.hpp"
#include "memory/clock.hpp"

namespace tandem::memory {
namespace {

/// A shorter copy is over before a second thread has woken.
constexpr std::size_t min_shared_bytes = 512 * KiB;
/// Short enough that a thread which wakes late still finds work, and holds up nobody.
constexpr std::size_t block_bytes = 128 * KiB;

/// A copy this large would only push everything else out of the cache.
constexpr std::size_t streaming_bytes = 8 * MiB;

/// Bridges the gaps between the stages of a pipeline. Waking the team takes a good part of this.
constexpr double spin_seconds = 400e-6;

/// Writes past the cache, which saves reading the destination first: a third of the traffic.
void stream(Copy copy) {
  std::size_t done = 0;
#ifdef TANDEM_HAS_SSE2
  constexpr std::size_t line = 64;
  done = std::min(copy.bytes, (line - reinterpret_cast<std::uintptr_t>(copy.to) % line) % line);
  std::memcpy(copy.to, copy.from, done);
  for (; done + line <= copy.bytes; done += line) {
    auto* to = reinterpret_cast<__m128i*>(copy.to + done);
    const auto* from = reinterpret_cast<const __m128i*>(copy.from + done);
    for (int i = 0; i < 4; ++i) _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
  }
  _mm_sfence();
#endif
  std::memcpy(copy.to + done, copy.from + done, copy.bytes - done);
}

}  // namespace

struct CopyTeam::Job {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t next = 0;
  std::atomic<std::size_t> running = 0;
  std::exception_ptr failure;
  std::condition_variable_any ended;
};

CopyTeam::~CopyTeam() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void CopyTeam::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1 || threads_ == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Job job{task, count};
  Lock lock(mutex_);
  try {
    while (helpers_.size() + 1 < threads_) helpers_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The system has no more threads to give. Those that there are, or this one, do the job.
  }
  open_jobs_.push_back(&job);
  has_open_jobs_ = true;
  wake_.notify_one();
  while (job.next < job.count) advance(job, lock);

  lock.unlock();
  spin_until([&] { return job.running == 0; }, spin_seconds);
  lock.lock();
  job.ended.wait(lock, [&] { return job.running == 0; });
  if (job.failure) std::rethrow_exception(job.failure);
}

void CopyTeam::serve() {
  Lock lock(mutex_);
  for (double awake_until = now() + spin_seconds; !closing_;) {
    if (!open_jobs_.empty()) {
      advance(*open_jobs_.front(), lock);
      awake_until = now() + spin_seconds;
    } else if (const double seconds = awake_until - now(); seconds > 0) {
      // Others may take the job that ends this wait, and the next one is probably close behind.
      lock.unlock();
      spin_until([&] { return has_open_jobs_.load(); }, seconds);
      lock.lock();
    } else {
      wake_.wait(lock);
      awake_until = now() + spin_seconds;
    }
  }
}

void CopyTeam::advance(Job& job, Lock& lock) {
  const std::size_t index = job.next++;
  if (job.next == job.count) {
    std::erase(open_jobs_, &job);
    has_open_jobs_ = !open_jobs_.empty();
  }
  if (job.failure) return;
  ++job.running;
  const bool more = !open_jobs_.empty();
  lock.unlock();
  // Each thread wakes two more, so that no one thread pays for waking them all.
  for (int i = 0; more && i < 2; ++i) wake_.notify_one();

  std::exception_ptr failure;
  try {
    job.task(index);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (failure) job.failure = std::move(failure);
  if (--job.running == 0) job.ended.notify_one();
}

void CopyTeam::for_blocks(std::size_t bytes, std::size_t grain,
                          const std::function<void(std::size_t, std::size_t)>& task) {
  const std::size_t least = bytes <= min_shared_bytes ? min_shared_bytes : block_bytes;
  const std::size_t block = round_up(std::max(least, bytes / (8 * threads_)), grain);
  for_each(divide_up(bytes, block),
           [&](std::size_t i) { task(i * block, std::min(bytes, (i + 1) * block)); });
}

void CopyTeam::copy(std::span<const Copy> copies) {
  std::size_t total = 0;
  for (const Copy& one : copies) total += one.total();
  if (total <= min_shared_bytes) {
    for (const Copy& one : copies) one.run();
    return;
  }
  // The rows are laid end to end, and each block takes its part of those that it overlaps.
  for_blocks(total, 64, [&](std::size_t begin, std::size_t end) {
    std::size_t start = 0;
    for (auto one = copies.begin(); start < end; start += one->total(), ++one) {
      if (start + one->total() <= begin || one->bytes == 0) continue;
      std::size_t row = minus(begin, start) / one->bytes;
      for (std::size_t at = start + row * one->bytes; row < one->rows && at < end;
           ++row, at += one->bytes) {
        const std::size_t skip = minus(begin, at);
        if (one->conversion) {  // The block in which such a row begins takes all of it.
          if (skip != 0) continue;
          one->conversion.run(one->to + row * one->to_pitch, one->from + row * one->from_pitch,
                              one->bytes);
          continue;
        }
        const Copy part{one->to + row * one->to_pitch + skip,
                        one->from + row * one->from_pitch + skip,
                        std::min(one->bytes, end - at) - skip};
        total >= streaming_bytes&& part.bytes >= 4 * KiB ? stream(part) : part.run();
      }
    }
  });
}

}  // namespace tandem::memory
