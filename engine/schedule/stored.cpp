// A profile as text. After the version line, each line is a word and its fields:
//   device SHORTEST_PIECE "KEY"
//   record SIZE_CLASS VARIANT ITEMS CLOCK              oldest first
//   terrain COUNT COST...                              the cost map
//   cost DEVICE EVIDENCE KERNEL UPLOAD DOWNLOAD FIXED
//   team SECONDS SAMPLES LAST_AT TRIES COUNT DEVICE...
//   end
// DEVICE counts the device lines from zero. A record owns the lines that follow it.
#include <fmt/format.h>

#include <iomanip>
#include <locale>
#include <optional>
#include <sstream>
#include <utility>

#include "schedule/profile.hpp"

namespace tandem::schedule {
namespace {

constexpr std::string_view version_line = "tandem-profile 1";
/// Several times the largest profile that can be saved.
constexpr std::size_t max_text_bytes = std::size_t{4} << 20;

class StoredProfile {
 public:
  explicit StoredProfile(const std::vector<Hardware>& devices)
      : shortest_piece(devices.size()), devices_(devices) {}

  /// False unless the whole text is sound.
  bool read(std::string_view text) {
    if (text.size() > max_text_bytes || !text.starts_with(version_line)) return false;
    in_.imbue(std::locale::classic());
    in_.str(std::string(text.substr(version_line.size())));
    for (std::string word; in_ >> word;) {
      if (word == "end") return true;
      if (word == "device")
        read_device();
      else if (word == "record")
        read_record();
      else if (word == "terrain" && !records.empty())
        read_cost_map();
      else if (word == "cost" && !records.empty())
        read_cost();
      else if (word == "team" && !records.empty())
        read_team();
      else
        return false;
    }
    return false;
  }

  std::vector<double> shortest_piece;
  std::vector<Record> records;

 private:
  void require(bool sound) {
    if (!sound) in_.setstate(std::ios::failbit);
  }

  template <class Number>
  Number number(Number most) {
    Number value{};
    in_ >> value;
    require(value == std::clamp(value, Number{}, most));
    return in_ ? value : Number{};
  }

  double amount() { return number(1e20); }

  std::optional<std::size_t> position() {
    const std::size_t stored = number(max_devices);
    require(stored < positions_.size());
    return in_ ? positions_[stored] : std::nullopt;
  }

  void read_device() {
    const double shortest = amount();
    std::string key;
    in_ >> std::quoted(key);
    require(positions_.size() < max_devices);
    std::optional<std::size_t>& found = positions_.emplace_back();
    for (std::size_t device = 0; device < devices_.size() && !found; ++device) {
      if (matched_.has(device) || devices_[device].key != key) continue;
      found = device;
      matched_.add(device);
      shortest_piece[device] = shortest;
    }
  }

  void read_record() {
    require(records.size() < Profile::max_records);
    Record& record = records.emplace_back();
    record.key = {number(64), number(~std::uint64_t{0})};
    record.items = amount();
    record.clock = amount();

    record.costs.resize(devices_.size());
    record.used = records.size();
    require(record.items >= 1);
  }

  void read_cost_map() {
    std::vector<double> costs(number(CostMap::max_stretches));
    for (double& cost : costs) {
      cost = amount();
      require(cost > 1e-9);
    }
    if (in_) records.back().cost_map = CostMap(costs);
  }

  void read_cost() {
    const auto device = position();
    Cost cost{.evidence = number(Cost::enough_evidence)};
    // One sample's weight: the first faster launch, or two slower ones, replace it.
    for (Estimate* estimate : {&cost.kernel, &cost.upload, &cost.download, &cost.fixed})
      if (const double value = amount(); value > 0)
        *estimate = Estimate(value, cost.trusted() ? 1 : 0);
    if (device) records.back().costs[*device] = cost;
  }

  void read_team() {
    TeamTiming timing{.seconds = Estimate{amount(), number(3U)}};
    timing.lowest = timing.seconds.value();
    timing.last_at = amount();
    timing.tries = number(100U);
    bool present = true;
    for (std::size_t left = number(max_devices); left > 0; --left) {
      const auto device = position();
      if (device) timing.team.add(*device);
      present = present && device.has_value();
    }
    std::vector<TeamTiming>& team_timings = records.back().team_timings;
    require(timing.seconds.known() && team_timings.size() < Record::max_team_timings);
    if (present && !timing.team.empty()) team_timings.push_back(timing);
  }

  const std::vector<Hardware>& devices_;
  std::istringstream in_;
  std::vector<std::optional<std::size_t>> positions_;  ///< Of the stored devices in this engine.
  Team matched_;
};

std::string record_text(const Record& record) {
  std::string text = fmt::format("record {} {} {:.6g} {:.6g}\n", record.key.size_class,
                                 record.key.variant, record.items, record.clock);
  if (record.cost_map.measured()) {
    const std::vector<double> costs = record.cost_map.costs();
    text += fmt::format("terrain {}", costs.size());
    for (const double cost : costs) text += fmt::format(" {:.3g}", cost);
    text += '\n';
  }
  for (std::size_t device = 0; device < record.costs.size(); ++device) {
    const Cost& cost = record.costs[device];
    if (!cost.kernel.known()) continue;
    text += fmt::format("cost {} {} {:.4g} {:.4g} {:.4g} {:.4g}\n", device, cost.evidence,
                        cost.kernel.value(), cost.upload.value(), cost.download.value(),
                        cost.fixed.value());
  }
  for (const TeamTiming& timing : record.team_timings) {
    text += fmt::format("team {:.4g} {} {:.6g} {} {}", timing.seconds.value(),
                        timing.seconds.samples(), timing.last_at, timing.tries, timing.team.size());
    for (const std::size_t device : timing.team) text += fmt::format(" {}", device);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string Profile::save() const {
  std::ostringstream out;
  out << version_line << '\n';
  for (std::size_t device = 0; device < devices_.size(); ++device)
    out << fmt::format("device {:.4g} ", shortest_piece_[device])
        << std::quoted(devices_[device].key) << '\n';
  std::vector<Record> by_age = records_;
  std::ranges::sort(by_age, {}, &Record::used);
  for (const Record& record : by_age) out << record_text(record);
  out << "end\n";
  return out.str();
}

void Profile::load(std::string_view text) {
  StoredProfile stored(devices_);
  if (!stored.read(text)) return;
  shortest_piece_ = std::move(stored.shortest_piece);
  records_ = std::move(stored.records);
  uses_ = records_.size();
}

}  // namespace tandem::schedule
