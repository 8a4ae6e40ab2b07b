#include "execute/piece_runner.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <optional>
#include <utility>

#include "execute/routine_piece.hpp"

namespace tandem::runtime {
namespace {

using memory::Gate;
using memory::TransferBatch;

/// Up to here, a wait between stages costs more than their overlap could gain.
constexpr std::uint64_t max_one_go_bytes = 4 * memory::MiB;

/// Abandoning a device that has the only copy of some data loses it, so it gets this much longer.
constexpr double only_copy_extra_seconds = 20;

}  // namespace

/// One try at one piece.
struct PieceRunner::Attempt {
  /// Units that run on copies. See `PlacementPolicy::PiecePlan`.
  struct End {
    Piece box;
    std::vector<Placement*> placements;  ///< Its own first, since an array's first one counts.
  };

  schedule::Range units;
  bool probe = false;
  bool entire = false;  ///< The whole launch, so nothing has to last beyond it.
  bool may_mark = false;

  bool one_go = false;

  /// Uploads that the kernel has been queued behind, and that nothing has waited for yet.
  std::size_t chained_uploads = 0;
  bool launched = false;
  double stage_start = 0;
  std::unique_lock<std::mutex> upload_lock;
  Gate::Pass pass;  ///< Held throughout if the kernel touches the caller's memory.
  std::vector<Placement> own;
  std::vector<Placement*> all;  ///< Its own, those that last, and then those of its ends.
  Piece body;
  std::vector<End> ends;
  std::vector<memory::Transfer> downloads;
  std::shared_ptr<const memory::Allocation> marker_found;  ///< If anything is marked.
  std::list<RoutinePiece> routines;    ///< One for the body, and one for each end.
  std::optional<TransferBatch> batch;  ///< Last, so that it drains before the buffers go.

  template <class Test>
  [[nodiscard]] bool any(Test test) const {
    return std::any_of(all.begin(), all.end(), [&](const Placement* one) { return test(*one); });
  }
};

double PieceRunner::Stopwatch::lap(double start, double& end) {
  end = memory::now();
  return std::max(0.0, end - std::max(start, last_end_.exchange(end)));
}

PieceRunner::PieceRunner(const Launch& launch, std::shared_ptr<Build> build, Terms terms,
                         Gate& gate, memory::Traffic& traffic, std::atomic<bool>& outputs_touched)
    : launch_(launch),
      build_(std::move(build)),
      kernel_(launch.routine ? nullptr : build_->find(launch.kernel->name())),
      device_(terms.device),
      may_mark_(terms.may_mark),
      gate_(gate),
      traffic_(traffic),
      outputs_touched_(outputs_touched),
      placer_(launch, build_->context, std::move(terms.placing)),
      launch_buffers_(launch, context(), gate, traffic) {}

Gate::Pass PieceRunner::run(schedule::Piece piece, StageTimes& timing) {
  const std::size_t slots_before = context().outbound.slots() + context().inbound.slots();
  while (true) {
    Attempt attempt{.units = piece.units,
                    .probe = piece.probe,
                    .entire = piece.units.size() == launch_.units.size() && !piece.probe &&
                              !launch_.always_combine,
                    .may_mark = may_mark_ && !marker_survived_ && !piece.probe};
    const auto undo = [&] {
      for (Placement& placement : attempt.own) {
        if (!placement.roll_back()) half_updated_ = true;
      }
    };
    try {
      stage(attempt, timing);
      if (compute(attempt, timing)) {
        Gate::Pass pass = deliver(attempt, timing);
        timing.cold |= context().outbound.slots() + context().inbound.slots() != slots_before;
        return pass;
      }
    } catch (const cl::Error& error) {
      undo();
      if (attempt.launched || !memory::is_out_of_memory(error)) throw;
      attempt.batch.reset();
      if (!context().working()) throw;
      context().memory.make_room();
      throw PieceTooLarge(platform::describe(error), /*says_driver=*/true);
    } catch (const memory::OutOfMemory& error) {
      undo();
      if (attempt.launched || !(attempt.entire || launch_buffers_.loaded())) throw;
      throw PieceTooLarge(error.what(), /*says_driver=*/false);
    } catch (...) {
      undo();
      throw;
    }
    // The kernel leaves part of an output unwritten, so it needs the old values after all.
    const Gate::Pass pass = gate_.enter();
    for (Placement& placement : attempt.own) {
      placement.commit_unmarked();
      const Binding& binding = placement.binding();
      // Throws if they are lost, which is the one case in which the marker would be tried again.
      if (placement.marked() && binding.array) {
        binding.array.fetch(placement.bytes(), &traffic_);
      }
    }
    marker_survived_ = true;
    timing.cold = true;
  }
}

/// Returns whether the piece streams data, apart from the few bytes of its ends.
bool PieceRunner::place(Attempt& attempt, std::vector<memory::Transfer>& uploads) {
  PlacementPolicy::PiecePlan plan =
      placer_.policy().for_piece(attempt.units, attempt.entire, attempt.probe);
  const std::size_t most = launch_.bindings.size() * (1 + plan.ends.size());
  attempt.own.reserve(most);
  attempt.all.reserve(most);
  const auto place_section = [&](PlacementPolicy::Section& section, std::vector<Placement*>& list) {
    for (PlacementPolicy::Choice& choice : section.choices) {
      Placement& placement =
          attempt.own.emplace_back(placer_.for_piece(std::move(choice), attempt.may_mark));
      // An Array that is to be filled gives up its old values here.
      if (placement.binding().filled && placement.binding().array) outputs_touched_ = true;
      placement.prepare(uploads, traffic_);
      placement.add_downloads(attempt.downloads);
      list.push_back(&placement);
    }
    return launch_.box(section.units);
  };
  // The ends first, since preparing them may change host memory that the body's buffers cover.
  for (PlacementPolicy::Section& section : plan.ends) {
    Attempt::End& end = attempt.ends.emplace_back();
    end.box = place_section(section, end.placements);
  }
  const std::span of_ends(attempt.own);
  const std::size_t end_uploads = uploads.size();
  attempt.body = place_section(plan.body, attempt.all);
  for (Placement& placement : launch_buffers_.placements()) attempt.all.push_back(&placement);
  for (Attempt::End& end : attempt.ends)
    end.placements.insert(end.placements.end(), attempt.all.begin(), attempt.all.end());
  for (Placement& placement : of_ends) attempt.all.push_back(&placement);
  return attempt.downloads.size() > of_ends.size() ||
         !std::ranges::all_of(std::span(uploads).subspan(end_uploads), &memory::Transfer::resident);
}

void PieceRunner::stage(Attempt& attempt, StageTimes& timing) {
  std::unique_lock lock(uploading_);
  if (!attempt.entire && !launch_buffers_.loaded()) {
    const double begin = memory::now();
    if (launch_buffers_.load(placer_, attempt.probe)) {
      timing.upload_end = memory::now();
      timing.fixed_seconds = timing.upload_end - begin;
    }
  }
  double start = memory::now();

  std::vector<memory::Transfer> uploads;
  attempt.pass = gate_.enter();
  const bool streams = place(attempt, uploads);
  // Devices fetch their halos in turn, and the one that comes last must not seem slower for that.
  if (attempt.any([](const Placement& one) { return one.is_resident(); })) start = memory::now();
  if (attempt.any([](const Placement& one) { return one.marked(); })) {
    attempt.marker_found = context().memory.allocate(sizeof(cl_uint));
  }
  const bool in_place = attempt.any([](const Placement& one) { return one.is_in_place(); });
  if (!in_place) attempt.pass.reset();

  timing.cold |=
      std::any_of(attempt.own.begin(), attempt.own.end(), std::mem_fn(&Placement::is_moving_in));
  const std::uint64_t bytes = memory::total_bytes(uploads) + memory::total_bytes(attempt.downloads);
  attempt.one_go = !launch_.only_measures && (attempt.entire || !streams) &&
                   !attempt.marker_found && bytes <= max_one_go_bytes;
  timing.one_go_bytes = attempt.one_go ? bytes : 0;
  TransferBatch& batch = attempt.batch.emplace(
      context(), gate_,
      attempt.one_go ? TransferBatch::Route::kernel_queue : TransferBatch::Route::separate_queues,
      &traffic_);
  // NVIDIA starts a kernel only after every upload enqueued before it, on any queue. So where an
  // upload takes no work here, its kernel goes in ahead of the next piece's upload.
  if (!attempt.one_go && !in_place && kernel_ && !uploads.empty() &&
      std::all_of(uploads.begin(), uploads.end(),
                  [](auto& one) { return one.direct && !one.resident; })) {
    batch.upload(uploads);
    batch.hold_kernels_back();
    attempt.chained_uploads = batch.pending();
    attempt.stage_start = start;
    attempt.upload_lock = std::move(lock);
    return;
  }
  // The copy team serves pieces in order, so the next may queue its chunks behind these.
  lock.unlock();
  batch.upload(uploads);

  // A kernel in place must never run on an input that failed to arrive.
  if (!attempt.one_go || in_place) batch.await();
  if (!attempt.one_go) timing.upload_seconds = upload_watch_.lap(start, timing.upload_end);
  attempt.stage_start = attempt.one_go ? start : memory::now();
}

void PieceRunner::extend_deadline(double seconds) {
  gate_.postpone_deadline(seconds);
  extra_seconds_ += seconds;
}

void PieceRunner::note_start(Attempt& attempt) {
  attempt.launched = true;
  outputs_touched_ = true;
  for (Placement* placement : attempt.all) {
    if (placement->started()) note_only_copy();
  }
}

void PieceRunner::note_only_copy() {
  if (!has_only_copy_.exchange(true)) extend_deadline(only_copy_extra_seconds);
}

std::vector<cl::Event> PieceRunner::enqueue_work(Attempt& attempt, StageTimes& timing) {
  // A routine is the caller's own code. And Arrays must learn that a kernel is changing them before
  // any other device can take over from this one.
  Gate::Pass pass = gate_.enter();
  std::vector<cl::Event> commands;
  if (kernel_ && !attempt.any([](const Placement& one) { return one.is_resident(); })) pass.reset();
  try {
    // The body first: it is the one that may not fit, and then nothing must have begun.
    enqueue_section(attempt, attempt.body, attempt.all, commands, timing);
    for (const Attempt::End& end : attempt.ends)
      enqueue_section(attempt, end.box, end.placements, commands, timing);
  } catch (...) {
    if (!commands.empty()) context().kernels.outlast(commands.back());  // The body is in place.
    throw;
  }
  return commands;
}

void PieceRunner::enqueue_section(Attempt& attempt, const Piece& box,
                                  std::span<Placement* const> placements,
                                  std::vector<cl::Event>& commands, StageTimes& timing) {
  if (kernel_) {
    Enqueued kernel = enqueue_piece(launch_, *build_, *kernel_, box, placements);
    note_start(attempt);
    timing.cold |= kernel.first_of_its_form;
    timing.may_have_compiled |=
        kernel.first_of_its_form && context().device.info.kind == DeviceKind::cpu;
    commands.push_back(std::move(kernel.event));
    return;
  }
  std::vector<DevicePointer> arrays(launch_.arguments.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i] = locate(i, placements).pointer;
  RoutinePiece& routine = attempt.routines.emplace_back(
      RoutinePiece::Setting{*launch_.routine, *build_, device_, box, arrays, gate_, &traffic_,
                            [&] { note_start(attempt); }});
  const double start = memory::now();
  for (cl::Event& command :
       launch_.chain.empty() ? routine.call() : routine.call(launch_, placements))
    commands.push_back(std::move(command));
  extend_deadline(memory::now() - start);
  timing.may_have_compiled |= routine.cold();
  timing.cold |= routine.cold();
}

/// False if a marker survived.
bool PieceRunner::compute(Attempt& attempt, StageTimes& timing) {
  TransferBatch& batch = *attempt.batch;
  memory::Marker& marker = context().marker;
  const memory::Queue& queue = context().kernels;
  const auto for_marked_ranges = [&](auto enqueue) {
    for (const Placement& placement : attempt.own) {
      const memory::ByteSet marked = placement.marked_bytes();
      for (const memory::Runs& runs : marked.runs()) batch.track(enqueue(placement.buffer(), runs));
    }
  };

  if (attempt.any([](const Placement& one) { return one.holds_pixels(); })) note_only_copy();
  std::unique_lock lock(context().launching);
  for_marked_ranges([&](auto& buffer, auto range) { return marker.plant(queue, buffer, range); });
  for (Placement& placement : attempt.own) placement.enqueue_setup(batch);

  std::vector<cl::Event> commands = enqueue_work(attempt, timing);
  if (attempt.pass) {
    if (!commands.empty()) memory::require_success(queue.outlast(commands.back()));
    for (std::size_t i = 0; i + 1 < commands.size(); ++i) (void)memory::completed(commands[i]);
    for (const Placement* placement : attempt.all) placement->synchronise();
    for (Placement& placement : attempt.own) placement.unwrap();
  } else {
    for (cl::Event& command : commands) batch.track(std::move(command));
  }
  if (attempt.marker_found) {
    const cl::Buffer& found = attempt.marker_found->buffer;
    batch.track(marker.reset(queue, found));
    for_marked_ranges(
        [&](auto& buffer, auto range) { return marker.seek(queue, buffer, range, found); });
  }
  lock.unlock();
  if (attempt.one_go) return true;
  if (attempt.upload_lock) {
    queue.flush();
    attempt.upload_lock.unlock();
    batch.await_first(attempt.chained_uploads);
    timing.upload_seconds = upload_watch_.lap(attempt.stage_start, timing.upload_end);
    attempt.stage_start = timing.upload_end;
  }

  batch.await();
  timing.kernel_seconds = kernel_watch_.lap(attempt.stage_start, timing.kernel_end);
  attempt.stage_start = memory::now();
  // Read on the kernels' queue, NVIDIA makes this word wait for the next piece's upload.
  return !attempt.marker_found || batch.read_word(attempt.marker_found->buffer) == 0;
}

Gate::Pass PieceRunner::deliver(Attempt& attempt, StageTimes& timing) {
  const bool updates = attempt.any([](const Placement& one) { return one.binding().updated(); });
  if (attempt.entire) {
    attempt.downloads.clear();
    for (Placement& placement : attempt.own) {
      placement.find_changes(*attempt.batch);
      placement.add_downloads(attempt.downloads);
    }
  }
  Gate::Pass pass = attempt.batch->download(attempt.downloads, /*all_or_nothing=*/updates);
  for (Placement& placement : attempt.own) placement.commit();
  launch_buffers_.note_piece();
  if (attempt.one_go) {
    timing.kernel_seconds = kernel_watch_.lap(attempt.stage_start, timing.kernel_end);
  } else {
    timing.download_seconds = download_watch_.lap(attempt.stage_start, timing.download_end);
  }
  return pass;
}

bool PieceRunner::roll_back() { return launch_buffers_.roll_back() && !half_updated_; }

}  // namespace tandem::runtime
