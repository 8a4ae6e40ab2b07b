#pragma once
// How ranks stay in step, so that either all of them throw or none does. Every collective call
// begins with `require_same_call`. Whatever can fail on one rank alone then runs inside
// `try_on_all_ranks`, or has its failure passed to `throw_on_all_ranks`.
#include <exception>
#include <functional>
#include <string>

#include "cluster/network.hpp"

namespace tandem::cluster {

/// Throws ArgumentError on every rank unless all give the same `call`: a clause on each line, of
/// the form "runs kernel 'add'". The first line that differs is quoted.
void require_same_call(Network& network, const std::string& call);

/// If any rank has a failure, throws the lowest such rank's on every rank.
void throw_on_all_ranks(Network& network, const std::exception_ptr& failure);

/// Collective. Calls `work`. If that throws on any rank, this throws on all.
void try_on_all_ranks(Network& network, const std::function<void()>& work);

/// Calls `work`, and keeps what it throws in `failure`, unless that already holds something.
void keep_failure(std::exception_ptr& failure, const std::function<void()>& work);

}  // namespace tandem::cluster
