#include "execute/timeline.hpp"

#include <algorithm>
#include <array>

#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

// A small piece is timed as a whole, so its latency and transfers are taken to cost the usual.
constexpr double cpu_latency_seconds = 100e-6;
constexpr double gpu_latency_seconds = 30e-6;
constexpr double one_go_bytes_per_second = 5e9;
constexpr double max_compiling_seconds = 1;
/// A job with more pieces is not small, and short pieces then show that a start costs less.
constexpr unsigned max_pieces_with_latency = 8;

/// Adds a piece to a list that is kept short by joining it to its predecessor.
void add_piece(std::vector<Piece>& pieces, const Piece& piece, unsigned cut) {
  for (auto known = pieces.rbegin(); known != pieces.rend() && known - pieces.rbegin() < 4;
       ++known) {
    if (known->end[cut] != piece.begin[cut]) continue;
    known->end[cut] = piece.end[cut];
    return;
  }
  pieces.push_back(piece);
}

}  // namespace

void Timeline::open(double origin, bool cpu) {
  origin_ = origin;
  latency_seconds_ = cpu ? cpu_latency_seconds : gpu_latency_seconds;
}

void Timeline::note_activity(Activity::Stage stage, double seconds, double end,
                             std::uint64_t items) {
  // Where two pieces end together, the first seems to have had all the time.
  if (seconds > 0 || stage == Activity::Stage::kernel)
    report.timeline.push_back({stage, end - seconds - origin_, end - origin_, items});
}

void Timeline::note_piece(const Piece& box, unsigned cut, const StageTimes& times) {
  using enum Activity::Stage;
  const std::uint64_t items = items_in(box);
  report.items += items;
  add_piece(report.pieces, box, cut);
  note_activity(upload, times.fixed_seconds + times.upload_seconds, times.upload_end, items);
  note_activity(kernel, times.kernel_seconds, times.kernel_end, items);
  note_activity(download, times.download_seconds, times.download_end, items);

  const bool early = warm_.pieces + cold_.pieces < max_pieces_with_latency;
  const double latency = early ? std::min(times.kernel_seconds, latency_seconds_) : 0;
  const double moving = std::min(times.kernel_seconds - latency,
                                 static_cast<double>(times.one_go_bytes) / one_go_bytes_per_second);
  launch_seconds_ += latency;
  upload_seconds_ += times.upload_seconds;
  download_seconds_ += times.download_seconds;
  serial_transfer_seconds_ += times.fixed_seconds + moving;
  Kernels& kernels = times.may_have_compiled ? cold_ : warm_;
  kernels.items += static_cast<double>(items);
  kernels.seconds += times.kernel_seconds - latency - moving;
  ++kernels.pieces;
}

void Timeline::note_stage(Activity::Stage stage, double begin, double end) {
  note_activity(stage, end - begin, end, 0);
  (stage == Activity::Stage::build ? build_seconds_ : serial_transfer_seconds_) += end - begin;
}

void Timeline::note_decision(Decision::Kind kind, double time, std::uint64_t items) {
  report.decisions.push_back({kind, time - origin_, items});
}

/// What the cold pieces took beyond the pace of the warm ones.
double Timeline::compiling_seconds() const {
  const double running = warm_.pieces > 0 ? cold_.items * warm_.seconds / warm_.items : 0;
  return std::clamp(cold_.seconds - running, 0.0, cold_.pieces * max_compiling_seconds);
}

Limit Timeline::limit(double queued_seconds) const {
  const bool overlapped = warm_.pieces + cold_.pieces > 1;
  const double streaming = overlapped ? std::max(upload_seconds_, download_seconds_)
                                      : upload_seconds_ + download_seconds_;
  const double compiling = compiling_seconds();
  const std::array seconds{launch_seconds_ + queued_seconds,  // In the order of `Limit`.
                           build_seconds_ + compiling, serial_transfer_seconds_ + streaming,
                           warm_.seconds + cold_.seconds - compiling};
  return static_cast<Limit>(std::ranges::max_element(seconds) - seconds.begin());
}

}  // namespace tandem::runtime
