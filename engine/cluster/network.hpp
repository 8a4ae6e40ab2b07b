#pragma once
#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/packet.hpp"

namespace tandem::cluster {

/// Stretches of memory that travel as one stream. The two ends may cut it differently.
using Spans = std::vector<std::span<std::byte>>;

/// Messages in flight. Their memory must last until it is done.
class Transfer {
 public:
  /// Polls.
  [[nodiscard]] bool done();
  /// Spins, so the other end must be known to be at work on it.
  void finish();

 private:
  friend class Network;

  std::vector<MPI_Request> requests_;
};

/// A private duplicate of a communicator, and the only user of it. A failure of MPI itself aborts
/// the job, since the standard promises nothing after one.
class Network {
 public:
  /// MPI counts in an `int`, so longer streams go as several messages.
  static constexpr std::size_t max_message_bytes = std::size_t{64} << 20;

  struct Notice {
    std::size_t from;
    std::string packet;
  };

  /// Collective. Throws ArgumentError if MPI cannot be used from this thread.
  explicit Network(MPI_Comm ranks);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  [[nodiscard]] std::size_t rank() const { return rank_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// Why this thread may not call MPI now; null if it may.
  [[nodiscard]] static const char* obstacle();

  // Streams. Between two ranks they are matched in the order of these calls.

  void send(Transfer& transfer, std::size_t to, const Spans& spans);
  void receive(Transfer& transfer, std::size_t from, const Spans& spans);
  /// Takes in a stream that there is no room for.
  void discard(std::size_t from, std::uint64_t bytes);

  // Notices: short messages that may arrive at any time.

  void post(std::size_t to, std::string packet);
  [[nodiscard]] std::optional<Notice> poll();
  /// Waits until every notice has left.
  void flush();

  // Collective. They sleep while they wait.

  /// Replaces each value with the least on any rank.
  void minimise(std::span<std::int64_t> values);
  /// `minimise`, at the one point where another rank may `leave` instead. Returns the lowest rank
  /// that has, now or earlier, and then no other collective call may follow.
  [[nodiscard]] std::optional<std::size_t> minimise_or_find_absent(std::int64_t& first,
                                                                   std::int64_t& second);
  /// The last call. It does not wait long, since the others may be waiting for this rank elsewhere.
  void leave();
  template <class T>
  [[nodiscard]] T broadcast(const T& value, std::size_t from = 0) {
    return unpack<T>(broadcast_packet(from == rank_ ? pack(value) : "", from));
  }
  /// By rank, on the root; empty on the others. For short values.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& value) {
    std::vector<T> values;
    for (const std::string& packet : gather_packets(pack(value)))
      values.push_back(unpack<T>(packet));
    return values;
  }
  /// The lowest rank on this rank's host.
  [[nodiscard]] std::size_t first_on_host();
  [[nodiscard]] static std::string host_name();

 private:
  struct Posted {
    std::string packet;
    Transfer transfer;
  };

  [[nodiscard]] std::string broadcast_packet(std::string packet, std::size_t from);
  [[nodiscard]] std::vector<std::string> gather_packets(const std::string& packet);

  MPI_Comm ranks_ = MPI_COMM_NULL;
  std::size_t rank_ = 0;
  std::size_t size_ = 0;
  std::list<Posted> posted_;
  std::optional<std::size_t> absent_;
};

}  // namespace tandem::cluster
