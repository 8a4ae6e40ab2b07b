#include "queue/command_queue.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "launch/infer.hpp"
#include "queue/command_checks.hpp"
#include "queue/tracked_promise.hpp"

namespace tandem::runtime {
namespace {

/// Bounds the memory that a loop of calls can take.
constexpr std::size_t max_pending_tasks = 1024;
/// Drivers stage a write of up to this much within the call.
constexpr std::size_t max_snapshot_bytes = 64 * memory::KiB;

std::shared_ptr<const Report> outline_of_a_copy(const Machine& machine) {
  Report outline{.reason = "A copy runs where its data is, or is wanted.",
                 .limit = Limit::transfer,
                 .kernel = "copy"};
  for (const Device& device : machine.descriptions)
    outline.devices.push_back({device.id, device.name});
  return std::make_shared<const Report>(std::move(outline));
}

/// The longest host range of a launch that has an Array too, and so is part of a chain.
std::uint64_t bytes_beside_arrays(std::span<const Argument> arguments) {
  std::uint64_t longest = 0;
  bool has_array = false;
  for (const Argument& argument : arguments) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    has_array |= memory && memory->array;
    if (memory && !memory->array) longest = std::max<std::uint64_t>(longest, memory->bytes);
  }
  return has_array ? longest : 0;
}

}  // namespace

CommandQueue::CommandQueue(const std::shared_ptr<Machine>& machine)
    : runner_(std::make_shared<TaskRunner>(machine)),
      copy_outline_(outline_of_a_copy(*machine)),
      traces_(machine->trace != nullptr),
      is_lenient_(machine->options.lenient),
      fuser_(*machine) {
  runner_->on_idle = [this](Lock& lock) { return release_overdue(lock); };
}

Event CommandQueue::enqueue(Work work) {
  auto command = std::make_shared<Command>(Command::Kind::launch, /*caller_waits=*/false);
  Lock lock;
  add_launch(command, std::move(work), lock);
  runner_->start(lock);
  return Event(std::move(command));
}

std::future<Report> CommandQueue::submit(Work work) {
  const auto command = std::make_shared<Command>(Command::Kind::launch, /*caller_waits=*/false);
  Command::Request& request = *command->request;
  std::future<Report> future =
      request.promise.emplace(tracked_promise<Report>(request.future)).get_future();
  command->watched = true;
  Lock lock;
  add_launch(command, std::move(work), lock);
  runner_->start(lock);
  return future;
}

Report CommandQueue::run(Work work) {
  const auto command = std::make_shared<Command>(Command::Kind::launch, /*caller_waits=*/true);
  const std::stop_token& stop = work.options.stop;
  Lock lock;
  add_launch(command, std::move(work), lock);
  if (!wait_until_ended(*command, lock, stop)) {
    // Its tasks keep their place, so that those after them still follow those before.
    const std::exception_ptr error = cancelled_before_start(*command);
    command->abandoned = error;
    command->failure = std::make_shared<graph::Failure>(graph::Failure{error, next_number_});
    command->error = error;
    command->blocking = false;
    runner_->start(lock);
  }
  throw_if_failed(*command);
  lock.unlock();
  return command->take_report();
}

void CommandQueue::add_launch(const std::shared_ptr<Command>& command, Work work, Lock& lock) {
  Command::Request& request = *command->request;
  request.kernel = std::move(work.kernel);
  if (work.routine) request.routine = std::make_shared<const Routine>(*work.routine);
  request.options = work.options;
  request.grid = work.grid;
  request.given = std::move(work.arguments);
  register_arrays(*command);
  lock = runner_->lock();
  make_room(lock);

  const bool may_fuse = !command->blocking && !command->watched && !work.routine;
  const std::shared_ptr<Fuser::Form> form = may_fuse ? form_of(request, lock) : nullptr;
  const bool is_held = form && hold(command, form, lock);
  form ? queue_batches(lock) : release_held(lock);
  if (is_held) return;

  ++planning_;
  const auto count_down = [](std::atomic<unsigned>* count) { --*count; };
  const std::unique_ptr<std::atomic<unsigned>, decltype(count_down)> planned(&planning_);
  const Bands bands = plan(*command, work.routine, lock);
  admit(*command);
  if (!request.history || request.options.stop.stop_possible()) fallible_ = next_number_;
  if (form) {
    form->cost.update(request.history.get());
    if (request.plan) form->is_narrow = request.plan->steps.front().is_narrow;
  }
  add_tasks(command, bands);
}

Bands CommandQueue::plan(Command& command, const Routine* routine, Lock& lock) {
  const std::span<const Argument> arguments = command.request->given;
  Bands bands = bands_to_follow(arguments);
  if (bands.count == 1 && !command.blocking)
    bands = Bands::for_transfer(bytes_beside_arrays(arguments));
  plan_launch(command, routine, bands, lock);
  return bands;
}

void CommandQueue::add_tasks(const std::shared_ptr<Command>& command, Bands bands) {
  const Command::Request& request = *command->request;
  if (!request.plan) {
    if (request.history) request.history->note_queued_to_measure();
    runner_->add(command, nullptr);
    return;
  }
  request.history->note_repeat();
  command->outline = request.plan->assignment->report;
  const std::vector<Step>& steps = request.plan->steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Task& task = runner_->add(command, &steps[i]);
    task.is_last_on_device = i + 1 == steps.size() || steps[i + 1].device != steps[i].device;
    if (i > 0 && task.is_last_on_device && !steps[i].is_split)
      note_banded(request.arguments(), bands, task);
  }
}

/// Devices that work in the host's memory gain too little from it.
TableVersions CommandQueue::look_at_tables(const Command::Request& request,
                                           const analysis::KernelFacts& facts, Lock& lock) {
  const Machine& machine = request.kernel->program().machine();
  if (!machine.options.infer_reaches || machine.room_for_copies() == 0) return {};
  const auto is_being_written = [&](const Memory& table) {
    const memory::Bytes addresses = memory::addresses_of(table);
    if (table.array && (!table.array->users().has_only(this) ||
                        table.array->users().has_view_of(addresses, /*writes=*/false)))
      return true;
    const Lock own = runner_->lock();
    return runner_->will_write(addresses);
  };
  lock.unlock();
  TableVersions versions = inference_cache(*request.kernel)
                               .table_history.versions(facts, request.given, is_being_written);
  lock.lock();
  return versions;
}

/// Leaves the request with a plan to repeat, or else with a checked launch for the balancer.
void CommandQueue::plan_launch(Command& command, const Routine* routine, Bands bands, Lock& lock,
                               bool may_look) {
  Command::Request& request = *command.request;
  std::shared_ptr<PlanCache>& cache = request.kernel->plans();
  if (!cache) cache = std::make_shared<PlanCache>();
  const analysis::KernelFacts* facts = routine
                                           ? cache->facts(*request.kernel, *routine, request.given)
                                           : cache->facts(*request.kernel);
  const std::uint64_t number = next_number_;
  TableVersions tables;
  if (facts && !facts->tables.empty() && may_look) {
    const auto signatures =
        request.kernel->signatures();  // The cache's may go while it is unlocked.
    if (signatures->size() == 1) tables = look_at_tables(request, signatures->front().facts, lock);
    facts = cache->facts(*request.kernel);
    // Another thread's command may have come in between, and may write a table.
    if (next_number_ != number) tables.clear();
  }
  if (facts && key_.describe(*facts, request.options, request.grid, request.given)) {
    if (routine) key_.form.push_back(2 * routine->divisible + routine->fills_outputs);
    request.history = cache->history(key_.form);
    key_.scalars.push_back(command.blocking);  // That too decides how a share is cut.
    key_.scalars.insert(key_.scalars.end(), tables.begin(), tables.end());
  }
  const auto adopt = [&](const std::shared_ptr<const Plan>& plan) {
    if (plan && may_repeat(*plan, command)) request.plan = plan;
    return request.plan != nullptr;
  };
  LaunchHistory* const history = request.history.get();
  Widening::Proposal proposal;
  // A plan exists only for arguments like some that have passed every check.
  if (history && history->assignment_to_repeat() && bands.count == 1) {
    const std::shared_ptr<const Plan>* const known = history->find(key_.scalars);
    if (known && adopt(*known)) return;
    if (!known) proposal = history->widening().propose(key_, facts->parameters, request.given);
  }

  const LaunchKey::Words scalars = history ? key_.scalars : LaunchKey::Words();
  lock.unlock();
  request.launch = routine ? Launch::prepare(request.kernel, *routine, request.options,
                                             request.grid, std::move(request.given))
                           : Launch::prepare(request.kernel, request.options, request.grid,
                                             std::move(request.given), 0, tables);
  const std::shared_ptr<const Launch> wide =
      proposal.ranges.empty() ? nullptr
                              : request.launch->widened(request.grid, tables, proposal.ranges);
  lock.lock();
  if (!tables.empty() && next_number_ != number) {
    request.given = std::exchange(request.launch, nullptr)->arguments;
    return plan_launch(command, routine, bands, lock, /*may_look=*/false);
  }
  if (!history || !history->assignment_to_repeat()) return;
  const std::shared_ptr<const Assignment>& assignment = history->assignment_to_repeat();
  // Where the device works in place, nothing travels that the bands could overlap.
  if (bands.count > 1 && assignment->shares.size() == 1 && !assignment->shares.front().in_place &&
      adopt(make_banded_plan(*request.launch, assignment, bands.cut(assignment->units))))
    return;
  const std::shared_ptr<const Plan>& plan =
      history->plan_for(scalars, *request.launch, !command.blocking);
  if (!proposal.ranges.empty())
    history->widening().judge(std::move(proposal), plan.get(),
                              wide ? make_plan(*wide, assignment, !command.blocking) : nullptr);
  adopt(plan);
}

std::shared_ptr<Command> CommandQueue::admit_copy(Memory from, Memory to, Lock& lock) {
  from.direction = Direction::in;
  to.direction = Direction::out;
  auto command = std::make_shared<Command>(Command::Kind::copy, /*caller_waits=*/false);
  command->outline = copy_outline_;
  std::vector<Argument>& arguments = command->request->given;
  arguments.reserve(2);
  arguments.emplace_back(std::move(from));
  arguments.emplace_back(std::move(to));
  register_arrays(*command);

  lock = runner_->lock();
  make_room(lock);
  release_held(lock);
  admit(*command);
  if (is_lenient_) take_snapshot(*command->request);
  return command;
}

/// Programs that reuse the source of a small write too soon go unpunished on a driver.
void CommandQueue::take_snapshot(Command::Request& copy) {
  auto& from = std::get<Memory>(copy.given[0]);
  const memory::Bytes addresses = memory::addresses_of(from);
  // An earlier command may have yet to write the source, or may have failed to.
  if (from.array || from.bytes == 0 || from.bytes > max_snapshot_bytes ||
      addresses.overlaps(memory::addresses_of(std::get<Memory>(copy.given[1]))) ||
      runner_->will_write(addresses) || !runner_->errors().empty())
    return;
  copy.snapshot.assign(from.data, from.data + from.bytes);
  from.data = copy.snapshot.data();
}

Event CommandQueue::enqueue_copy(Memory from, Memory to, memory::CopyPattern pattern) {
  if (from.bytes == to.bytes && pattern.fills_target() &&
      !memory::addresses_of(from).overlaps(memory::addresses_of(to)))
    return enqueue_copy(std::move(from), std::move(to));
  const std::uint64_t bytes = std::max(from.bytes, to.bytes);
  Lock lock;
  std::shared_ptr<Command> command = admit_copy(std::move(from), std::move(to), lock);
  command->request->pattern = std::make_unique<const memory::CopyPattern>(std::move(pattern));
  runner_->add(command, nullptr, {0, bytes});
  runner_->start(lock);
  return Event(std::move(command));
}

Event CommandQueue::enqueue_copy(Memory from, Memory to) {
  check_copy(from, to);
  const bool is_needed = memory::addresses_of(from) != memory::addresses_of(to);
  const std::uint64_t bytes = is_needed ? from.bytes : 0;
  const bool within_device = from.array && to.array;
  Lock lock;
  std::shared_ptr<Command> command = admit_copy(std::move(from), std::move(to), lock);
  const std::vector<Argument>& arguments = command->request->given;
  Bands bands = bands_to_follow(std::span(arguments).first(1));
  // A copy between Arrays is only cut if it is an upload, which shows in where its source lies.
  const auto& source = std::get<Memory>(arguments[0]);
  if (bands.count == 1 && bytes > small_transfer_bytes &&
      (!within_device || !source.array->latest_device()))
    bands = Bands::for_transfer(bytes);
  Task* last = nullptr;
  for (const schedule::Range band : bands.cut(bytes))
    last = &runner_->add(command, nullptr, {band.begin, band.end});
  if (!last) runner_->add(command, nullptr);
  if (last && bands.count > 1) note_banded(arguments, bands, *last);
  runner_->start(lock);
  return Event(std::move(command));
}

void CommandQueue::register_arrays(const Command& command) {
  for (const Argument& argument : command.request->given) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    if (!memory || !memory->array || memory->array->users().has_only(this)) continue;
    memory->array->users().add_source(shared_from_this(),
                                      {memory::addresses_of(*memory),
                                       /*reads=*/memory->direction != Direction::out,
                                       /*writes=*/memory->direction != Direction::in});
  }
}

void CommandQueue::make_room(Lock& lock) {
  // Waiting for a quarter of them makes each wait worth its cost.
  while (runner_->pending() >= max_pending_tasks)
    runner_->wait(graph::NodeRef(*runner_->oldest_after(max_pending_tasks / 4)), lock);
  if (runner_->errors().empty()) return;
  auto arrays = runner_->errors().review(next_number_, runner_->pending() > 0);
  if (arrays.empty()) return;
  lock.unlock();
  arrays.clear();
  lock.lock();
}

void CommandQueue::admit(Command& command) {
  check_borrowed_memory(command);
  command.queue = weak_from_this();
  command.number = next_number_++;
  note_watchers(command);
}

void CommandQueue::note_watchers(Command& command) const {
  command.watched = command.watched || (traces_ && !command.blocking);
  command.urgent_release =
      command.watched || runner_->observer ||
      std::ranges::any_of(command.request->arguments(), [](const Argument& argument) {
        const Memory* const memory = std::get_if<Memory>(&argument);
        return memory && memory->array && memory->array->adopted();
      });
}

Bands CommandQueue::bands_to_follow(std::span<const Argument> arguments) {
  std::erase_if(banded_, [](const Banded& one) { return !one.last_task.get(); });
  Bands bands;
  for (const Banded& banded : banded_) {
    const bool is_used = std::ranges::any_of(arguments, [&](const Argument& argument) {
      const Memory* const memory = std::get_if<Memory>(&argument);
      return memory && memory->direction != Direction::out &&
             memory::addresses_of(*memory).overlaps(banded.addresses);
    });
    // The latest counts. The others' bands are further on, or belong to an earlier frame.
    if (is_used) bands = {banded.bands.count, banded.bands.depth + 1};
  }
  return bands.depth <= Bands::max_depth ? bands : Bands{};
}

void CommandQueue::note_banded(std::span<const Argument> arguments, Bands bands, Task& last_task) {
  for (const Argument& argument : arguments) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    if (!memory || !memory->array || memory->direction == Direction::in) continue;
    const memory::Bytes addresses = memory::addresses_of(*memory);
    std::erase_if(banded_, [&](const Banded& one) { return one.addresses.overlaps(addresses); });
    banded_.push_back({addresses, bands, graph::NodeRef(last_task)});
  }
}

bool CommandQueue::wait_until_ended(Command& command, Lock& lock, const std::stop_token& stop) {
  const Command* const own = command.blocking ? &command : nullptr;
  while (!command.ended) {
    // Its tasks never wait for later ones, so the first is the one to begin with.
    Task* task = runner_->newest_up_to(command.number);
    for (unsigned later = 1; later < command.unfinished_tasks; ++later)
      task = &*std::prev(task->position);
    const bool untouched = !command.first_step && !command.rare && command.unfinished_tasks == 1;
    if (!runner_->wait(graph::NodeRef(*task), lock, own, untouched ? stop : std::stop_token()))
      return false;
  }
  return true;
}

void CommandQueue::throw_if_failed(const Command& command) const {
  if (!command.error) return;
  ErrorLog::note_seen(*command.failure, next_number_);
  std::rethrow_exception(command.error);
}

void CommandQueue::wait(Command& command) {
  Lock lock = runner_->lock();
  if (release_held(lock)) runner_->start(lock);
  wait_until_ended(command.whole ? *command.whole : command, lock);
  throw_if_failed(command);
}

void CommandQueue::poll(Command& command) {
  Lock lock = runner_->lock();
  const bool has_released = release_held(lock, command.number + 1);
  Command& running = command.whole ? *command.whole : command;
  if (running.watched && !has_released) return;
  runner_->watch(running);
  runner_->start(lock);
}

bool CommandQueue::add_callback(Command& command, std::function<void(const Event&)>& callback) {
  Lock lock = runner_->lock();
  if (command.ended) return false;
  command.details().callbacks.push_back(std::move(callback));
  release_held(lock, command.number + 1);
  runner_->watch(command.whole ? *command.whole : command);
  runner_->start(lock);
  return true;
}

void CommandQueue::wait_for(memory::HostAccess access) {
  Lock lock = runner_->lock();
  make_room(lock);
  release_held(lock);
  if (runner_->pending() == 0 && runner_->errors().empty()) return;
  const auto command = std::make_shared<Command>(Command::Kind::view, /*caller_waits=*/true);
  command->request->access = access;
  command->number = next_number_++;
  runner_->add(command, nullptr);
  wait_until_ended(*command, lock);
  throw_if_failed(*command);
}

std::uint64_t CommandQueue::count() {
  const Lock lock = runner_->lock();
  return next_number_;
}

void CommandQueue::wait_for_first(std::uint64_t count, Lock& lock) {
  if (release_held(lock)) runner_->start(lock);
  while (Task* const task = count > 0 ? runner_->newest_up_to(count - 1) : nullptr)
    runner_->wait(graph::NodeRef(*task), lock);
}

void CommandQueue::wait_for_first(std::uint64_t count) {
  Lock lock = runner_->lock();
  wait_for_first(count, lock);
}

void CommandQueue::flush() {
  Lock lock = runner_->lock();
  if (release_held(lock)) runner_->start(lock);
}

bool CommandQueue::poll_first(std::uint64_t count) {
  Lock lock = runner_->lock();
  if (release_held(lock, count)) runner_->start(lock);
  Task* const task = count > 0 ? runner_->newest_up_to(count - 1) : nullptr;
  if (task && !task->command->watched) {
    runner_->watch(*task->command);
    runner_->start(lock);
  }
  return task == nullptr;
}

void CommandQueue::drain(Lock& lock, std::uint64_t count) {
  wait_for_first(std::min(count, next_number_), lock);
  runner_->wait_for_releases(lock);
  lock.unlock();
  runner_->callbacks().drain();
  lock.lock();
}

void CommandQueue::finish(std::uint64_t count) {
  Lock lock = runner_->lock();
  drain(lock, count);
  make_room(lock);
  if (const std::shared_ptr<graph::Failure> failure = runner_->errors().first_unseen()) {
    ErrorLog::note_seen(*failure, next_number_);
    std::rethrow_exception(failure->error);
  }
}

void CommandQueue::close() {
  Lock lock = runner_->lock();
  do {
    drain(lock);  // A callback may have added more.
  } while (runner_->pending() > 0 || fuser_.holds() || is_releasing_);
  runner_->close();
  fuser_.clear();
}

}  // namespace tandem::runtime
