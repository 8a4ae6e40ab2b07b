#include "schedule/worker.hpp"

#include <numeric>

namespace tandem::schedule {
namespace {

/// What is left of a stage's time without an overhead that is itself uncertain.
Bounds without(double seconds, Bounds overhead) {
  const double high = std::max({seconds - overhead.low, seconds * tuning.least_work_part, 1e-9});
  return {std::max(seconds - overhead.high, high / tuning.unknown_overrun), high};
}

}  // namespace

Worker::Worker(const Forecast& forecast, std::size_t device, bool alone)
    : max_units(std::max<std::uint64_t>(forecast.job.devices[device].max_units, 1)),
      forecast_(forecast),
      index_(device),
      device_(forecast.job.devices[device]),
      alone_(alone),
      established_(forecast.established(device)),
      cost_(forecast.record.costs[device]),
      pace_(forecast.pace(device)),
      findings_{.device = forecast.history(device)} {
  if (!forecast.familiar && !forecast.ignores_scalars) cost_.kernel.widen(tuning.max_spread);
  if (alone) cost_.kernel.widen(std::log(cost_.relief) / 2);
}

Pace Worker::usual_pace() const {
  if (findings_.warm_pieces < (established_ ? tuning.proving_pieces : 1U))
    return established_ ? forecast_.pace(index_) : pace_;
  Cost usual = cost_;
  for (std::size_t stage = 0; stage < Cost::stages.size(); ++stage) {
    const Average& average = findings_.stages[stage];
    if (!average.empty())
      usual.*Cost::stages[stage] = {std::midpoint(average.bounds().low, average.bounds().high), 0};
  }
  return forecast_.pace(index_, usual, 0);
}

bool Worker::may_compile(double units) const {
  return forecast_.hardware(index_).may_recompile &&
         !findings_.device.compiled[forecast_.job.is_wide(units)];
}

double Worker::roughness() const {
  return exact_seconds_ == 0 ? 1 : std::max(1.0, weighted_cost_ / exact_seconds_ / cheapest_);
}

double Worker::first_copy_seconds() const {
  return findings_.pieces > 0 ? 0 : alone_ ? pace_.fixed_alone : pace_.fixed_shared;
}

double Worker::due() const {
  double end = flights_.front().since + first_copy_seconds();
  for (const Flight& flight : flights_)
    end += pace_.at(flight.density).added_seconds(flight.piece.units.count());
  return end;
}

double Worker::free_at(double now) const {
  if (idle()) return std::max(now, device_.busy_seconds) + first_copy_seconds();
  // The later a device is, the longer it is likely to go on.
  const double end = due();
  return end >= now ? end : now + (now - end) / 2;
}

double Worker::overrun() const {
  if (established_ && forecast_.familiar) return tuning.known_overrun;
  return established_ && forecast_.ignores_scalars ? tuning.time_step_overrun
                                                   : tuning.unknown_overrun;
}

double Worker::deadline() const {
  if (idle()) return never;
  const Flight& oldest = flights_.front();
  const double grace = findings_.pieces > 0 || overrun() < tuning.unknown_overrun
                           ? tuning.hang_seconds
                       : forecast_.job.divisible ? tuning.blind_hang_seconds
                                                 : tuning.whole_hang_seconds;
  Pace worst = pace_;
  worst.kernel = std::max(pace_.kernel, peak_kernel_) * std::max(1.0, oldest.density);
  return oldest.since +
         std::max(grace,
                  forecast_.hardware(index_).may_recompile ? tuning.compiler_hang_seconds : 0) +
         tuning.hang_ratio *
             (worst.piece_seconds(oldest.piece.units.count()) + first_copy_seconds());
}

double Worker::ventured_units() const {
  if (!pace_.known()) return pace_.fill;
  if (overrun() == tuning.known_overrun) return never;
  // Growth stops at a small part of the grid, or at a piece that keeps the device full and is
  // short.
  const double efficient =
      std::min(tuning.efficient_loads * pace_.fill, 2 * tuning.waiting_seconds / pace_.kernel);
  return std::max({pace_.fill, tuning.watchdog_seconds / overrun() / pace_.kernel,
                   std::min(tuning.growth * findings_.units,
                            std::max(forecast_.units() * tuning.venture_part, efficient))});
}

double Worker::safe_units() const {
  const bool watched = forecast_.job.watched;
  if (!watched && !forecast_.hardware(index_).has_watchdog) return never;
  const double per_unit = std::max({peak_kernel_, usual_pace().kernel, pace_.per_unit()});
  // A caller can ask for a stop at any time, and so must be spared even a rare surprise.
  const bool blind = watched && findings_.pieces == 0 && !forecast_.familiar;
  const double seconds = (watched ? tuning.stop_seconds : tuning.watchdog_seconds) /
                         (blind ? tuning.unknown_overrun : tuning.known_overrun);
  return std::min(ventured_units(), std::max(pace_.fill, seconds / per_unit));
}

double Worker::streaming_units(double left, bool fixed_split) const {
  Pace pace = pace_;
  if (fixed_split) {  // No timing may affect its pieces.
    const Estimate link(tuning.link_seconds_per_byte, 0);
    pace = forecast_.pace(index_, {.upload = link, .download = link}, 0);
    pace.kernel = std::max(pace.upload, pace.download);
  }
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
  const bool is_short = !fixed_split && forecast_.units() * slowest < tuning.short_stream_seconds;
  const double cut = std::max(device_.handover_seconds + (is_short ? device_.warm_up_seconds : 0),
                              pace.cut_seconds());
  const auto ratio = [&](double stages) {
    return std::clamp(stages / slowest, 1 / (1 + tuning.growth), 1.0);
  };
  const auto edge = [&](double stages) {
    if (stages <= 0) return never;
    return std::max(
        {pace.least_units(), cut / stages, ratio(stages) * std::sqrt(left * cut / stages)});
  };
  const double units = std::min(
      {std::max(edge(before), handed_ * (1 / ratio(before) - 1)),
       std::max(edge(after), left * (1 - ratio(after))),
       std::max(pace.least_units(),
                std::max(tuning.stream_seconds, tuning.efficient_loads * cut) / transfer)});
  return (left - units) * pace.hidden_per_unit() < cut ? never : units;
}

void Worker::start(Piece piece, double density, double now) {
  flights_.push_back({piece, std::max(now, device_.busy_seconds), density});
  handed_ += piece.units.count();
}

Reading Worker::observe(Piece piece, const Timing& timing, double density) {
  const double units = piece.units.count();
  const double transfers = timing.upload_seconds + timing.download_seconds;
  // A driver may also compile without saying so, though hardly twice in a row.
  const double excess =
      timing.kernel_seconds -
      (unproven() ? 0 : tuning.flat_ratio * pace_.at(density).piece_seconds(units));
  was_suspect_ = !was_suspect_ && forecast_.hardware(index_).may_recompile &&
                 excess > tuning.compile_seconds / 4 && excess < tuning.compile_seconds;
  const bool cold = timing.cold || was_suspect_;
  // Two cold launches in a row are usual, since a driver compiles once for each width.
  const double excused =
      !cold ? 0 : std::pow(tuning.recurrence, std::max(cost_.cold_launches - 1, 0));
  const double stall = excused * tuning.stall_seconds;
  const double one_off = may_compile(units) ? excused * tuning.long_compile_seconds
                         : forecast_.hardware(index_).may_recompile
                             ? excused * tuning.compile_seconds
                             : stall;
  const auto learn = [&](std::size_t stage, Bounds seconds, double amount, double change) {
    findings_.stages[stage].add(seconds / amount, amount);
    Estimate& estimate = cost_.*Cost::stages[stage];
    estimate.widen(change);
    estimate.observe(seconds / amount, tuning.noise + tuning.piece_seconds / seconds.high,
                     tuning.compile_seconds / amount);
  };
  const auto learn_link = [&](std::size_t stage, double seconds, double bytes) {
    if (seconds > 0 && bytes > 0)
      learn(stage, without(seconds, {0, tuning.gpu_latency + stall}), bytes, 2 * tuning.noise);
  };

  // A piece that was enqueued in one go has its transfers in its kernel's time.
  const auto overhead = [&](double z) {
    const Pace pace = forecast_.pace(index_, cost_, 2 * z);
    const double fixed = timing.fixed_seconds > 0 || findings_.pieces > 0 ? 0
                         : alone_                                         ? pace.fixed_alone
                                                                          : pace.fixed_shared;
    return pace.latency * (1 + z / 3) +
           (transfers > 0 ? 0 : fixed + units * (pace.upload + pace.download));
  };
  Bounds kernel =
      without(timing.kernel_seconds,
              {overhead(-1), overhead(1) + one_off +
                                 (findings_.pieces == 0 ? forecast_.waking_seconds(index_) : 0)});
  // Beside much longer transfers, a kernel's timing is mostly noise.
  if (pace_.pipelined && 4 * timing.kernel_seconds < transfers)
    kernel = {kernel.low / 2, kernel.high * 2};
  const double filled = std::max(units, pace_.fill);
  learn(0, kernel, filled * density * forecast_.job.items_per_unit,
        forecast_.record.cost_map.measured() ? 2 * tuning.noise : tuning.established_spread);
  if (pace_.pipelined || !piece.probe) {
    learn_link(1, timing.upload_seconds, units * device_.bytes_in_per_unit);
    learn_link(2, timing.download_seconds, units * device_.bytes_out_per_unit);
  } else if (!timing.cold) {
    findings_.copying_seconds += transfers;
  }
  // Only the way in is timed. Results take about half as long again to come back and be merged.
  learn_link(3, 1.5 * timing.fixed_seconds,
             alone_ ? device_.fixed_bytes_alone : device_.fixed_bytes_shared);
  pace_ = forecast_.pace(index_, cost_, 0);

  ++findings_.pieces;
  findings_.warm_pieces += cold ? 0 : 1;
  findings_.units += units;
  findings_.one_off_seconds +=
      timing.cold || alone_
          ? std::min(one_off, timing.kernel_seconds + transfers + timing.fixed_seconds)
          : 0;
  findings_.device.compiled[forecast_.job.is_wide(units)] = true;
  if (double& shortest = findings_.device.shortest_piece;
      timing.kernel_seconds > 0 && (units <= pace_.fill || timing.kernel_seconds < pace_.latency))
    shortest = shortest == 0 ? timing.kernel_seconds : std::min(shortest, timing.kernel_seconds);

  const Reading reading{index_, piece.units, kernel / filled};
  const double cost = reading.seconds.high / density;
  // Of two pieces that end together one seems to take no time, which the watchdog cannot trust.
  peak_kernel_ =
      std::max(tuning.peak_decay * peak_kernel_,
               timing.cold && !forecast_.job.watched ? reading.seconds.low / density : cost);
  cheapest_ = std::min(cheapest_, std::max(cost, transfers / filled));
  if (reading.exact()) {
    exact_seconds_ += kernel.high;
    weighted_cost_ += kernel.high * cost;
  }
  return reading;
}

bool Worker::finish(Piece piece, double now) {
  const bool was_in_flight =
      std::erase_if(flights_, [&](const Flight& f) { return f.piece.units == piece.units; }) > 0;
  if (!idle()) flights_.front().since = now;
  return was_in_flight;
}

Reading Worker::abandon(double now) {
  const Flight oldest = flights_.front();
  const double units = oldest.piece.units.count();
  const double overhead = tuning.wake_up_seconds + first_copy_seconds() +
                          units * (pace_.upload + pace_.download) +
                          (may_compile(units)      ? tuning.long_compile_seconds
                           : findings_.pieces == 0 ? tuning.stall_seconds
                                                   : 0);
  flights_.clear();
  if (alone_ && forecast_.hardware(index_).may_recompile)
    findings_.one_off_seconds += std::min(now - oldest.since, tuning.compile_seconds);
  return {index_,
          oldest.piece.units,
          {std::max(0.0, now - oldest.since - overhead) / std::max(units, pace_.fill), never}};
}

}  // namespace tandem::schedule
