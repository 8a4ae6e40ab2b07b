#pragma once
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "execute/device_executor.hpp"
#include "graph/graph.hpp"
#include "queue/command.hpp"

namespace tandem::runtime {

/// Some bytes that a task touches.
struct TaskAccess {
  memory::Bytes addresses;
  bool reads = false;  ///< Its results depend on their values.
  bool writes = false;
  bool fills = false;              ///< It writes every one of them.
  const Memory* memory = nullptr;  ///< Null for a view.
  bool has_gaps = false;           ///< It touches only some of them, as a column does.
};

/// How far a task has got. A task that is reused starts from a fresh one.
struct TaskState {
  enum class State {
    blocked,    ///< By `blocker`.
    ready,      ///< In a list of its device or of the host, or left to its caller.
    running,    ///< A thread has it.
    submitted,  ///< In its device's queue.
  };

  const Step* step = nullptr;
  memory::Bytes band;   ///< The bytes that it copies.
  bool wanted = false;  ///< Something waits for it to finish, so a thread must watch it.
  State state = State::blocked;
  /// It runs on the host whatever else is possible. If it has a step, the step could not be run,
  /// and only says which items are left.
  bool on_host = false;
  bool for_caller = false;        ///< The caller of `run` runs it, and no other thread.
  bool is_last_on_device = true;  ///< Of its command's.
  bool would_block = false;       ///< Submitting it takes long.
  bool downloading = false;       ///< Its device is done with it, and the host is not.
  bool awaited = false;           ///< A caller sleeps until its state changes.
  unsigned drains = 0;            ///< How many devices' queues it has let empty.
  graph::NodeRef barrier;         ///< Has to finish first, though they may share no bytes.
  graph::NodeRef blocker;
  double begin = 0;
  double end = 0;
};

/// The part of a command that the graph orders. A task with a step is queued on a device. One with
/// none runs on a thread of the host: a balanced run of a launch, or a copy in the host's memory.
struct Task : graph::Node, TaskState {
  /// Calls `visit(TaskAccess)` for all that it touches.
  template <class Visit>
  void for_each_access(Visit visit) const;

  [[nodiscard]] Command::Request& request() const { return *command->request; }
  /// For a copy, the argument that it reads and the one that it writes.
  [[nodiscard]] const Memory& copied(std::size_t index) const {
    return std::get<Memory>(request().given[index]);
  }

  std::shared_ptr<Command> command;
  std::optional<Step> copy_step;  ///< What `step` points to, for a copy.
  std::vector<graph::NodeRef> dependencies;
  std::vector<graph::NodeRef> blocked;  ///< The tasks whose blocker it is.
  Submission submission;
  std::list<Task>::iterator position;
};

[[nodiscard]] inline Task* task_of(graph::NodeRef ref) { return static_cast<Task*>(ref.get()); }

template <class Visit>
void Task::for_each_access(Visit visit) const {
  // The rows of a column would cost more to track than they could let overlap.
  constexpr std::size_t max_ranges = 128;
  const auto visit_bytes = [&](const std::byte* host, const memory::ByteSet& bytes,
                               Binding::Role role, bool filled, const Memory& memory) {
    const bool exact = bytes.range_count() <= max_ranges;
    const auto visit_range = [&](memory::Bytes range) {
      visit(TaskAccess{memory::addresses_of(host, range), role != Binding::Role::output,
                       role >= Binding::Role::output, filled && exact, &memory, !exact});
    };
    exact ? bytes.for_each_range(visit_range) : visit_range(bytes.hull());
  };
  const Command::Request& asked = request();
  if (command->kind == Command::Kind::view) {
    const auto [addresses, reads, writes] = asked.access;
    visit(TaskAccess{addresses, reads, writes, writes && !reads});
  } else if (asked.pattern) {
    const bool fills = asked.pattern->fills_target();
    if (copied(0).bytes != 0)
      visit(TaskAccess{memory::addresses_of(copied(0)), true, false, false, &copied(0)});
    visit(TaskAccess{memory::addresses_of(copied(1)), !fills, true, fills, &copied(1)});
  } else if (command->kind == Command::Kind::copy) {
    for (const bool target : {false, true}) {
      visit_bytes(memory::first_byte(copied(target)), memory::ByteSet(band),
                  target ? Binding::Role::output : Binding::Role::input, target, copied(target));
    }
  } else if (step) {
    for (const Operand& operand : step->operands) {
      visit_bytes(operand.host(asked.arguments()), operand.bytes, operand.role, operand.filled,
                  operand.memory(asked.arguments()));
    }
  } else {
    for (const Binding& binding : asked.launch->bindings)
      visit_bytes(binding.host, binding.touched, binding.role, binding.filled, binding.memory());
  }
}

}  // namespace tandem::runtime
