// balancing_figures [CASES [FIRST_SEED]]: prints the simulated figures as JSON, for
// scripts/chart.py.
#include <fmt/format.h>

#include <charconv>
#include <exception>

#include "schedule/sim/programs.hpp"
#include "schedule/sim/study.hpp"

namespace {

using tandem::sim::Sample;
using tandem::sim::Score;

std::string summary(const Sample& sample) {
  return fmt::format(
      R"("mean": {:.4f}, "min": {:.4f}, "p5": {:.4f}, "median": {:.4f}, "p95": {:.4f}, "max": {:.4f})",
      sample.mean(), sample.quantile(0), sample.quantile(0.05), sample.quantile(0.5),
      sample.quantile(0.95), sample.quantile(1));
}

void print_score(const Score& score, std::string_view separator) {
  fmt::print("  {{\"policy\": \"{}\", \"time_lost\": {:.4f}, \"efficiency\": {{\n", score.policy,
             score.time_lost());
  for (std::size_t family = 0; family < score.efficiency.size(); ++family)
    fmt::print("    \"{}\": {{{}}},\n", tandem::sim::family_names[family],
               summary(score.efficiency[family]));
  fmt::print("    \"compute_bound\": {{{}}}}}}}{}\n", summary(score.compute_bound()), separator);
}

void print_ratio(std::string_view name, const Sample& sample, double limit) {
  fmt::print(" \"{}\": {{{}, \"limit\": {}, \"within_limit\": {:.4f}}},\n", name, summary(sample),
             limit, sample.within(limit));
}

void print_study(std::uint64_t cases, std::uint64_t first_seed) {
  const tandem::sim::Study study = tandem::sim::run_study(cases, first_seed);
  fmt::print("{{\"cases\": {},\n", cases);
  print_ratio("second_over_best_split", study.second_over_best_split, 1.03);
  print_ratio("warm_over_best_split", study.warm_over_best_split, 1.03);
  print_ratio("warm_over_best_device", study.warm_over_best_device, 1.03);
  print_ratio("first_over_best_device", study.first_over_best_device, 1.1);
  print_ratio("steep_first", study.steep_first, 1.1);
  print_ratio("steep_later", study.steep_later, 1.1);
  print_ratio("loss_over_ideal", study.loss_over_ideal, 1.15);
  print_ratio("program_warm", study.program_warm, 1.03);
  print_ratio("program_loss", study.program_loss, 1.05);
  print_ratio("program_worst", study.program_worst, 1);
  fmt::print(" \"policies\": [\n");
  print_score(study.warm, ",");
  print_score(study.first, ",");
  for (const Score& rival : study.rivals)
    print_score(rival, &rival == &study.rivals.back() ? "]}" : ",");
}

}  // namespace

int main(int argc, char** argv) try {
  std::array<std::uint64_t, 2> numbers{2000, 3 * tandem::sim::first_held_out_seed};
  bool sound = argc <= 3;
  for (int i = 1; sound && i < argc; ++i) {
    const std::string_view text = argv[i];
    const char* end = text.data() + text.size();
    sound = std::from_chars(text.data(), end, numbers.at(i - 1)).ptr == end;
  }
  if (!sound || numbers[0] < 20) {
    std::fputs("usage: balancing_figures [CASES [FIRST_SEED]], with at least 20 cases\n", stderr);
    return 2;
  }
  print_study(numbers[0], numbers[1]);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
