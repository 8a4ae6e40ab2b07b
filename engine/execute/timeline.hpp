#pragma once
#include <cstdint>

#include "schedule/job.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// A piece's timing, and when each stage ended on the host's clock.
struct StageTimes : schedule::Timing {
  double upload_end = 0;
  double kernel_end = 0;
  double download_end = 0;
  std::uint64_t one_go_bytes = 0;  ///< Moved within `kernel_seconds`.
  bool may_have_compiled = false;  ///< Within `kernel_seconds`.
};

/// What one device does in one launch, and where its time goes. Times are on the host's clock.
class Timeline {
 public:
  /// `origin` is the report's `start_seconds`.
  void open(double origin, bool cpu);

  void note_piece(const Piece& box, unsigned cut, const StageTimes& times);
  /// A stage that no kernel overlaps: a build, a collection or a merge.
  void note_stage(Activity::Stage stage, double begin, double end);
  void note_decision(Decision::Kind kind, double time, std::uint64_t items = 0);

  /// What took most of its time, if it first had to queue this long behind other launches.
  [[nodiscard]] Limit limit(double queued_seconds) const;

  DeviceReport report;

 private:
  struct Kernels {
    double items = 0;
    double seconds = 0;
    unsigned pieces = 0;
  };

  void note_activity(Activity::Stage stage, double seconds, double end, std::uint64_t items);
  [[nodiscard]] double compiling_seconds() const;

  double origin_ = 0;
  double latency_seconds_ = 0;
  double launch_seconds_ = 0;
  double build_seconds_ = 0;
  double upload_seconds_ = 0;
  double download_seconds_ = 0;
  double serial_transfer_seconds_ = 0;
  Kernels warm_;
  Kernels cold_;  ///< The driver may have compiled first.
};

}  // namespace tandem::runtime
