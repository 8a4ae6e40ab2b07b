#pragma once
#include <functional>

#include "icd/queue.hpp"

namespace tandem::icd {

/// A command's event is CL_QUEUED while it is held, and CL_SUBMITTED once it has been issued to the
/// engine. It is complete when its command and all that were issued before it have ended. One that
/// stands for no command of the engine's goes by its queue's latest.
struct Event : Object<Event, _cl_event, CL_INVALID_EVENT> {
  /// A user event.
  explicit Event(Context& in) : context(in), type(CL_COMMAND_USER), status(CL_SUBMITTED) {}
  Event(Queue& in, cl_command_type of_type)
      : context(in.context), queue(in), type(of_type), status(CL_QUEUED) {}

  /// Commands that wait for it cannot be issued yet.
  [[nodiscard]] bool is_open() const { return status == (queue ? CL_QUEUED : CL_SUBMITTED); }
  /// The status now.
  [[nodiscard]] cl_int poll();
  /// The final status: CL_COMPLETE, or an error.
  cl_int wait();

  const Ref<Context> context;
  const Ref<Queue> queue;
  const cl_command_type type;
  std::atomic<cl_int> status;

  // The Issuer sets these before it is no longer open.
  tandem::Event command;
  std::uint64_t commands_before_end = 0;  ///< How many of the engine's have to end.
  std::shared_ptr<Times> times;
  /// What is to be called when it has ended, while it is open. The Issuer guards it.
  std::vector<std::function<void()>> followers;

 private:
  cl_int conclude();
};

}  // namespace tandem::icd
