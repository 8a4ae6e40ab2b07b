#pragma once
// What a balanced run tells its caller: a report or an error, and how to repeat the run.
#include <exception>
#include <memory>
#include <string>

#include "execute/run_state.hpp"
#include "plan/assignment.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// For a run that is over. It moves the devices' timelines into the report, so call it only once.
[[nodiscard]] Report write_report(RunState& run);
/// The same for a run that gave no result: its report goes only to the trace, if there is one.
void trace_failure(RunState& run, const std::string& cause);

/// Who ran what in the run that gave `report`, or null if later launches should not repeat it.
[[nodiscard]] std::shared_ptr<const Assignment> assignment_of(const RunState& run,
                                                              const Report& report,
                                                              schedule::Repeats repeats);

/// The DeviceError for a run that its devices could not finish, with each one's cause.
[[nodiscard]] std::exception_ptr unfinished_error(const RunState& run);
[[noreturn]] void throw_cancelled(const Launch& launch);

}  // namespace tandem::runtime
