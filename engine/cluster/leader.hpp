#pragma once
#include <exception>
#include <future>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "cluster/backoff.hpp"
#include "cluster/launch_report.hpp"
#include "cluster/part.hpp"
#include "cluster/root_plan.hpp"

namespace tandem::cluster {

/// The root during a launch. Its engine runs its own pieces on threads of its own, while the
/// calling thread schedules pieces, sends them out, and takes their results in.
class Leader {
 public:
  /// `originals` is the root's memory for each operand that is not in place. What each rank does is
  /// added to `report` and `time_spent`.
  Leader(const Call& call, RootPlan& plan, const Windows& originals, Report& report,
         TimeSpent& time_spent);

  /// Returns the root's own failure, once every rank has sent its last reply.
  [[nodiscard]] std::exception_ptr run();
  /// If no rank has failed: `merge_copies`.
  [[nodiscard]] bool merge() const;
  [[nodiscard]] double elapsed() const { return memory::now() - start_; }

 private:
  /// A stream's time, and how much of it is its own: ranks whose streams go the same way at once
  /// share the root's link. Counting their waits for each other would make them all look slow.
  struct LinkTime {
    double seconds = 0;
    double own_seconds = 0;

    [[nodiscard]] double own_part() const { return seconds > 0 ? own_seconds / seconds : 1; }
  };

  struct PieceInFlight {
    RankScheduler::RankPiece piece;
    std::vector<ByteRanges> slices;
    Transfer transfer;
    std::optional<Reply> reply;
    double answered_at = 0;
    LinkTime outward;
    LinkTime inward;
  };

  void hand_out();
  void end(Order::Kind kind);
  void take(std::size_t rank, Reply reply);
  void check_transfers();
  void finish(const PieceInFlight& flight);

  void send_piece(PieceInFlight flight);
  [[nodiscard]] const Windows& first_values();

  void start_own(PieceInFlight flight);
  [[nodiscard]] std::future<Report> submit_whole() const;
  void finish_own();

  const Call& call_;
  RootPlan& plan_;
  const Operands& operands_;
  const Windows& originals_;
  Report& report_;
  TimeSpent& time_spent_;
  Network& network_;
  const double start_ = memory::now();
  const double delay_ = start_ - report_.start_seconds;  ///< Planning and fetching came first.
  Backoff backoff_;

  std::list<PieceInFlight> flights_;
  std::optional<PieceInFlight> own_;
  Windows own_windows_;
  std::future<Report> running_;

  Windows first_values_;
  /// By rank, for those that have had a piece: its copies of the merged operands, in the end.
  std::map<std::size_t, Windows> copies_;
  Transfer collection_;
  std::vector<double> link_free_at_;  ///< By rank: when its last results arrived.

  std::uint64_t finished_units_ = 0;
  std::uint64_t units_told_ = 0;
  double checked_at_ = 0;
  bool ended_ = false;
  std::size_t open_ranks_;
};

}  // namespace tandem::cluster
