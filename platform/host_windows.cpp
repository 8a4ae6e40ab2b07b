#include <algorithm>
#include <bit>
#include <new>

#include "platform/host.hpp"
#include "platform/windows.hpp"

namespace tandem::platform {

bool on_battery() {
  SYSTEM_POWER_STATUS status{};
  return GetSystemPowerStatus(&status) && status.ACLineStatus == 0;
}

unsigned usable_threads() {
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  // A mask covers one group of 64 processors, so it says something only where it was narrowed.
  if (GetProcessAffinityMask(GetCurrentProcess(), &process, &system) && process != system) {
    return std::max(1U, static_cast<unsigned>(std::popcount(process)));
  }
  return std::max(1U, static_cast<unsigned>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

std::uint64_t host_memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&status);
  std::uint64_t bytes = status.ullTotalPhys;
  // A container is a job, which can limit its processes together or one by one.
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const DWORD limits = job.BasicLimitInformation.LimitFlags;
  if ((limits & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0)
    bytes = std::min<std::uint64_t>(bytes, job.JobMemoryLimit);
  if ((limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0)
    bytes = std::min<std::uint64_t>(bytes, job.ProcessMemoryLimit);
  return bytes;
}

void* map_pages(std::size_t bytes) {
  void* const pages = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (pages == nullptr) throw std::bad_alloc();
  return pages;
}

void unmap_pages(void* pages, std::size_t) { VirtualFree(pages, 0, MEM_RELEASE); }

}  // namespace tandem::platform
