#include "platform/sysfs.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "platform/text.hpp"

namespace tandem::platform::sysfs {
namespace {

namespace fs = std::filesystem;

/// Zero for "max" and "-1", which both mean no limit.
std::uint64_t leading_number(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Every folder whose limits for `controller` bind this process.
std::vector<fs::path> control_groups(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  for (const std::string& line : split(read_text(root / "proc/self/cgroup"), '\n')) {
    // NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const auto controllers = split(line.substr(first + 1, second - first - 1), ',');
    if (!controllers.empty() && std::ranges::count(controllers, controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const std::string& name : split(line.substr(second + 1), '/')) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

}  // namespace

std::string read_text(const fs::path& file) {
  std::string text(std::size_t{1} << 16, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(stream.gcount()));
  return std::string(trimmed(text));
}

std::vector<fs::path> list(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    paths.push_back(it->path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool on_battery(const fs::path& root) {
  bool discharging = false;
  for (const fs::path& supply : list(root / "sys/class/power_supply")) {
    if (read_text(supply / "scope") == "Device") continue;  // A mouse's battery, say.
    if (read_text(supply / "type") == "Battery") {
      discharging = discharging || read_text(supply / "status") == "Discharging";
    } else if (leading_number(read_text(supply / "online")) != 0) {
      return false;
    }
  }
  return discharging;
}

std::optional<unsigned> thread_quota(const fs::path& root) {
  std::optional<unsigned> least;
  for (const fs::path& group : control_groups(root, "cpu")) {
    auto fields = split(read_text(group / "cpu.max"), ' ');
    if (fields.size() != 2) {
      fields = {read_text(group / "cpu.cfs_quota_us"), read_text(group / "cpu.cfs_period_us")};
    }
    const std::uint64_t quota = leading_number(fields[0]);
    const std::uint64_t period = leading_number(fields[1]);
    if (quota == 0 || period == 0) continue;
    const auto threads = static_cast<unsigned>((quota + period - 1) / period);
    least = std::min(threads, least.value_or(threads));
  }
  return least;
}

std::optional<std::uint64_t> memory_limit_bytes(const fs::path& root) {
  std::optional<std::uint64_t> least;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      const std::uint64_t limit = leading_number(read_text(group / file));
      if (limit != 0) least = std::min(limit, least.value_or(limit));
    }
  }
  return least;
}

}  // namespace tandem::platform::sysfs
