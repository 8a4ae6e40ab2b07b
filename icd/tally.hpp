#pragma once
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tandem/device.hpp"
#include "tandem/report.hpp"

namespace tandem::icd {

/// Adds up the reports of a process's commands. Thread-safe.
class Tally {
 public:
  explicit Tally(const std::vector<Device>& devices);

  void add(const Report& report);
  /// The totals as JSON, unless they are the same as at the last call.
  [[nodiscard]] std::optional<std::string> take_news();

 private:
  struct KernelTotals {
    std::uint64_t launches = 0;
    std::uint64_t shared_launches = 0;  ///< On more than one device.
    std::vector<std::uint64_t> items;   ///< By device.
    std::string reason;                 ///< That of its largest launch, and the latest of those.
    std::string advice;
    std::uint64_t most_items = 0;
  };

  std::mutex mutex_;
  std::vector<DeviceReport> devices_;
  std::map<std::string, KernelTotals> kernels_;
  bool has_news_ = true;
};

}  // namespace tandem::icd
