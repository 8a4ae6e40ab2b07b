#include "cluster/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>

#include "tandem/error.hpp"

namespace tandem::cluster {
namespace {

struct Failure {
  enum class Kind { argument, build, device, verify, cancelled, other };

  Kind kind = Kind::other;
  std::string message;

  friend auto fields(Failure& f) { return std::tie(f.kind, f.message); }
};

Failure failure_of(const std::exception_ptr& thrown) {
  using enum Failure::Kind;
  try {
    std::rethrow_exception(thrown);
  } catch (const ArgumentError& error) {
    return {argument, error.what()};
  } catch (const BuildError& error) {
    return {build, error.what()};
  } catch (const DeviceError& error) {
    return {device, error.what()};
  } catch (const VerifyError& error) {
    return {verify, error.what()};
  } catch (const Cancelled& error) {
    return {cancelled, error.what()};
  } catch (const std::bad_alloc&) {
    return {other, "It is out of memory. Use more ranks, or give this one less in a fixed split."};
  } catch (const std::exception& error) {
    return {other, error.what()};
  } catch (...) {
    return {other, "It threw something that is not a std::exception."};
  }
}

[[noreturn]] void raise(const Failure& failure) {
  switch (failure.kind) {
    case Failure::Kind::argument:
      throw ArgumentError(failure.message);
    case Failure::Kind::build:
      throw BuildError(failure.message);
    case Failure::Kind::device:
      throw DeviceError(failure.message);
    case Failure::Kind::verify:
      throw VerifyError(failure.message);
    case Failure::Kind::cancelled:
      throw Cancelled(failure.message);
    case Failure::Kind::other:
      break;
  }
  throw Error(failure.message);
}

std::optional<std::size_t> lowest_rank_with(Network& network, bool condition) {
  std::array lowest{static_cast<std::int64_t>(condition ? network.rank() : network.size())};
  network.minimise(lowest);
  const auto rank = static_cast<std::size_t>(lowest[0]);
  return rank < network.size() ? std::optional(rank) : std::nullopt;
}

std::string line_around(const std::string& text, std::size_t at) {
  const std::size_t begin = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
  return text.substr(begin, text.find('\n', begin) - begin);
}

}  // namespace

void require_same_call(Network& network, const std::string& call) {
  if (const char* const why = Network::obstacle()) throw ArgumentError(why);
  auto least_hash = static_cast<std::int64_t>(std::hash<std::string>()(call));
  std::int64_t least_complement = ~least_hash;
  if (const std::optional<std::size_t> absent =
          network.minimise_or_find_absent(least_hash, least_complement)) {
    throw ArgumentError(fmt::format(
        "Rank {} has left the cluster, perhaps by an exception. Destroy it on the other ranks too. "
        "Nothing was changed.",
        *absent));
  }
  if (least_hash == ~least_complement) return;

  const std::string first = network.broadcast(call);
  const std::optional<std::size_t> rank = lowest_rank_with(network, call != first);
  if (!rank) return;  // Their standard libraries hash differently.
  const std::string other = network.broadcast(call, *rank);
  const auto at = static_cast<std::size_t>(
      std::mismatch(first.begin(), first.end(), other.begin(), other.end()).first - first.begin());
  throw ArgumentError(fmt::format(
      "The ranks disagree: rank 0 {}, but rank {} {}. Make the same calls on every rank. Nothing "
      "was changed.",
      line_around(first, at), *rank, line_around(other, at)));
}

void throw_on_all_ranks(Network& network, const std::exception_ptr& failure) {
  const std::optional<std::size_t> rank = lowest_rank_with(network, failure != nullptr);
  if (!rank) return;
  Failure told;
  if (*rank == network.rank()) {
    told = failure_of(failure);
    told.message = fmt::format("Rank {} on {}: {}", *rank, Network::host_name(), told.message);
  }
  raise(network.broadcast(told, *rank));
}

void try_on_all_ranks(Network& network, const std::function<void()>& work) {
  std::exception_ptr failure;
  keep_failure(failure, work);
  throw_on_all_ranks(network, failure);
}

void keep_failure(std::exception_ptr& failure, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
}

}  // namespace tandem::cluster
