#pragma once
#include <functional>
#include <string>

#include "cli/timing/contest.hpp"

namespace bench {

struct Machine;

/// Registers a benchmark that runs once and reports its figures as counters. An exception fails
/// only this case. A case that hangs ends the process, after which run.py starts the rest.
void add_case(const std::string& name, std::function<Outcome()> body);

void add_peer_cases(Machine& machine);
void add_array_cases(Machine& machine);
void add_balance_cases(Machine& machine);
void add_process_cases(Machine& machine);

}  // namespace bench
