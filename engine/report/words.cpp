#include "report/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tandem {

std::string_view to_string(Activity::Stage stage) {
  constexpr std::array names{"build", "upload", "kernel", "download", "merge"};
  return names.at(static_cast<std::size_t>(stage));
}

std::string_view to_string(Decision::Kind kind) {
  constexpr std::array names{"piece", "probe", "shrunk", "joined", "taken_back", "failed"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Limit limit) {
  constexpr std::array names{"launch", "build", "transfer", "compute"};
  return names.at(static_cast<std::size_t>(limit));
}

namespace reporting {

std::string in_bytes(std::uint64_t bytes) {
  if (bytes < 10'000) return fmt::format("{} B", bytes);
  const auto value = static_cast<double>(bytes);
  if (bytes < 10'000'000) return fmt::format("{:.0f} kB", value / 1e3);
  return bytes < 10'000'000'000 ? fmt::format("{:.0f} MB", value / 1e6)
                                : fmt::format("{:.0f} GB", value / 1e9);
}

std::string in_time(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.0f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

std::string share_of(const DeviceReport& device, const Report& report) {
  double items = 0;
  for (const DeviceReport& each : report.devices) items += static_cast<double>(each.items);
  return fmt::format("{:.1f}%", 100 * static_cast<double>(device.items) / std::max(items, 1.0));
}

std::string verdict(const Report& report) {
  return fmt::format("Limited by {}.{}{}", to_string(report.limit),
                     report.advice.empty() ? "" : " ", report.advice);
}

std::string describe(const Decision& decision) {
  switch (decision.kind) {
    case Decision::Kind::piece:
      return fmt::format("Gets {} items.", decision.items);
    case Decision::Kind::probe:
      return fmt::format("Gets {} items as a probe, which can be taken back.", decision.items);
    case Decision::Kind::shrunk:
      return fmt::format("Gets smaller pieces, since {} items did not fit.", decision.items);
    case Decision::Kind::joined:
      return "Joins the run.";
    case Decision::Kind::taken_back:
      return "Loses its probe, which the others will finish sooner.";
    case Decision::Kind::failed:
      break;
  }
  return "Has failed, and its work goes to the others.";
}

}  // namespace reporting
}  // namespace tandem
