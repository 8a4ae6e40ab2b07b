#pragma once
#include "icd/context.hpp"
#include "icd/profiling.hpp"

namespace tandem::icd {

inline constexpr cl_command_queue_properties supported_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// All queues feed the engine's one. See Issuer.
struct Queue : Object<Queue, _cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
  Queue(Context& in, cl_command_queue_properties bits, std::vector<cl_queue_properties> list)
      : context(in), properties(bits), given_properties(std::move(list)) {}

  [[nodiscard]] bool is_in_order() const {
    return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  }
  [[nodiscard]] bool profiles() const { return (properties & CL_QUEUE_PROFILING_ENABLE) != 0; }

  const Ref<Context> context;
  const cl_command_queue_properties properties;
  const std::vector<cl_queue_properties> given_properties;
  std::shared_ptr<Times> latest_times;  ///< The Issuer guards it.
  /// How many of the engine's commands have to end for it to be empty. The Issuer sets it.
  std::atomic<std::uint64_t> commands_before_end = 0;
};

}  // namespace tandem::icd
