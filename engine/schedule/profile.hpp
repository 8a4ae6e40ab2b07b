#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "schedule/job.hpp"

namespace tandem::schedule {

/// What is known about one kernel, launched in one form, on one engine's devices. Bounded in size.
class Profile {
 public:
  explicit Profile(std::vector<Hardware> devices);

  /// Versioned text for the disk cache.
  [[nodiscard]] std::string save() const;
  /// Ignores text that it cannot use, and devices that this engine lacks.
  void load(std::string_view text);
};

}  // namespace tandem::schedule
