#pragma once
#include <string>
#include <vector>

#include "schedule/sim/cases.hpp"

namespace tandem::sim {

/// Some figure for each of many cases.
struct Sample {
  std::vector<double> values;

  [[nodiscard]] double mean() const;
  /// 0 gives the least, 0.5 the median and 1 the greatest.
  [[nodiscard]] double quantile(double part) const;
  /// The part of the values that do not exceed `limit`.
  [[nodiscard]] double within(double limit) const;
};

/// How one policy did, as the ideal time over its own.
struct Score {
  std::string policy;
  std::array<Sample, family_names.size()> efficiency;

  /// Over even, ramped and spiky work.
  [[nodiscard]] Sample compute_bound() const;
  /// The mean over all cases of the time beyond the ideal, as a part of the ideal.
  [[nodiscard]] double time_lost() const;
};

struct Study {
  Score first{"Tandem, first call"};
  Score warm{"Tandem, warm"};
  /// A policy with a parameter appears once, with the value that did best over all cases.
  std::vector<Score> rivals;
  Sample second_over_best_split;  ///< The second call's time over that of the best fixed split.
  Sample warm_over_best_split;
  Sample warm_over_best_device;
  Sample first_over_best_device;
  Sample loss_over_ideal;  ///< One of two equal devices is lost halfway.
  Sample steep_first;      ///< Steep cases against the GPU alone: the first call,
  Sample steep_later;      ///< and the worst of the next eleven.
  Sample program_warm;     ///< See `Steps`.
  Sample program_loss;
  Sample program_worst;
};

/// Each call's time over that of such a call in an engine that has only the first device.
[[nodiscard]] std::vector<double> against_gpu_alone(const Case& made, int calls,
                                                    std::uint64_t seed = 1);

/// Runs every policy on `cases` seeds from `first_seed` on.
[[nodiscard]] Study run_study(std::uint64_t cases, std::uint64_t first_seed = 0);

}  // namespace tandem::sim
