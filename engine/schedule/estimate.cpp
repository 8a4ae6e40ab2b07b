#include "schedule/estimate.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "schedule/tuning.hpp"

namespace tandem::schedule {
namespace {

/// The mean and the variance of a standard normal distribution that is cut to [a, b].
std::pair<double, double> truncated_normal(double a, double b) {
  if (b - a < 0.1) return {(a + b) / 2, 0};
  const auto density = [](double x) {
    return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  };
  const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double mass = below(b) - below(a);
  const double mean = (density(a) - density(b)) / mass;
  return {mean, 1 + (a * density(a) - b * density(b)) / mass - mean * mean};
}

}  // namespace

void Estimate::observe(Bounds bounds, double noise, double stall) {
  if (!known()) *this = {bounds.high < never ? bounds.high : bounds.low, tuning.max_spread};
  constexpr double far = 50;  // Stands for a missing bound.
  const double low = std::max(std::log(bounds.low / median_), -far);
  const double high = std::min(std::log(bounds.high / median_), far);
  const double gap = std::clamp(0.0, low, high);
  // The cost often lies at the very end of wide bounds, so those that agree say nothing new.
  if (gap == 0 && spread_ < tuning.established_spread &&
      high - low > std::log(tuning.cold_cache_ratio))
    return;
  const bool is_outlier = std::abs(gap) > tuning.outlier_deviations * std::hypot(spread_, noise);
  const double excess = is_outlier && gap > 0 ? bounds.low - median_ : 0;
  const bool is_stall = excused_ == 0 && excess < stall;
  const bool is_burst = confirmations_ > 0 && excused_ + excess < stall * tuning.burst_part;
  excused_ = excess > 0 && (is_stall || is_burst) ? excused_ + excess : 0;
  confirmations_ = std::max(0.0, confirmations_ + (excused_ > 0 ? -1 : bounds.sharpness()));
  if (excused_ > 0) return;
  if (is_outlier) {  // The cost has changed, so what was believed of it no longer holds.
    *this = {median_ * std::exp(gap),
             std::min(std::abs(gap), tuning.max_spread / (gap > 0 ? 2 : 1))};
    return observe(bounds, noise);
  }
  const double total = std::hypot(spread_, noise);
  const double gain = spread_ * spread_ / (total * total);
  const auto [mean, variance] = truncated_normal(low / total, high / total);
  median_ *= std::exp(gain * total * mean);
  spread_ *= std::sqrt(1 - gain * (1 - variance));
}

void Estimate::widen(double spread, double factor) {
  median_ *= factor;
  spread_ = std::min(std::sqrt(spread_ * spread_ + spread * spread), tuning.max_spread);
}

void Average::add(Bounds each, double amount) {
  const double weight = amount * each.sharpness() * each.sharpness();
  sum_ = {sum_.low + weight * each.low, sum_.high + weight * each.high};
  weight_ += weight;
}

}  // namespace tandem::schedule
