#include "cluster/simulation.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace tandem::sim {
namespace {

/// A mid-sized GPU's, whatever the rank's speed.
constexpr double rank_width = 64 * 2048;
/// To agree, check for failures twice, fetch, and broadcast a length and a packet twice.
constexpr double collectives_per_launch = 8;
/// Of the operands and the report, which both go to every rank.
constexpr double broadcast_bytes_per_rank = 200;

/// Something that does one thing at a time.
struct Resource {
  double free_at = 0;

  /// Returns when the job ends.
  double use(double ready, double seconds) { return free_at = std::max(free_at, ready) + seconds; }
};

}  // namespace

/// A piece's answer, or after that its results, reaching the root.
struct Campaign::Arrival {
  cluster::RankScheduler::RankPiece piece;
  schedule::Timing timing;
  bool results = false;
};

Campaign::Campaign(Site of_site, const Work& work, bool distributed, double halo_bytes)
    : site(std::move(of_site)),
      work_(work),
      halo_bytes_(halo_bytes),
      workload_{.items_per_unit = work.items_per_unit},
      rank_profile_(std::vector(site.speeds.size(), rank_width)) {
  const double bytes = (work.bytes_in + work.bytes_out) * work.items_per_unit;
  if (!distributed) {
    workload_.bytes_in_per_unit = bytes;  // An output's old values travel too.
    workload_.bytes_out_per_unit = work.bytes_out * work.items_per_unit;
    return;
  }
  workload_.move_seconds_per_unit = bytes / site.bytes_per_second;
  const std::size_t ranks = site.speeds.size();
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    workload_.held.push_back({work.units * rank / ranks, work.units * (rank + 1) / ranks});
  }
}

double Campaign::ideal_seconds() const {
  return work_.items() * work_.cost / std::reduce(site.speeds.begin(), site.speeds.end());
}

double Campaign::run() {
  workload_.split = split;
  cluster::RankScheduler scheduler(rank_profile_, workload_, {0, work_.units});
  const double moving = move_boundaries(scheduler);
  const double scheduling = run_pieces(scheduler, /*cold=*/moving > 0);
  scheduler.update_profile(scheduling);
  return keeping_step() + moving + 2 * halo_bytes_ / site.bytes_per_second + scheduling;
}

double Campaign::move_boundaries(const cluster::RankScheduler& scheduler) {
  std::uint64_t most = 0;
  std::uint64_t begin = 0;
  for (std::size_t rank = 0; rank < workload_.held.size(); ++rank) {
    const Range share{begin, begin + scheduler.share(rank).size()};
    const Range held = std::exchange(workload_.held[rank], share);
    const std::uint64_t kept = std::clamp(held.end, share.begin, share.end) -
                               std::clamp(held.begin, share.begin, share.end);
    most = std::max(most, std::max(share.size(), held.size()) - kept);
    begin = share.end;
  }
  return static_cast<double>(most) * workload_.move_seconds_per_unit;
}

double Campaign::keeping_step() const {
  const auto ranks = static_cast<double>(site.speeds.size());
  const auto hops = static_cast<double>(std::bit_width(site.speeds.size() - 1));
  return hops * (collectives_per_launch * site.latency +
                 ranks * broadcast_bytes_per_rank / site.bytes_per_second);
}

double Campaign::run_pieces(cluster::RankScheduler& scheduler, bool cold) {
  const std::size_t ranks = site.speeds.size();
  Resource thread;  // The root's, as are the two ways of its link.
  Resource outward;
  Resource inward;
  std::vector<Resource> engines(ranks);
  std::multimap<double, Arrival> arrivals;
  std::map<std::uint64_t, std::uint64_t> handed_out;
  units.assign(ranks, 0);
  const auto wire_seconds = [&](cluster::RankScheduler::RankPiece piece, double bytes_per_unit) {
    return static_cast<double>(piece.units.size()) * bytes_per_unit / site.bytes_per_second;
  };

  const auto send = [&](cluster::RankScheduler::RankPiece piece, double now) {
    Arrival arrival{piece, {.cold = cold}};
    const bool remote = piece.rank != 0;
    const double decision = workload_.held.empty() ? site.decision_seconds : site.share_seconds;
    double ready = thread.use(now, decision + (remote ? site.message_seconds : 0));
    if (remote && workload_.bytes_in_per_unit > 0) {
      arrival.timing.upload_seconds = wire_seconds(piece, workload_.bytes_in_per_unit);
      ready = outward.use(ready, arrival.timing.upload_seconds) + site.oversleep_seconds;
      arrival.timing.upload_seconds += site.oversleep_seconds;
    }
    const double items = std::max(work_.weight(piece.units) * work_.items_per_unit, rank_width);
    arrival.timing.kernel_seconds =
        site.launch_seconds + items * work_.cost / site.speeds[piece.rank] *
                                  (1 + random_.uniform(-site.noise, site.noise));
    const double latency = remote ? site.latency : 0;
    arrivals.emplace(
        engines[piece.rank].use(ready + latency, arrival.timing.kernel_seconds) + latency, arrival);
    handed_out[piece.units.begin] = piece.units.end;
    units[piece.rank] += piece.units.size();
  };

  double now = 0;
  while (!scheduler.done()) {
    std::vector<cluster::RankScheduler::RankPiece> pieces;
    const double next_look = scheduler.hand_out(now, pieces);
    for (const cluster::RankScheduler::RankPiece piece : pieces) send(piece, now);
    if (arrivals.empty() || next_look < arrivals.begin()->first) {
      if (next_look == never) throw std::logic_error("Units are left, and nobody is at work.");
      now = std::max(now, next_look) + 1e-9;
      continue;
    }
    const auto event = arrivals.extract(arrivals.begin());
    Arrival arrival = event.mapped();
    now = std::max(now, event.key());
    const bool remote = arrival.piece.rank != 0;
    if (!arrival.results) now = thread.use(now, remote ? site.message_seconds : 0);
    if (!arrival.results && remote && workload_.bytes_out_per_unit > 0) {
      arrival.timing.download_seconds = wire_seconds(arrival.piece, workload_.bytes_out_per_unit);
      arrival.results = true;
      arrivals.emplace(inward.use(now, arrival.timing.download_seconds), arrival);
    } else {
      scheduler.finished(arrival.piece, arrival.timing, now);
    }
  }

  std::uint64_t covered = 0;
  for (const auto& [begin, end] : handed_out) covered = begin == covered ? end : 0;
  if (covered != work_.units || std::reduce(units.begin(), units.end()) != work_.units) {
    throw std::logic_error("Some units were not handed out exactly once.");
  }
  // The last order to each rank, and its last reply.
  return thread.use(now, 2 * static_cast<double>(ranks - 1) * site.message_seconds) +
         2 * site.latency;
}

Site mixed_site(std::size_t ranks, double slowest) {
  Random random(ranks);
  Site site;
  for (std::size_t rank = 0; rank < ranks; ++rank)
    site.speeds.push_back(random.log_uniform(slowest, 4 * slowest));
  return site;
}

}  // namespace tandem::sim
