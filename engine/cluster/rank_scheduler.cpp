#include "cluster/rank_scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

namespace tandem::cluster {
namespace {

/// Bounds a rank's memory, and how long the first piece takes to reach it.
constexpr double max_piece_bytes = 128 << 20;
/// A message may wait this long for a rank that sleeps, or whose cores are busy. Taken for a slow
/// link, that wait would shrink the pieces, and each would then wait as long.
constexpr double handover_seconds = 2e-3;

std::vector<RankProfile> groups_of(std::span<const double> widths, std::size_t first_rank) {
  std::vector<RankProfile> groups;
  if (widths.size() <= schedule::max_devices) return groups;
  const auto count = std::min(static_cast<std::size_t>(std::ceil(std::sqrt(widths.size()))),
                              schedule::max_devices);
  groups.reserve(count);
  for (std::size_t g = 0; g < count; ++g) {
    const std::size_t begin = widths.size() * g / count;
    const std::size_t end = widths.size() * (g + 1) / count;
    groups.emplace_back(widths.subspan(begin, end - begin), first_rank + begin).is_group = true;
  }
  return groups;
}

std::vector<double> widths_of(std::span<const RankProfile> groups) {
  std::vector<double> widths;
  for (const RankProfile& group : groups)
    widths.push_back(std::reduce(group.widths.begin(), group.widths.end()));
  return widths;
}

/// A rank may stall to compile. Its own engine looks after its watchdogs.
std::vector<schedule::Hardware> hardware_of(std::span<const double> widths) {
  std::vector<schedule::Hardware> hardware;
  for (const double width : widths)
    hardware.push_back({.speed_guess = width, .has_own_memory = true, .may_recompile = true});
  return hardware;
}

}  // namespace

RankProfile::RankProfile(std::span<const double> rank_widths, std::size_t first_rank)
    : ranks{first_rank, first_rank + rank_widths.size()},
      groups(groups_of(rank_widths, first_rank)),
      widths(groups.empty() ? std::vector(rank_widths.begin(), rank_widths.end())
                            : widths_of(groups)),
      profile(hardware_of(widths)) {}

Range RankProfile::ranks_of(std::size_t member) const {
  return groups.empty() ? Range{ranks.begin + member, ranks.begin + member + 1}
                        : groups[member].ranks;
}

RankScheduler::RankScheduler(RankProfile& rank_profile, const Workload& workload, Range units)
    : rank_profile_(rank_profile),
      workload_(workload),
      units_(units),
      balancer_(job(), rank_profile.profile),
      groups_(rank_profile.groups.size()) {
  for (std::size_t member = 0; member < rank_profile.widths.size(); ++member)
    wants_work_.add(member);
  for (std::size_t member = 0; member < groups_.size(); ++member) {
    const schedule::Instruction step = balancer_.next(member, 0);
    if (step.action != schedule::Instruction::Action::run) continue;
    groups_[member] = std::make_unique<RankScheduler>(rank_profile.groups[member], workload,
                                                      in_launch(step.piece.units));
  }
}

schedule::Job RankScheduler::job() const {
  const bool of_ranks = rank_profile_.groups.empty();
  const bool distributed = !workload_.held.empty();
  // A group gets one share, since its ranks would have to finish together at the end of each piece.
  const bool resident = distributed || !of_ranks;
  schedule::Job job{
      .units = units_.size(),
      .items_per_unit = workload_.items_per_unit,
      .variant = workload_.variant,
      .repeatable = false,  // A rank cannot be left behind, so no piece is taken back.
      .resident = resident,
      .move_bytes_per_unit =
          workload_.move_seconds_per_unit / schedule::tuning.link_seconds_per_byte,
      .residence = rank_profile_.residence,
      // In a group, timings depend on the other groups too much to say which team is best.
      .keeps_every_device = resident || rank_profile_.is_group,
      .watched = workload_.watched && of_ranks};
  const auto own = [&](std::uint64_t unit) {
    return std::clamp(unit, units_.begin, units_.end) - units_.begin;
  };
  for (std::size_t member = 0; member < rank_profile_.widths.size(); ++member) {
    const Range ranks = rank_profile_.ranks_of(member);
    schedule::Candidate& candidate = job.devices.emplace_back();
    candidate.state = schedule::Candidate::State::ready;
    candidate.fill_units =
        static_cast<std::uint64_t>(std::ceil(rank_profile_.widths[member] / job.items_per_unit));
    if (distributed) {
      candidate.held = {own(workload_.held[ranks.begin].begin),
                        own(workload_.held[ranks.end - 1].end)};
    }
    if (const auto weights = workload_.split.begin(); !workload_.split.empty()) {
      job.split.push_back(std::reduce(weights + static_cast<std::ptrdiff_t>(ranks.begin),
                                      weights + static_cast<std::ptrdiff_t>(ranks.end)));
    }
    // A group's transfers are part of its pieces' times.
    if (!of_ranks || ranks.begin == 0) continue;
    candidate.bytes_in_per_unit = workload_.bytes_in_per_unit;
    candidate.bytes_out_per_unit = workload_.bytes_out_per_unit;
    candidate.fixed_bytes_alone = candidate.fixed_bytes_shared = workload_.fixed_bytes;
    // One piece is then best, since the rank's engine keeps its data where the last launch left it.
    if (distributed) continue;
    candidate.depth = 3;
    candidate.handover_seconds = handover_seconds;
    if (workload_.bytes_in_per_unit > 0) {
      candidate.max_units =
          schedule::whole_units(max_piece_bytes / workload_.bytes_in_per_unit, job.units);
    }
  }
  return job;
}

std::size_t RankScheduler::member_of(std::size_t rank) const {
  if (groups_.empty()) return rank - rank_profile_.ranks.begin;
  const auto before = [&](const RankProfile& group) { return group.ranks.end <= rank; };
  return std::ranges::partition_point(rank_profile_.groups, before) - rank_profile_.groups.begin();
}

Range RankScheduler::in_launch(Range own) const {
  return {units_.begin + own.begin, units_.begin + own.end};
}

Range RankScheduler::share(std::size_t rank) const {
  const std::size_t member = member_of(rank);
  if (groups_.empty()) return in_launch(balancer_.share(member));
  return groups_[member] ? groups_[member]->share(rank) : Range{};
}

double RankScheduler::hand_out(double now, std::vector<RankPiece>& pieces) {
  if (!groups_.empty()) {
    double next = schedule::never;
    for (const auto& group : groups_) {
      if (group) next = std::min(next, group->hand_out(now, pieces));
    }
    return next;
  }
  if (now < next_look_) return next_look_;
  next_look_ = balancer_.review(now);
  // A piece for each in turn, so that none has its second before all have their first.
  for (schedule::Team asking = wants_work_; !asking.empty();) {
    for (const std::size_t member : asking) {
      const schedule::Instruction step = balancer_.next(member, now);
      if (step.action == schedule::Instruction::Action::run) {
        pieces.push_back({rank_profile_.ranks.begin + member, in_launch(step.piece.units)});
        continue;
      }
      asking.remove(member);
      if (balancer_.deadline(member) < schedule::never) {
        wants_work_.remove(member);
      } else {
        next_look_ = std::min(next_look_, step.until);
      }
    }
  }
  return next_look_;
}

void RankScheduler::finished(RankPiece piece, schedule::Timing timing, double now) {
  const std::size_t member = member_of(piece.rank);
  if (!groups_.empty()) {
    RankScheduler& group = *groups_[member];
    group.finished(piece, timing, now);
    if (!group.done()) return;
    group.update_profile(now);
    piece.units = group.units_;
    timing = {.kernel_seconds = now, .cold = timing.cold};
    groups_[member].reset();
  }
  balancer_.finished(member, {{piece.units.begin - units_.begin, piece.units.end - units_.begin}},
                     timing, now);
  wants_work_.add(member);
  next_look_ = 0;
}

}  // namespace tandem::cluster
