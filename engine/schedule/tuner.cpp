#include "schedule/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tandem::schedule {
namespace {

/// Stands for `Terms::regret` where a gain is expected.
constexpr double hopeful_regret = 0.5;
/// A timed launch passes to another queue and back.
constexpr double timing_seconds = 20e-6;
/// Each way is timed so often in a round, and its least time counts.
constexpr std::size_t timings_of_a_way = 2;
constexpr double timing_noise = 0.05;
constexpr double untried_way_spread = 0.5;
/// A way has to be surely this much faster to replace the best.
constexpr double worthwhile_ratio = 0.97;
/// A round waits so many launches for the same scalars, and as many again for the same size.
constexpr unsigned max_passed_over = 16;

}  // namespace

Tuner::Tuner(Terms terms) : terms_(terms), ways_(terms.ways, {{1, untried_way_spread}}) {
  ways_.front().is_tried = true;
}

Tuner::Choice Tuner::choose(Work work) {
  items_ += static_cast<double>(work.items);
  if (++launches_ >= next_review_ && round_.empty()) {
    work_ = work;
    plan_round();
    next_review_ = launches_ + 1 + launches_ / 4;
  }
  if (next_ == round_.size()) return {best_};
  if (work.items == work_.items &&
      (work.scalars == work_.scalars || passed_over_ >= max_passed_over)) {
    if (passed_over_ < max_passed_over) passed_over_ = 0;
    return {round_[next_++], /*is_timed=*/true};
  }
  if (++passed_over_ > 2 * max_passed_over) round_.resize(next_);
  return {best_};
}

void Tuner::note_built() {
  if (std::exchange(terms_.needs_build, false)) next_review_ = launches_;
  wants_build_ = false;
}

void Tuner::plan_round() {
  const double launch = seconds_per_item_ * static_cast<double>(work_.items);
  double cost = lost_seconds_ + timings_of_a_way * timing_seconds;
  std::vector<std::size_t> ways{best_};
  for (std::size_t s = 0; s < ways_.size() && launch > 0; ++s) {
    const auto& [ratio, is_tried] = ways_[s];
    if (s == best_ || ratio.at(-1) >= worthwhile_ratio) continue;
    cost += timings_of_a_way * (timing_seconds + launch * std::max(ratio.at(1) - 1, 0.0)) +
            (is_tried ? 0 : terms_.first_seconds);
    const double regret = terms_.expects_gain && !is_tried ? hopeful_regret : terms_.regret;
    if (cost > regret * seconds_per_item_ * items_) break;
    wants_build_ = terms_.needs_build;
    if (wants_build_) break;
    ways.push_back(s);
  }
  // The first round only learns what a launch takes.
  if (ways.size() == 1 && launch > 0) return;
  for (std::size_t i = 0; i < timings_of_a_way; ++i)
    round_.insert(round_.end(), ways.begin(), ways.end());
  passed_over_ = 0;
}

void Tuner::note_round(std::span<const double> seconds) {
  const std::vector<std::size_t> round = std::exchange(round_, {});
  next_ = 0;
  std::vector<double> least(ways_.size(), never);
  for (std::size_t i = 0; i < round.size(); ++i)
    least[round[i]] = std::min(least[round[i]], std::max(seconds[i], 1e-9));
  const double usual = least[best_];
  for (const std::size_t s : round) {
    lost_seconds_ += timing_seconds + std::max(least[s] - usual, 0.0);
    if (!std::exchange(ways_[s].is_tried, true)) lost_seconds_ += terms_.first_seconds;
  }

  const std::size_t former = best_;
  double lowest = worthwhile_ratio;
  for (std::size_t s = 0; s < ways_.size(); ++s) {
    if (s == former || least[s] == never) continue;
    Estimate& ratio = ways_[s].ratio;
    ratio.observe({least[s] / usual, least[s] / usual}, timing_noise);
    if (ratio.at(1) >= lowest) continue;
    lowest = ratio.at(1);
    best_ = s;
  }
  seconds_per_item_ = least[best_] / static_cast<double>(work_.items);
  if (best_ == former) return;
  const Estimate gain = ways_[best_].ratio;
  ways_[former].ratio = {1, 0};
  for (Way& way : ways_) {
    if (way.is_tried) way.ratio.widen(gain.spread(), 1 / gain.at());
  }
}

}  // namespace tandem::schedule
