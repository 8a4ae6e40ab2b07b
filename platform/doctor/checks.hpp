#pragma once
// The part of a diagnosis that runs drivers' code, and so runs in a child process: what the child
// is asked, and what it answers.
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/doctor/process.hpp"
#include "platform/identity.hpp"

namespace tandem::platform::doctor {

struct Check {
  std::string library;    ///< The one driver to load; empty means all, as an Engine has them.
  std::string device_id;  ///< The device to test; empty means only list them.
};

struct SeenDevice {
  tandem::Device info;  ///< Without its sizes and features.
  std::optional<PciAddress> pci;
  std::string luid;
  bool selected = false;  ///< By the default selector.
};

struct Answer {
  enum class Outcome { passed, absent, unloadable, failed, crashed, hung };

  Outcome outcome = Outcome::passed;
  std::string detail;  ///< What went wrong, and at which step.
  std::vector<SeenDevice> devices;
  std::vector<std::string> problems;  ///< `Inventory::problems`.
  std::string selector_error;
};

/// A check as one word that is safe on any command line.
[[nodiscard]] std::string encode_check(const Check& check);

/// The child's side. `emit` must write its text to standard output at once, so that the parent
/// learns how far a check got before a crash. Throws ArgumentError if `word` is not a check.
TANDEM_API void answer_check(std::string_view word,
                             const std::function<void(std::string_view)>& emit);

/// The parent's side.
[[nodiscard]] Answer read_answer(const ChildRun& run);

}  // namespace tandem::platform::doctor
