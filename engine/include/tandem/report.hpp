#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "tandem/export.hpp"
#include "tandem/reach.hpp"

namespace tandem {

/// A stretch of time that a device spent on one stage of one piece.
struct Activity {
  /// A small piece is enqueued in one go, and all its time counts as `kernel`.
  enum class Stage { upload, kernel, download };

  Stage stage = Stage::kernel;
  double begin_seconds = 0;  ///< From the moment that the run had its devices.
  double end_seconds = 0;
  std::uint64_t items = 0;
};

/// What one device did in one run.
struct DeviceReport {
  std::string id;
  std::string name;
  std::uint64_t items = 0;
  std::uint64_t bytes_in = 0;   ///< Copied to the device; zero for work done in place.
  std::uint64_t bytes_out = 0;  ///< Copied from it.
  double busy_seconds = 0;      ///< Time with at least one piece in flight.
  std::string error;            ///< Why it failed or could not take part; empty if neither.
  std::vector<Piece> pieces;    ///< The parts of the grid whose results came from it.
  std::vector<Activity> timeline;
};

struct Report {
  double seconds = 0;
  std::string reason;                 ///< One sentence: why these devices.
  std::vector<DeviceReport> devices;  ///< One for each of `Engine::devices()`, in that order.
};

/// A short table of who did what, and why.
[[nodiscard]] TANDEM_API std::string to_string(const Report& report);

}  // namespace tandem
