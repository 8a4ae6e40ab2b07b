#include "harness/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>
#include <stdexcept>
#include <utility>

namespace programs {
namespace {

constexpr int turns = 5;
constexpr std::size_t early_steps = 100;

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class T>
void check_elements(const std::vector<T>& got, const std::vector<T>& expected, const Rules& rules) {
  if (got.size() != expected.size()) throw std::runtime_error("the results differ in length");
  const auto [low, high] = std::ranges::minmax(expected);
  if (!(low < high)) throw std::runtime_error("the baseline's result is blank");
  const double allowed = rules.tolerance * std::max(std::abs(1.0 * low), std::abs(1.0 * high));
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool close = std::abs(1.0 * got[i] - expected[i]) <= allowed;  // False for a NaN.
    if (!close && wrong++ == 0) first = i;
  }
  if (wrong > rules.outliers * got.size()) {
    throw std::runtime_error(
        fmt::format("{} of {} elements differ; element {} is {}, and the baseline's is {}", wrong,
                    got.size(), first, +got[first], +expected[first]));
  }
}

void check_results(Version& subject, Version& baseline, const Rules& rules) {
  const Result expected = baseline.result();
  std::visit([&]<class T>(const T& got) { check_elements(got, std::get<T>(expected), rules); },
             subject.result());
}

/// A version, and the times that it has taken.
struct Contender {
  explicit Contender(const MakeVersion& make) {
    const double start = now_seconds();
    version = make();
    version->restart();
    version->step();
    first_seconds = now_seconds() - start;
  }

  /// Takes steps for so long, and at least one.
  void take_turn(double seconds) {
    const double end = now_seconds() + seconds;
    do {
      const double start = now_seconds();
      version->step();
      step_seconds.push_back(now_seconds() - start);
    } while (now_seconds() < end);
  }

  [[nodiscard]] double seconds_of_first(std::size_t steps) const {
    return std::reduce(step_seconds.begin(),
                       step_seconds.begin() + static_cast<std::ptrdiff_t>(steps));
  }

  /// Takes one more step, untimed, to see what the engine does in it.
  Figures figures(Recording& recording, int launches) {
    std::ranges::sort(step_seconds);
    Figures result{.first_seconds = first_seconds,
                   .median_seconds = step_seconds[step_seconds.size() / 2] / launches,
                   .worst_seconds = step_seconds.back() / launches,
                   .steps = step_seconds.size()};
    recording.emplace();
    version->step();
    const Recording events = std::exchange(recording, std::nullopt);
    for (const tandem::Event& event : *events) {
      const tandem::Report report = event.report();
      for (const tandem::DeviceReport& device : report.devices) {
        if (device.items + device.bytes_in + device.bytes_out == 0) continue;
        Work& work = result.work[report.kernel.empty() ? "copy" : report.kernel][device.id];
        work.commands += 1;
        work.items += device.items;
        work.bytes_in += device.bytes_in;
        work.bytes_out += device.bytes_out;
      }
    }
    return result;
  }

  std::unique_ptr<Version> version;
  double first_seconds = 0;
  std::vector<double> step_seconds;
};

}  // namespace

Row compare(Machine& machine, const MakeVersion& make_subject,
            const std::vector<MakeVersion>& make_baselines, const Rules& rules) {
  // The subject goes last, since Tandem may still be building for other devices after its call.
  std::vector<Contender> all(make_baselines.begin(), make_baselines.end());
  Contender& subject = all.emplace_back(make_subject);
  check_results(*subject.version, *all[0].version, rules);

  if (machine.seconds > 0 && rules.warm_up_seconds > 0) {
    subject.take_turn(rules.warm_up_seconds);
    subject.step_seconds.clear();
  }
  for (int turn = 0; turn < turns; ++turn) {
    for (Contender& next : all | std::views::reverse)
      next.take_turn(machine.seconds / static_cast<double>(all.size() * turns));
  }
  const std::size_t early =
      std::min({early_steps, subject.step_seconds.size(), all[0].step_seconds.size()});
  const double early_cost = subject.seconds_of_first(early) / all[0].seconds_of_first(early);
  Row row{.subject = subject.figures(machine.recording, rules.launches), .target = rules.target};
  double steps_per_second = 0;  // Of the baselines together.
  for (Contender& baseline : std::span(all).first(make_baselines.size())) {
    Figures figures = baseline.figures(machine.recording, rules.launches);
    steps_per_second += 1 / figures.median_seconds;
    if (!row.baseline || figures.median_seconds < row.baseline->median_seconds)
      row.baseline = std::move(figures);
  }
  const double ours = row.subject->median_seconds;
  const double theirs = row.baseline->median_seconds;
  const Measure measure = rules.target.measure;
  row.value = measure == Measure::speed        ? theirs / ours
              : measure == Measure::cost       ? ours / theirs
              : measure == Measure::efficiency ? 1 / (ours * steps_per_second)
                                               : (ours - theirs) * 1e6;
  if (measure == Measure::efficiency)
    row.note = fmt::format("gains {:.2f}x of {:.2f}x; ", theirs / ours, theirs * steps_per_second);
  if (machine.against == Against::best) {
    row.note = fmt::format("steps 2 to {}: {:.2f}x time", early + 1, early_cost);
  } else if (machine.against != Against::plain) {
    row.note += fmt::format("{} bytes a step, against {}", row.subject->bytes_moved(),
                            row.baseline->bytes_moved());
  }

  // The versions have taken different numbers of steps. Two more show that state is carried over.
  for (Version* version : {subject.version.get(), all[0].version.get()}) {
    version->restart();
    version->step();
    version->step();
  }
  check_results(*subject.version, *all[0].version, rules);
  return row;
}

}  // namespace programs
