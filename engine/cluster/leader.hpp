#pragma once
#include <exception>
#include <future>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "cluster/account.hpp"
#include "cluster/part.hpp"
#include "cluster/patience.hpp"
#include "cluster/plan.hpp"

namespace tandem::cluster {

/// The root during a launch. Its engine runs its own pieces on threads of its own, while the
/// calling thread deals, sends pieces out, and takes their results in.
class Leader {
 public:
  /// `homes` has each operand that is not in place. Adds what each rank does to the last two.
  Leader(const Call& call, Plan& plan, const Windows& homes, Report& report, Spending& spending);

  /// Returns the root's own failure, once every rank has closed.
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

  struct Flight {
    Dealer::Deal deal;
    std::vector<ByteRanges> slices;
    Transfer transfer;
    std::optional<Reply> reply;
    double answered_at = 0;
    LinkTime outward;
    LinkTime inward;
  };

  void deal();
  void end(Order::Kind kind);
  void take(std::size_t rank, Reply reply);
  void check_transfers();
  void finish(const Flight& flight);

  void send_piece(Flight flight);
  [[nodiscard]] const Windows& first_values();

  void start_own(Flight flight);
  [[nodiscard]] std::future<Report> submit_whole() const;
  void finish_own();

  const Call& call_;
  Plan& plan_;
  const Script& script_;
  const Windows& homes_;
  Report& report_;
  Spending& spending_;
  Network& network_;
  const double start_ = memory::now();
  const double delay_ = start_ - report_.start_seconds;  ///< Planning and fetching came first.
  Patience patience_;

  std::list<Flight> flights_;
  std::optional<Flight> own_;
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
