#include "schedule/worker.hpp"

#include <cmath>

namespace tandem::schedule {
namespace {

/// An eighth of Windows' display watchdog, since work can cost more than it did.
constexpr double watchdog_piece_seconds = 0.25;
constexpr double watched_piece_seconds = 0.08;
/// Stays under the watchdog even if the kernel costs several hundred times what was expected.
constexpr double harmless_seconds = 2e-3;
/// Transfers this long make a piece's overhead negligible.
constexpr double streaming_piece_seconds = 2e-3;
/// A shorter stream ends before the threads that it wakes have repaid their start.
constexpr double short_stream_seconds = 8e-3;

}  // namespace

Worker::Worker(const Forecast& forecast, const Strategy& strategy, std::size_t device)
    : index_(device),
      device_(forecast.job().devices[device]),
      job_units_(forecast.units()),
      items_per_unit_(forecast.job().items_per_unit),
      pace_(forecast.pace(device)),
      peak_kernel_(pace_.known ? pace_.kernel : 0),
      fixed_bytes_(strategy.choice.team.single() ? device_.fixed_bytes_alone
                                                 : device_.fixed_bytes_shared),
      fixed_seconds_(strategy.choice.team.single() ? pace_.fixed_alone : pace_.fixed_shared),
      speed_guess_(std::max(forecast.profile().hardware(device).speed_guess, 1e-9)),
      discrete_(forecast.profile().hardware(device).discrete),
      cpu_(forecast.profile().hardware(device).cpu),
      fixed_split_(strategy.fixed),
      has_share_(!strategy.partition.shares.empty()),
      divisible_(forecast.job().divisible),
      doubted_(!forecast.trusted(device) || strategy.choice.probing.has(device)),
      predictable_(!doubted_ && forecast.predictable(device)),
      first_time_alone_(cpu_ && strategy.choice.trial && strategy.choice.team == Team::of(device) &&
                        !forecast.record().has_timed(strategy.choice.team)),
      max_units_(std::max<std::uint64_t>(device_.max_units, 1)) {
  if (!doubted_) usual_kernel_ = pace_.kernel;
  if (forecast.job().watched)
    longest_piece_seconds_ = watched_piece_seconds;
  else if (!cpu_)
    longest_piece_seconds_ = watchdog_piece_seconds;

  if (forecast.trusted(device) && strategy.familiar && !forecast.record().costs[device].inherited)
    blind_seconds_ = never;
  else if (forecast.trusted(device) && forecast.profile().ignores_scalars())
    blind_seconds_ = 15 * harmless_seconds;
  else
    blind_seconds_ = harmless_seconds;

  if (fixed_split_) {
    streaming_pace_ = Pace({}, 0, device_, items_per_unit_);
    streaming_pace_.kernel = std::max(streaming_pace_.upload, streaming_pace_.download);
  }
}

bool Worker::on_probe() const {
  return !idle() && std::ranges::all_of(flights_, [](const Flight& f) { return f.piece.probe; });
}

bool Worker::has_room() const {
  if (idle()) return true;
  return flights_.size() < device_.depth && pace_.known && !(on_probe() && unproven());
}

Pace Worker::usual_pace() const {
  Pace usual = pace_;
  if (usual_kernel_ > 0 && warm_.pieces < 3)
    usual.kernel = usual_kernel_;
  else if (warm_.pieces > 0)
    usual.kernel = warm_.seconds_per_item() * items_per_unit_;
  return usual;
}

double Worker::roughness() const {
  if (compared_seconds_ == 0) return 0;
  return transfer_bound() ? 1 : std::max(1.0, weighted_cost_ / compared_seconds_ / cheapest_);
}

bool Worker::transfer_bound() const {
  Tally all = warm_;
  all += cold_;
  return pace_.pipelined && all.kernel_seconds < all.upload_seconds + all.download_seconds;
}

double Worker::due() const {
  double end = flights_.front().since + (finished_pieces() == 0 ? fixed_seconds_ : 0);
  for (const Flight& flight : flights_)
    end += pace_.at(flight.density).added_seconds(static_cast<double>(flight.piece.units.size()));
  return end;
}

double Worker::free_at(double now) const {
  if (idle())
    return std::max(now, device_.busy_seconds) + (finished_pieces() == 0 ? fixed_seconds_ : 0);
  // The later a device is, the longer it is likely to go on.
  const double end = due();
  return end >= now ? end : now + (now - end) / 2;
}

double Worker::deadline() const {
  if (idle()) return never;
  const Flight& oldest = flights_.front();
  const bool informed = finished_pieces() > 0 || blind_seconds_ > harmless_seconds;
  // A CPU's driver may compile within any piece, behind a lock that all its devices share.
  const double grace = std::max(informed ? 3 : divisible_ ? 10 : 120, cpu_ ? 20 : 0);
  Pace worst = pace_;
  worst.kernel = std::max(pace_.kernel, peak_kernel_) * std::max(1.0, oldest.density);
  const double seconds = worst.piece_seconds(static_cast<double>(oldest.piece.units.size()));
  return oldest.since + grace + 20 * (seconds + (finished_pieces() == 0 ? fixed_seconds_ : 0));
}

double Worker::ventured_units() const {
  if (!pace_.known) return pace_.fill;
  // The start of a grid says little about its middle, so growth stops at a small part of it, or
  // at a piece that keeps the device full and is still short.
  const double kernel = std::max(pace_.kernel, 1e-18);
  const double efficient = std::min(16 * pace_.fill, 50 * harmless_seconds / kernel);
  return std::max({pace_.fill, blind_seconds_ / kernel,
                   std::min(3 * finished_, std::max(job_units_ / 64, efficient))});
}

double Worker::cautious_units() const {
  const double most = std::max(job_units_ / 64, min_timed_piece_seconds / pace_.per_unit());
  return std::max(pace_.fill, doubted_ ? std::min(3 * finished_, most) : most);
}

double Worker::safe_units() const {
  if (longest_piece_seconds_ == never) return never;
  const double per_unit = std::max({peak_kernel_, usual_kernel_, pace_.per_unit()});
  return std::min(ventured_units(), std::max(pace_.fill, longest_piece_seconds_ / per_unit));
}

double Worker::streaming_units(double left) const {
  const Pace& pace = fixed_split_ ? streaming_pace_ : pace_;
  const double transfer = std::max(pace.upload, pace.download);
  if (!pace.pipelined || transfer == 0 || pace.hidden_per_unit() <= 0) return never;

  // Nothing overlaps the stages before the slowest one in the first piece, nor those after it in
  // the last. So pieces grow from the start and shrink to the end, as fast as those stages stay
  // hidden, from and to the size at which a cut costs what it hides.
  const double slowest = pace.per_unit();
  const double before = pace.upload == slowest   ? 0
                        : pace.kernel == slowest ? pace.upload
                                                 : pace.hidden_per_unit();
  const double after = pace.hidden_per_unit() - before;
  const bool is_short = !fixed_split_ && job_units_ * slowest < short_stream_seconds;
  const double cut = std::max(device_.handover_seconds + (is_short ? device_.warm_up_seconds : 0),
                              pace.cut_seconds());
  const auto ratio = [&](double stages) { return std::clamp(stages / slowest, 0.25, 1.0); };
  const auto edge = [&](double stages) {
    if (stages <= 0) return never;
    return std::max(
        {pace.least_units(), cut / stages, ratio(stages) * std::sqrt(left * cut / stages)});
  };
  const double units = std::min(
      {std::max(edge(before), handed_ * (1 / ratio(before) - 1)),
       std::max(edge(after), left * (1 - ratio(after))),
       std::max(pace.least_units(), std::max(streaming_piece_seconds, 16 * cut) / transfer)});
  return (left - units) * pace.hidden_per_unit() < cut ? never : units;
}

void Worker::start(Piece piece, double density, double now) {
  flights_.push_back({piece, std::max(now, device_.busy_seconds), density});
  handed_ += static_cast<double>(piece.units.size());
}

Tally Worker::measure(Piece piece, const Timing& timing, double density) const {
  const auto units = static_cast<double>(piece.units.size());
  Tally sample{.pieces = 1, .items = std::max(units, pace_.fill) * density * items_per_unit_};
  double overhead = pace_.latency;
  if (timing.upload_seconds + timing.download_seconds == 0) {
    overhead += units * (pace_.upload + pace_.download);
    if (timing.fixed_seconds == 0 && finished_pieces() == 0) overhead += fixed_seconds_;
  } else if (!piece.probe || device_.depth > 1) {
    sample.upload_seconds = timing.upload_seconds;
    sample.download_seconds = timing.download_seconds;
    sample.bytes_in = units * device_.bytes_in_per_unit;
    sample.bytes_out = units * device_.bytes_out_per_unit;
  }
  if (timing.fixed_seconds > 0) {
    // Only the way in is timed. Results take about as long to come back and be merged.
    sample.fixed_seconds = timing.fixed_seconds * 1.5;
    sample.fixed_bytes = fixed_bytes_;
  }
  sample.kernel_seconds =
      std::max({timing.kernel_seconds - overhead, timing.kernel_seconds / 8, 1e-9});
  return sample;
}

/// A whole job is never excused, or a kernel that has really slowed would always be.
bool Worker::looks_recompiled(const Tally& sample, double units) const {
  const double expected = sample.items / items_per_unit_ * pace_.kernel;
  const double excess = sample.kernel_seconds - expected;
  return cpu_ && pace_.known && units < job_units_ && excess > std::max(0.03, 2 * expected) &&
         excess < recompile_seconds;
}

void Worker::follow(const Tally& sample, double units, bool cold) {
  const bool first = !pace_.known || unproven();
  // Of two pieces that end together one seems to take no time, which the watchdog cannot trust.
  const double least_peak = !first                           ? 0.8 * peak_kernel_
                            : cpu_ || finished_pieces() == 0 ? 0
                                                             : pace_.kernel / 4;
  const auto blend = [&](double& rate, double seconds, double amount) {
    if (seconds <= 0) return;
    // A short piece is mostly noise, and a long one says more than all before it.
    const double weight = first ? 1 : 0.7 * seconds / (seconds + 500e-6);
    if (!cold || !pace_.known || seconds / amount < rate)
      rate += weight * (seconds / amount - rate);
  };
  const double latest = sample.seconds_per_item() * items_per_unit_;
  // Other devices may have slowed it a hundredfold, so good news counts even from a short piece.
  const double uncrowded = std::max(latest, pace_.kernel / 8);
  blend(pace_.kernel, sample.kernel_seconds, sample.items / items_per_unit_);
  if (first_time_alone_) pace_.kernel = std::min(pace_.kernel, uncrowded);
  if (sample.bytes_in > 0) blend(pace_.upload, sample.upload_seconds, units);
  if (sample.bytes_out > 0) blend(pace_.download, sample.download_seconds, units);
  pace_.known = true;
  peak_kernel_ = std::max(least_peak, cold ? 0 : latest);
}

std::optional<Reading> Worker::observe(Piece piece, const Timing& timing, double density) {
  const auto units = static_cast<double>(piece.units.size());
  const Tally sample = measure(piece, timing, density);
  // Drivers do one-off work without saying so: in a first launch, and when they compile again.
  stalled_ = (!stalled_ || overdue_.pieces > 0) && looks_recompiled(sample, units);
  const bool cold = timing.cold || stalled_ || (!pace_.known && divisible_);
  const double transfers = timing.upload_seconds + timing.download_seconds;
  const bool telling = units == job_units_ || has_share_ || pace_.pipelined ||
                       timing.kernel_seconds > 8 * pace_.latency;
  follow(sample, units, timing.cold || (stalled_ && predictable_));
  (cold ? cold_ : telling ? warm_ : brief_) += sample;
  ran_cold_ = ran_cold_ || timing.cold || (stalled_ && first_time_alone_);
  overdue_ = {};
  finished_ += units;
  if (piece.probe && !pace_.pipelined && !timing.cold) copying_seconds_ += transfers;
  if (timing.kernel_seconds <= 0) return {};
  shortest_piece_ = std::min(shortest_piece_, timing.kernel_seconds);

  // Overhead can make cheap work look expensive. Beside longer transfers, it can also look too
  // cheap.
  const double most = std::max(timing.kernel_seconds, transfers) / std::max(units, pace_.fill);
  cheapest_ = std::min(cheapest_, most / density);
  // After a GPU's first piece, its one-off work is in the transfers.
  if ((cold && (cpu_ || finished_pieces() == 1)) ||
      timing.kernel_seconds < std::max(min_timed_piece_seconds, transfers))
    return Reading{index_, piece.units, most, Reading::Kind::at_most};
  const double cost = sample.seconds_per_item() * items_per_unit_;
  compared_seconds_ += sample.kernel_seconds;
  weighted_cost_ += sample.kernel_seconds * cost;
  return Reading{index_, piece.units, cost * density};
}

bool Worker::finish(Piece piece, double now) {
  const bool was_in_flight =
      std::erase_if(flights_, [&](const Flight& f) { return f.piece.units == piece.units; }) > 0;
  if (!idle()) flights_.front().since = now;
  return was_in_flight;
}

bool Worker::shrink(Piece piece) {
  if (piece.units.size() < 2) return false;
  max_units_ = std::min(max_units_, piece.units.size() / 2);
  std::erase_if(flights_, [&](const Flight& f) { return f.piece.units == piece.units; });
  return true;
}

std::vector<Range> Worker::abandon(double now) {
  if (on_probe()) {
    const auto [piece, since, density] = flights_.front();
    overdue_ = measure(piece, {.kernel_seconds = now - since}, density);
  }
  std::vector<Range> ranges;
  ranges.reserve(flights_.size());
  for (const Flight& flight : flights_) ranges.push_back(flight.piece.units);
  flights_.clear();
  return ranges;
}

}  // namespace tandem::schedule
