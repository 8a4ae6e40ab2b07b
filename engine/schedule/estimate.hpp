#pragma once
#include <algorithm>
#include <array>

namespace tandem::schedule {

/// A duration as its last three measurements show it: one outlier does not move it, and two
/// measurements in a row do.
class Estimate {
 public:
  Estimate() = default;
  Estimate(double value, unsigned samples) : recent_{value, value, value}, samples_(samples) {}

  /// Zero if nothing is known. Of two samples it is the lower, since noise only adds time.
  [[nodiscard]] double value() const {
    const auto [a, b, c] = recent_;
    if (samples_ < 2) return a;
    if (samples_ == 2) return std::min(a, b);
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  }
  [[nodiscard]] bool known() const { return recent_[0] > 0; }
  /// The ratio of `sample` to the nearest in the span of the recent ones: 1 if it lies among them.
  [[nodiscard]] double surprise(double sample) const {
    const auto [low, high] =
        std::minmax_element(recent_.begin(), recent_.begin() + std::max(samples_, 1U));
    return sample / std::clamp(sample, *low, *high);
  }
  /// Up to three. With none, `value` is only a bound or a guess.
  [[nodiscard]] unsigned samples() const { return samples_; }

  void add(double sample) {
    recent_ = {sample, recent_[0], recent_[1]};
    samples_ = std::min(samples_ + 1, 3U);
  }

  /// Takes a time that may include one-off work, so it counts only as good news.
  void add_bound(double bound) {
    if (known() && bound >= value()) return;
    if (samples_ == 0)
      recent_[0] = bound;
    else
      add(bound);
  }

 private:
  std::array<double, 3> recent_{};
  unsigned samples_ = 0;
};

}  // namespace tandem::schedule
