#include <algorithm>
#include <bit>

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
  // A container is a job.
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job,
                                nullptr) &&
      (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0) {
    return std::min<std::uint64_t>(status.ullTotalPhys, job.JobMemoryLimit);
  }
  return status.ullTotalPhys;
}

}  // namespace tandem::platform
