#include "cluster/leader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cluster/agreement.hpp"
#include "cluster/copies.hpp"
#include "cluster/packet.hpp"

namespace tandem::cluster {
namespace {

std::uint64_t bytes_of(const Spans& stream) {
  std::uint64_t bytes = 0;
  for (const std::span<std::byte> span : stream) bytes += span.size();
  return bytes;
}

double length(const Activity& activity) { return activity.end_seconds - activity.begin_seconds; }

}  // namespace

Leader::Leader(const Call& call, RootPlan& plan, const Windows& originals, Report& report,
               TimeSpent& time_spent)
    : call_(call),
      plan_(plan),
      operands_(plan.operands),
      originals_(originals),
      report_(report),
      time_spent_(time_spent),
      network_(call.state.network),
      link_free_at_(network_.size()),
      open_ranks_(network_.size() - 1) {
  time_spent_.engine_seconds.resize(network_.size());
}

std::exception_ptr Leader::run() {
  std::exception_ptr failure;
  while (!ended_ || open_ranks_ > 0 || !flights_.empty() || own_) {
    while (const auto notice = network_.poll()) take(notice->from, unpack<Reply>(notice->packet));
    check_transfers();
    keep_failure(failure, [&] {
      if (is_ready(running_)) finish_own();
      if (!ended_) hand_out();
    });
    if (failure && !ended_) end(Order::Kind::abort);
    backoff_.pause(running_);
  }
  collection_.finish();
  network_.flush();
  return failure;
}

void Leader::hand_out() {
  RankScheduler& scheduler = *plan_.scheduler;
  if (std::exchange(units_told_, finished_units_) < finished_units_ && call_.options.progress) {
    call_.options.progress(static_cast<double>(finished_units_) /
                           static_cast<double>(plan_.outline.units()));
  }
  if (scheduler.done()) return end(Order::Kind::finish);
  call_.throw_if_cancelled("Its outputs are incomplete.");

  std::vector<RankScheduler::RankPiece> pieces;
  scheduler.hand_out(elapsed(), pieces);
  for (const RankScheduler::RankPiece& piece : pieces) {
    PieceInFlight flight{piece, std::vector<ByteRanges>(operands_.size())};
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (operands_[k].way == Operand::Way::sliced)
        flight.slices[k] = plan_.touched(k, piece.units);
    }
    report_.devices[piece.rank].decisions.push_back(
        {Decision::Kind::piece, delay_ + elapsed(), plan_.items(piece.units)});
    piece.rank == 0 ? start_own(std::move(flight)) : send_piece(std::move(flight));
    backoff_.reset();
  }
}

void Leader::end(Order::Kind kind) {
  if (kind == Order::Kind::finish) {
    // All the room first, so that a lack of it can still end in `abort`.
    for (auto& [rank, windows] : copies_) {
      for (std::size_t k = 0; k < operands_.size() && rank != 0; ++k) {
        if (operands_[k].merged()) windows[k] = Window::allocate(originals_[k].extent);
      }
    }
    for (const auto& [rank, windows] : copies_) {
      if (rank == 0) continue;
      const Spans stream = whole_stream(operands_, windows, /*only_written=*/true);
      network_.receive(collection_, rank, stream);
      report_.devices[rank].bytes_out += bytes_of(stream);
    }
  }
  ended_ = true;
  const std::string order = pack(Order{kind});
  for (std::size_t rank = 1; rank < network_.size(); ++rank) network_.post(rank, order);
  backoff_.reset();
}

void Leader::take(std::size_t rank, Reply reply) {
  backoff_.reset();
  const auto unanswered = [&](const PieceInFlight& one) {
    return one.piece.rank == rank && !one.reply;
  };
  if (reply.kind == Reply::Kind::failed) {
    if (!ended_) end(Order::Kind::abort);
  } else if (reply.kind == Reply::Kind::closed) {
    --open_ranks_;
    for (PieceInFlight& flight : flights_) {
      if (unanswered(flight)) flight.transfer.finish();
    }
    flights_.remove_if(unanswered);
  } else {
    PieceInFlight& flight = *std::ranges::find_if(flights_, unanswered);
    flight.transfer.finish();
    const Spans stream = sliced_stream(operands_, originals_, flight.slices, /*only_written=*/true);
    network_.receive(flight.transfer, rank, stream);
    report_.devices[rank].bytes_out += bytes_of(stream);
    flight.reply = std::move(reply);
    flight.answered_at = elapsed();
  }
}

void Leader::check_transfers() {
  std::vector<PieceInFlight*> streaming;
  std::set<std::size_t> outward;
  std::set<std::size_t> inward;
  for (auto flight = flights_.begin(); flight != flights_.end();) {
    if (!flight->transfer.done()) {
      streaming.push_back(&*flight);
      (flight->reply ? inward : outward).insert(flight->piece.rank);
    } else if (flight->reply) {
      finish(*flight);
      flight = flights_.erase(flight);
      continue;
    }
    ++flight;
  }

  const double last = std::exchange(checked_at_, elapsed());
  if (streaming.empty() && collection_.done()) return;
  backoff_.reset();
  const double interval = checked_at_ - last;
  time_spent_.network_seconds += interval;
  for (PieceInFlight* flight : streaming) {
    LinkTime& time = flight->reply ? flight->inward : flight->outward;
    time.seconds += interval;
    time.own_seconds += interval / static_cast<double>((flight->reply ? inward : outward).size());
  }
}

void Leader::finish(const PieceInFlight& flight) {
  const auto [rank, units] = flight.piece;
  const Reply& reply = *flight.reply;
  const Activity download{Activity::Stage::download,
                          std::max(flight.answered_at, link_free_at_[rank]), elapsed()};
  link_free_at_[rank] = download.end_seconds;
  const bool streamed =
      rank != 0 && std::ranges::count(operands_, Operand::Way::sliced, &Operand::way) > 0;

  DeviceReport& entry = report_.devices[rank];
  entry.items += plan_.items(units);
  entry.pieces.push_back(plan_.outline.box(units.begin, units.end));
  entry.busy_seconds += length(reply.kernel);
  time_spent_.engine_seconds[rank].at(static_cast<std::size_t>(reply.limit)) +=
      length(reply.kernel);
  if (!reply.device_error.empty()) entry.error = reply.device_error;
  for (Activity activity : {reply.upload, reply.kernel, download}) {
    activity.begin_seconds += delay_;
    activity.end_seconds += delay_;
    activity.items = plan_.items(units);
    if (streamed || activity.stage == Activity::Stage::kernel) entry.timeline.push_back(activity);
  }
  finished_units_ += units.size();
  plan_.scheduler->finished(
      flight.piece,
      {.fixed_seconds = reply.fixed_seconds * flight.outward.own_part(),
       .upload_seconds = streamed ? length(reply.upload) * flight.outward.own_part() : 0,
       .kernel_seconds = length(reply.kernel),
       .download_seconds = streamed ? length(download) * flight.inward.own_part() : 0,
       .cold = plan_.moved_bytes != 0},
      elapsed());
}

void Leader::send_piece(PieceInFlight flight) {
  const auto [rank, units] = flight.piece;
  const Spans whole = copies_.contains(rank)
                          ? Spans{}
                          : whole_stream(operands_, first_values(), /*only_written=*/false);
  const Spans sliced = sliced_stream(operands_, originals_, flight.slices, /*only_written=*/false);
  const double fraction =
      static_cast<double>(finished_units_) / static_cast<double>(plan_.outline.units());
  copies_.try_emplace(rank, operands_.size());

  network_.post(rank, pack(Order{Order::Kind::piece, fraction,
                                 plan_.outline.part(units.begin, units.end), flight.slices}));
  Transfer& transfer = flights_.emplace_back(std::move(flight)).transfer;
  network_.send(transfer, rank, whole);
  network_.send(transfer, rank, sliced);
  report_.devices[rank].bytes_in += bytes_of(whole) + bytes_of(sliced);
}

const Windows& Leader::first_values() {
  if (first_values_.empty()) first_values_ = first_copies(plan_, originals_);
  return first_values_;
}

void Leader::start_own(PieceInFlight flight) {
  flight.reply.emplace().kernel.begin_seconds = elapsed();
  const Range units = flight.piece.units;
  if (units.size() == plan_.outline.units() && plan_.shares.empty()) {
    flight.slices.assign(operands_.size(), {});
    running_ = submit_whole();
    own_ = std::move(flight);
    return;
  }

  const auto [own_copies, first] = copies_.try_emplace(0, operands_.size());
  own_windows_ = originals_;
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    const memory::Bytes hull = hull_of(flight.slices[k]);
    if (operands_[k].merged()) {
      if (first) {
        own_copies->second[k] = Window::allocate(originals_[k].extent);
        copy({own_copies->second[k].all()}, {first_values()[k].all()});
      }
      own_windows_[k] = own_copies->second[k];
    } else if (operands_[k].written && flight.slices[k].size() > 1) {
      // The other ranks' results arrive in the gaps, which an engine may write back as they were.
      own_windows_[k] = Window::allocate(hull);
      for (const memory::Bytes range : flight.slices[k]) {
        copy({own_windows_[k].at(range)}, {originals_[k].at(range)});
      }
    } else if (operands_[k].way == Operand::Way::sliced) {
      own_windows_[k] = {originals_[k].at(hull).data(), hull};
      flight.slices[k].clear();
    }
  }
  running_ =
      submit_part(call_, operands_, plan_.outline.part(units.begin, units.end), own_windows_);
  own_ = std::move(flight);
}

/// The launch as the caller gave it.
std::future<Report> Leader::submit_whole() const {
  std::vector<Argument> arguments = plan_.outline.arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Memory* const given = std::get_if<Memory>(&arguments[i]);
    if (!given) continue;
    // The outline leaves out what the source contradicts, which `verify` is there to report.
    const Reach& declared = std::get<Memory>(call_.arguments[i]).reach;
    if (given->reach.inferred || given->reach.kind == Reach::Kind::anything) {
      given->reach = declared;
      for (std::size_t c = 0; declared.counter && c < arguments.size(); ++c) {
        const Memory* const other = std::get_if<Memory>(&call_.arguments[c]);
        if (other && other->identity() == declared.counter) given->reach.counter_index = c;
      }
    }
    given->temporary = false;
    given->remote = nullptr;
    given->reach.counter = nullptr;
  }
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    for (const Operand::Use& use : operands_[k].uses) {
      if (operands_[k].gathered)
        std::get<Memory>(arguments[use.position]).data = originals_[k].data;
    }
  }
  const RunOptions& options = call_.options;
  return call_.state.engine->submit_list(call_.kernel,
                                         {.verify = options.verify,
                                          .stop = options.stop,
                                          .isolate = options.isolate,
                                          .host = options.host},
                                         call_.grid, std::move(arguments));
}

/// What is left of the flight's slices was run on copies.
void Leader::finish_own() {
  backoff_.reset();
  PieceInFlight flight = *std::exchange(own_, std::nullopt);
  note_report(*flight.reply, running_.get());
  copy(sliced_stream(operands_, originals_, flight.slices, /*only_written=*/true),
       sliced_stream(operands_, own_windows_, flight.slices, /*only_written=*/true));
  flight.reply->kernel.end_seconds = elapsed();
  finish(flight);
}

bool Leader::merge() const { return merge_copies(plan_, originals_, copies_); }

}  // namespace tandem::cluster
