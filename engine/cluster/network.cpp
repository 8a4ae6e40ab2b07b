#include "cluster/network.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include "cluster/backoff.hpp"
#include "tandem/error.hpp"

namespace tandem::cluster {
namespace {

constexpr int stream_tag = 1;
constexpr int notice_tag = 2;

/// Leaves the request as it is if the deadline comes first.
void await(MPI_Request& request, double deadline = std::numeric_limits<double>::infinity()) {
  const Backoff backoff;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (memory::now() > deadline) return;
    backoff.pause();
  }
}

void start_minimising(std::span<std::int64_t> values, MPI_Comm ranks, MPI_Request& request) {
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MIN,
                 ranks, &request);
}

/// Two values, and the lowest rank that is leaving.
using Presence = std::array<std::int64_t, 3>;

/// Ranks that leave further apart than this keep their communicator until MPI ends.
constexpr double leaving_seconds = 1;

/// A rank's part in one last `minimise_or_find_absent`, by which it says that it is leaving.
struct LeaveRequest {
  MPI_Comm ranks;
  Presence presence;
  MPI_Request request = MPI_REQUEST_NULL;
};

/// A collective call cannot be withdrawn. But MPI_Finalize begins by deleting the attributes of
/// MPI_COMM_SELF, and so can see it through.
void leave_to_finalize(std::unique_ptr<LeaveRequest> leaving) {
  const auto finish = [](MPI_Comm, int, void* attribute, void*) {
    const std::unique_ptr<LeaveRequest> pending(static_cast<LeaveRequest*>(attribute));
    await(pending->request);
    return MPI_Comm_free(&pending->ranks);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, leaving.release());
  MPI_Comm_free_keyval(&key);
}

/// Calls `start(address, count, type)` for each message of the stream.
template <class Start>
void for_each_message(const Spans& spans, Start start) {
  std::vector<MPI_Aint> addresses;
  std::vector<int> lengths;
  std::byte* last = nullptr;
  std::size_t room = Network::max_message_bytes;
  const auto close_message = [&] {
    if (lengths.size() == 1) {
      start(last, lengths[0], MPI_BYTE);
    } else if (!lengths.empty()) {
      MPI_Datatype type = MPI_DATATYPE_NULL;
      MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), addresses.data(),
                               MPI_BYTE, &type);
      MPI_Type_commit(&type);
      start(MPI_BOTTOM, 1, type);
      MPI_Type_free(&type);
    }
    addresses.clear();
    lengths.clear();
    room = Network::max_message_bytes;
  };
  for (std::span<std::byte> rest : spans) {
    while (!rest.empty()) {
      const std::size_t bytes = std::min(rest.size(), room);
      last = rest.data();
      MPI_Get_address(last, &addresses.emplace_back());
      lengths.push_back(static_cast<int>(bytes));
      rest = rest.subspan(bytes);
      if ((room -= bytes) == 0) close_message();
    }
  }
  close_message();
}

}  // namespace

bool Transfer::done() {
  int done = 1;
  if (!requests_.empty()) {
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }
  if (done != 0) requests_.clear();
  return done != 0;
}

void Transfer::finish() {
  // MPI may move the data only while it is asked, so the pauses must not grow.
  while (!done()) Backoff().pause();
}

const char* Network::obstacle() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    return "MPI is not running. Make a tandem::mpi::Session before the Cluster, and keep it for "
           "longer.";
  }
  int level = 0;
  int on_main_thread = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&on_main_thread);
  if (level < MPI_THREAD_FUNNELED) {
    return "MPI was started for a program with one thread, and an engine has more. In place of "
           "MPI_Init, make a tandem::mpi::Session or call MPI_Init_thread with "
           "MPI_THREAD_FUNNELED.";
  }
  if (level == MPI_THREAD_FUNNELED && on_main_thread == 0) {
    return "Only the thread that started MPI may use a Cluster. To use it from another, start MPI "
           "with MPI_THREAD_SERIALIZED.";
  }
  return nullptr;
}

Network::Network(MPI_Comm ranks) {
  if (const char* const why = obstacle()) throw ArgumentError(why);
  int joins_two_groups = 0;
  if (ranks != MPI_COMM_NULL) MPI_Comm_test_inter(ranks, &joins_two_groups);
  if (ranks == MPI_COMM_NULL || joins_two_groups != 0) {
    throw ArgumentError(
        "A Cluster cannot be made from MPI_COMM_NULL or an intercommunicator. Pass the "
        "communicator of one group that this rank is in.");
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(ranks, &ranks_, &request);
  await(request);
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  int number = 0;
  MPI_Comm_rank(ranks_, &number);
  rank_ = number;
  MPI_Comm_size(ranks_, &number);
  size_ = number;
}

Network::~Network() {
  if (!obstacle() && ranks_ != MPI_COMM_NULL) MPI_Comm_free(&ranks_);
}

void Network::send(Transfer& transfer, std::size_t to, const Spans& spans) {
  for_each_message(spans, [&](void* address, int count, MPI_Datatype type) {
    MPI_Isend(address, count, type, static_cast<int>(to), stream_tag, ranks_,
              &transfer.requests_.emplace_back());
  });
}

void Network::receive(Transfer& transfer, std::size_t from, const Spans& spans) {
  for_each_message(spans, [&](void* address, int count, MPI_Datatype type) {
    MPI_Irecv(address, count, type, static_cast<int>(from), stream_tag, ranks_,
              &transfer.requests_.emplace_back());
  });
}

void Network::discard(std::size_t from, std::uint64_t bytes) {
  std::vector<std::byte> bin(std::min<std::uint64_t>(bytes, max_message_bytes));
  for (; bytes > 0; bytes -= bin.size()) {
    bin.resize(std::min<std::uint64_t>(bytes, bin.size()));
    Transfer transfer;
    receive(transfer, from, {bin});
    transfer.finish();
  }
}

void Network::post(std::size_t to, std::string packet) {
  Posted& notice = posted_.emplace_back(Posted{std::move(packet)});
  MPI_Isend(notice.packet.data(), static_cast<int>(notice.packet.size()), MPI_BYTE,
            static_cast<int>(to), notice_tag, ranks_, &notice.transfer.requests_.emplace_back());
}

std::optional<Network::Notice> Network::poll() {
  while (!posted_.empty() && posted_.front().transfer.done()) posted_.pop_front();
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // Open MPI looks for a match first and takes in what has arrived afterwards.
  for (int look = 0; look < 2 && found == 0; ++look) {
    MPI_Improbe(MPI_ANY_SOURCE, notice_tag, ranks_, &found, &message, &status);
  }
  if (found == 0) return std::nullopt;
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  Notice notice{static_cast<std::size_t>(status.MPI_SOURCE), std::string(bytes, '\0')};
  MPI_Mrecv(notice.packet.data(), bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return notice;
}

void Network::flush() {
  for (Posted& notice : posted_) notice.transfer.finish();
  posted_.clear();
}

void Network::minimise(std::span<std::int64_t> values) {
  MPI_Request request = MPI_REQUEST_NULL;
  start_minimising(values, ranks_, request);
  await(request);
}

std::optional<std::size_t> Network::minimise_or_find_absent(std::int64_t& first,
                                                            std::int64_t& second) {
  if (absent_) return absent_;
  Presence presence{first, second, static_cast<std::int64_t>(size_)};
  minimise(presence);
  first = presence[0];
  second = presence[1];
  if (std::cmp_less(presence[2], size_)) absent_ = presence[2];
  return absent_;
}

void Network::leave() {
  if (absent_ || obstacle()) return;
  auto leaving =
      std::make_unique<LeaveRequest>(LeaveRequest{ranks_, {0, 0, static_cast<int>(rank_)}});
  start_minimising(leaving->presence, ranks_, leaving->request);
  await(leaving->request, memory::now() + leaving_seconds);
  if (leaving->request == MPI_REQUEST_NULL) return;
  ranks_ = MPI_COMM_NULL;
  leave_to_finalize(std::move(leaving));
}

std::string Network::broadcast_packet(std::string packet, std::size_t from) {
  MPI_Request request = MPI_REQUEST_NULL;
  std::uint64_t bytes = packet.size();
  MPI_Ibcast(&bytes, 1, MPI_UINT64_T, static_cast<int>(from), ranks_, &request);
  await(request);
  packet.resize(bytes);
  for (std::size_t at = 0; at < bytes; at += max_message_bytes) {
    MPI_Ibcast(&packet[at], static_cast<int>(std::min<std::size_t>(bytes - at, max_message_bytes)),
               MPI_BYTE, static_cast<int>(from), ranks_, &request);
    await(request);
  }
  return packet;
}

std::vector<std::string> Network::gather_packets(const std::string& packet) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int length = static_cast<int>(packet.size());
  std::vector<int> lengths(is_root() ? size_ : 0);
  MPI_Igather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, ranks_, &request);
  await(request);

  std::vector<int> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(std::reduce(lengths.begin(), lengths.end()), '\0');
  MPI_Igatherv(packet.data(), length, MPI_BYTE, all.data(), lengths.data(), starts.data(), MPI_BYTE,
               0, ranks_, &request);
  await(request);
  std::vector<std::string> packets(lengths.size());
  for (std::size_t r = 0; r < packets.size(); ++r) packets[r] = all.substr(starts[r], lengths[r]);
  return packets;
}

std::size_t Network::first_on_host() {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, /*key=*/0, MPI_INFO_NULL, &host);
  int first = static_cast<int>(rank_);
  MPI_Bcast(&first, 1, MPI_INT, 0, host);
  MPI_Comm_free(&host);
  return first;
}

std::string Network::host_name() {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(name, &length);
  return {name, static_cast<std::size_t>(length)};
}

}  // namespace tandem::cluster
