#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/export.hpp"
#include "tandem/reach.hpp"

namespace tandem {

/// A stretch of one device's time. Times count from `Report::start_seconds`.
struct Activity {
  enum class Stage {
    build,  ///< The device was being opened, or was building the source.
    upload,
    kernel,  ///< A small piece is enqueued in one go, and has its transfers in here too.
    download,
    merge,  ///< The host was putting the device's private results in the caller's memory.
  };

  Stage stage = Stage::kernel;
  double begin_seconds = 0;
  double end_seconds = 0;
  std::uint64_t items = 0;  ///< Of the piece; zero for what is done once in a run.
};

/// Something that the balancer did with a device.
struct Decision {
  enum class Kind {
    piece,       ///< Gave it `items`.
    probe,       ///< Gave it `items` on private copies, so that they could be taken back.
    shrunk,      ///< Halved its pieces, since `items` did not fit in its memory.
    joined,      ///< Let it in: its build was complete, or it was needed again.
    taken_back,  ///< Gave its probe to the others, which would finish it sooner.
    failed,      ///< Gave its work to the others. `DeviceReport::error` says why.
  };

  Kind kind = Kind::piece;
  double seconds = 0;  ///< From `Report::start_seconds`.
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
  std::vector<Decision> decisions;
};

/// What took most of a run's time.
enum class Limit { launch, build, transfer, compute };

struct Report {
  double seconds = 0;
  std::string reason;                 ///< One sentence: why these devices.
  std::vector<DeviceReport> devices;  ///< One for each of `Engine::devices()`, in that order.
  Limit limit = Limit::launch;
  std::string advice;           ///< What would make it faster; empty if nothing is known to.
  std::string kernel;           ///< Its name.
  double start_seconds = 0;     ///< On `std::chrono::steady_clock`.
  double expected_seconds = 0;  ///< The balancer's forecast; zero if it had nothing to go on.
};

// Each enumerator's own name.
[[nodiscard]] TANDEM_API std::string_view to_string(Activity::Stage stage);
[[nodiscard]] TANDEM_API std::string_view to_string(Decision::Kind kind);
[[nodiscard]] TANDEM_API std::string_view to_string(Limit limit);

/// A short table of who did what, why, and what limited the run.
[[nodiscard]] TANDEM_API std::string to_string(const Report& report);
/// The run's timeline, as an SVG document.
[[nodiscard]] TANDEM_API std::string to_svg(const Report& report);
/// The runs' timelines, as JSON that Perfetto and Chrome's trace viewer open.
[[nodiscard]] TANDEM_API std::string to_trace(std::span<const Report> reports);

}  // namespace tandem
