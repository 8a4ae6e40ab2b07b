#pragma once
// What a case measured, and how that is printed and saved.
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace programs {

enum class Measure {
  speed,       ///< The baseline's median over the subject's. Its bound is the least allowed.
  cost,        ///< The subject's median over the baseline's.
  efficiency,  ///< The subject's speed over the sum of the baselines'. Also a least bound.
  extra_us,    ///< The subject's median less the baseline's.
  extra_mib,
};

struct Target {
  Measure measure = Measure::speed;
  std::optional<double> bound;

  [[nodiscard]] bool wants_more() const {
    return measure == Measure::speed || measure == Measure::efficiency;
  }
};

/// What one device did for one kernel.
struct Work {
  std::uint64_t commands = 0;
  std::uint64_t items = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
};

struct Figures {
  double first_seconds = 0;
  double median_seconds = 0;
  double worst_seconds = 0;
  std::size_t steps = 0;
  /// In one late step, by kernel and then by device. Empty for plain OpenCL.
  std::map<std::string, std::map<std::string, Work>> work;

  [[nodiscard]] std::uint64_t bytes_moved() const;
};

struct Row {
  std::optional<Figures> subject;
  std::optional<Figures> baseline;
  Target target;
  double value = 0;  ///< In the target's measure.
  std::string note;
  std::string name;
  bool is_program = false;  ///< Whether it counts in the geometric mean.
  std::string error;

  [[nodiscard]] bool meets_target() const;
};

void print_heading();
/// Flushes, so that a run which is cut short keeps its rows.
void print_row(const Row& row, bool verbose);
void print_summary(const std::vector<Row>& rows);

/// `devices` are those that Tandem uses, with the baseline's first.
void save_json(const std::string& path, const std::vector<std::string>& devices,
               const std::vector<Row>& rows);

}  // namespace programs
