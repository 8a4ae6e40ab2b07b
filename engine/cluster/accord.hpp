#pragma once
// How ranks stay in step. Every collective call begins with `meet`, and does nothing that can fail
// on one rank alone except inside `attempt`, or before `settle`. So all ranks throw, or none.
#include <exception>
#include <functional>
#include <string>

#include "cluster/network.hpp"

namespace tandem::cluster {

/// Throws ArgumentError on every rank unless all give the same `call`: a clause on each line, of
/// the form "runs kernel 'add'". The first line that differs is quoted.
void meet(Network& network, const std::string& call);

/// If any rank has a failure, throws the lowest such rank's on every rank.
void settle(Network& network, const std::exception_ptr& failure);

/// Calls `work`, and settles what it throws.
void attempt(Network& network, const std::function<void()>& work);

/// Calls `work`, and keeps what it throws in `failure`, unless that already holds something.
void guard(std::exception_ptr& failure, const std::function<void()>& work);

}  // namespace tandem::cluster
