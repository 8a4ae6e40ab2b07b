#include "harness/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace programs {

NLOHMANN_JSON_SERIALIZE_ENUM(Measure, {{Measure::speed, "speed"},
                                       {Measure::cost, "cost"},
                                       {Measure::efficiency, "efficiency"},
                                       {Measure::extra_us, "extra_us"},
                                       {Measure::extra_mib, "extra_mib"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, commands, items, bytes_in, bytes_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figures, first_seconds, median_seconds, worst_seconds, steps,
                                   work)

namespace {

constexpr auto columns = "{:<21} {:>26} | {:>26} | {:>11} {:>14} {}\n";

std::string format_time(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} s", seconds);
}

std::string format_times(const std::optional<Figures>& figures) {
  if (!figures) return "";
  return fmt::format("{:>8} {:>8} {:>8}", format_time(figures->first_seconds),
                     format_time(figures->median_seconds), format_time(figures->worst_seconds));
}

std::string format_value(Measure measure, double value) {
  if (measure == Measure::speed) return fmt::format("{:.2f}x speed", value);
  if (measure == Measure::cost) return fmt::format("{:.2f}x time", value);
  if (measure == Measure::efficiency) return fmt::format("{:.2f} effic.", value);
  return fmt::format("{:+.1f} {}", value, measure == Measure::extra_us ? "us" : "MiB");
}

std::string format_target(const Row& row) {
  if (!row.target.bound) return "";
  return fmt::format("{} {} {:<4}", row.target.wants_more() ? ">=" : "<=", *row.target.bound,
                     row.meets_target() ? "ok" : "MISS");
}

std::optional<double> geometric_mean(const std::vector<Row>& rows) {
  double sum = 0;
  int count = 0;
  for (const Row& row : rows) {
    if (!row.is_program || !row.error.empty()) continue;
    sum += std::log(row.value);
    ++count;
  }
  if (count == 0) return std::nullopt;
  return std::exp(sum / count);
}

template <class T>
nlohmann::json or_null(const std::optional<T>& value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

}  // namespace

std::uint64_t Figures::bytes_moved() const {
  std::uint64_t bytes = 0;
  for (const auto& [kernel, devices] : work) {
    for (const auto& [device, done] : devices) bytes += done.bytes_in + done.bytes_out;
  }
  return bytes;
}

bool Row::meets_target() const {
  if (!error.empty()) return false;
  if (!target.bound) return true;
  return target.wants_more() ? value >= *target.bound : value <= *target.bound;
}

void print_heading() {
  constexpr auto times = "first   median    worst";
  fmt::print(columns, "", "Tandem", "Baseline", "", "", "");
  fmt::print(columns, "Case", times, times, "Result", "Target     ", "");
  std::fflush(stdout);
}

void print_row(const Row& row, bool verbose) {
  if (row.error.empty()) {
    fmt::print(columns, row.name, format_times(row.subject), format_times(row.baseline),
               format_value(row.target.measure, row.value), format_target(row), row.note);
  } else {
    fmt::print("{:<21} FAILED: {}\n", row.name, row.error);
  }
  if (verbose && row.subject) {
    for (const auto& [kernel, devices] : row.subject->work) {
      for (const auto& [device, work] : devices) {
        fmt::print("    {} x {} on {}: {} items, {} bytes in, {} bytes out\n", work.commands,
                   kernel, device, work.items, work.bytes_in, work.bytes_out);
      }
    }
  }
  std::fflush(stdout);
}

void print_summary(const std::vector<Row>& rows) {
  if (const auto mean = geometric_mean(rows)) {
    fmt::print("Geometric mean of the programs: {:.2f}x plain OpenCL's speed.\n", *mean);
  }
  fmt::print("{} of {} cases failed or missed their targets.\n",
             rows.size() - std::ranges::count_if(rows, &Row::meets_target), rows.size());
}

void save_json(const std::string& path, const std::vector<std::string>& devices,
               const std::vector<Row>& rows) {
  nlohmann::json json{{"devices", devices}, {"geometric_mean", or_null(geometric_mean(rows))}};
  for (const Row& row : rows) {
    json["cases"].push_back({{"name", row.name},
                             {"tandem", or_null(row.subject)},
                             {"baseline", or_null(row.baseline)},
                             {"measure", row.target.measure},
                             {"value", row.value},
                             {"target", or_null(row.target.bound)},
                             {"met", row.meets_target()},
                             {"note", row.note},
                             {"error", row.error}});
  }
  std::ofstream file(path);
  file << json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n' << std::flush;
  if (!file) throw std::runtime_error(fmt::format("Cannot write '{}'. Check its folder.", path));
}

}  // namespace programs
