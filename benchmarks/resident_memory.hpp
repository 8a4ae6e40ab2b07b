#pragma once
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {

/// "VmRSS:" is the resident memory now, and "VmHWM:" the most that there has been.
inline double resident_mib(std::string_view key) {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == key && status >> kib) return kib / 1024;
  }
  throw std::runtime_error("Measuring memory needs Linux's /proc.");
}

}  // namespace bench
