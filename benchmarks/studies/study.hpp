#pragma once
// Measurements that are more than one job at one size, and need the engine's own interface.
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cli/timing/contest.hpp"

namespace bench {

struct Machine;

using Studies = std::vector<std::pair<std::string, std::function<Outcome()>>>;

void add_array_studies(Studies& studies, Machine& machine);
void add_balance_studies(Studies& studies, Machine& machine);
void add_process_studies(Studies& studies, Machine& machine);

/// Prints the studies' names. Then answers each name that it reads with a line of JSON.
void serve_studies(bool small);

}  // namespace bench
