// A profile as text. After the version line, each line is a word and its fields:
//   device SHORTEST_PIECE "KEY"
//   record SIZE_CLASS VARIANT ITEMS SECONDS REGRET     oldest first
//   terrain COUNT COST...                              the cost map
//   cost DEVICE RELIEF KERNEL UPLOAD DOWNLOAD FIXED
//   team TIME COUNT DEVICE...
//   end
// DEVICE counts the device lines from zero. A record owns the lines that follow it. A cost or a
// time is a median and a spread. Version 1 has no REGRET, and counts of timings for spreads:
//   cost DEVICE EVIDENCE KERNEL UPLOAD DOWNLOAD FIXED
//   team TIME SAMPLES LAST_AT TRIES COUNT DEVICE...
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iomanip>
#include <locale>
#include <sstream>

#include "schedule/profile.hpp"
#include "schedule/tuning.hpp"

namespace tandem::schedule {
namespace {

/// Several times the largest profile that can be saved.
constexpr std::size_t max_text_bytes = std::size_t{4} << 20;

class ProfileReader {
 public:
  explicit ProfileReader(Profile& empty) : profile_(empty) { in_.imbue(std::locale::classic()); }

  /// False unless the whole text is sound.
  bool read(std::string_view text) {
    if (text.size() > max_text_bytes) return false;
    in_.str(std::string(text));
    std::string word;
    in_ >> word >> version_;
    require(word == "tandem-profile" && (version_ == 1 || version_ == 2));
    while (in_ >> word && word != "end") {
      if (word == "device")
        read_device();
      else if (word == "record")
        read_record();
      else if (!profile_.records.empty())
        read_line_of(profile_.records.back(), word);
      else
        return false;
    }
    return !in_.fail();
  }

 private:
  void require(bool sound) {
    if (!sound) in_.setstate(std::ios::failbit);
  }

  template <class Number = double>
  Number number(Number most = 1e20) {
    Number value{};
    in_ >> value;
    require(value == std::clamp(value, Number{}, most));
    return in_ ? value : Number{};
  }

  /// Empty for a device that this engine lacks.
  Team device() {
    const std::size_t stored = number(max_devices);
    require(stored < positions_.size());
    return in_ ? positions_[stored] : Team{};
  }

  void read_device() {
    const double shortest = number();
    std::string key;
    in_ >> std::quoted(key);
    require(positions_.size() < max_devices);
    const Team alike = (Team::all(profile_.devices.size()) - matched_).where([&](std::size_t d) {
      return (*profile_.hardware)[d].key == key;
    });
    positions_.push_back(alike.empty() ? alike : Team::of(alike.first()));
    matched_ = matched_ | positions_.back();
    for (const std::size_t d : positions_.back()) profile_.devices[d].shortest_piece = shortest;
  }

  void read_record() {
    profile_.records.push_back({.key = {number(64), number(~std::uint64_t{0})},
                                .items = number(),
                                .seconds = number(),
                                .regret = version_ == 1 ? 0 : number(),
                                .costs = std::vector<Cost>(profile_.devices.size())});
    require(profile_.records.size() <= Profile::max_records && profile_.records.back().items >= 1);
  }

  static double spread_of(unsigned timings) {
    return timings > 0 ? tuning.team_spread : tuning.specification_spread;
  }

  void read_line_of(Record& record, std::string_view word) {
    if (word == "terrain") {
      std::vector<double> costs(number(CostMap::max_stretches));
      for (double& cost : costs) require((cost = number()) > 1e-9);
      if (in_) record.cost_map = CostMap(costs);
    } else if (word == "cost") {
      const Team owner = device();
      const double old_spread = version_ == 1 ? spread_of(number(4U) / 4) : 0;
      Cost cost{.relief = version_ == 1 ? 1 : number(1.0)};
      for (const auto stage : Cost::stages)
        cost.*stage = {number(), version_ == 1 ? old_spread : number(tuning.max_spread)};
      for (const std::size_t d : owner) record.costs[d] = cost;
    } else {
      TeamTime time{{},
                    {number(), version_ == 1 ? spread_of(number(3U)) : number(tuning.max_spread)}};
      for (int unused = version_ == 1 ? 2 : 0; unused > 0; --unused) (void)number();
      const int members = number(int{max_devices});
      for (int left = members; left > 0; --left) time.team = time.team | device();
      require(word == "team" && time.seconds.known() && record.teams.size() < Record::max_teams);
      if (members > 0 && time.team.size() == members) record.teams.push_back(time);
    }
  }

  Profile& profile_;
  std::istringstream in_;
  int version_ = 0;
  std::vector<Team> positions_;  ///< Of the stored devices in this engine.
  Team matched_;
};

std::string text_of(const Estimate& estimate) {
  return fmt::format(" {:.4g} {:.3g}", estimate.at(), estimate.spread());
}

}  // namespace

std::string Profile::save() const {
  std::ostringstream out;
  out << "tandem-profile 2\n";
  for (std::size_t d = 0; d < devices.size(); ++d)
    out << fmt::format("device {:.4g} ", devices[d].shortest_piece)
        << std::quoted((*hardware)[d].key) << '\n';
  for (const Record& record : records) {
    out << fmt::format("record {} {} {:.6g} {:.6g} {:.6g}\n", record.key.size_class,
                       record.key.variant, record.items, record.seconds, record.regret);
    if (const std::vector<double> costs = record.cost_map.costs(); !costs.empty())
      out << fmt::format("terrain {} {:.3g}\n", costs.size(), fmt::join(costs, " "));
    for (std::size_t d = 0; d < devices.size(); ++d) {
      out << fmt::format("cost {} {:.3g}", d, record.costs[d].relief);
      for (const auto stage : Cost::stages) out << text_of(record.costs[d].*stage);
      out << '\n';
    }
    for (const auto& [team, seconds, finished, only_once] : record.teams) {
      if (!finished) continue;
      out << fmt::format("team{} {}", text_of(seconds), team.size());
      for (const std::size_t d : team) out << fmt::format(" {}", d);
      out << '\n';
    }
  }
  return out.str() + "end\n";
}

void Profile::load(std::string_view text) {
  if (Profile stored(*hardware); ProfileReader(stored).read(text)) *this = std::move(stored);
}

}  // namespace tandem::schedule
