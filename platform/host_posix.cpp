#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <thread>

#include "platform/host.hpp"
#include "platform/sysfs.hpp"

namespace tandem::platform {

bool on_battery() { return sysfs::on_battery("/"); }

unsigned usable_threads() {
  unsigned threads = std::max(1U, std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    threads = static_cast<unsigned>(CPU_COUNT(&allowed));
  }
#endif
  return std::min(threads, sysfs::thread_quota("/").value_or(threads));
}

std::uint64_t host_memory_bytes() {
  const auto physical = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
                        static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return std::min(physical, sysfs::memory_limit_bytes("/").value_or(physical));
}

void* map_pages(std::size_t bytes) {
  void* const pages =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  ::madvise(pages, bytes, MADV_HUGEPAGE);  // Or faults would take longer than the first copy.
#endif
  return pages;
}

void unmap_pages(void* pages, std::size_t bytes) { ::munmap(pages, bytes); }

}  // namespace tandem::platform
