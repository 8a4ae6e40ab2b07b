#pragma once
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "cluster/network.hpp"

namespace tandem::cluster {

/// Streams between ranks that each of them knows of in advance.
class Exchange {
 public:
  /// Collective. Calls `prepare` to list this rank's side, which may fail, and then nothing moves.
  /// Returns the seconds that this rank's side took.
  static double run(Network& network, const std::function<void(Exchange&)>& prepare);

  void send(std::size_t to, Spans spans);
  void receive(std::size_t from, Spans spans);
  /// Holds a loan of memory until the end.
  void keep(std::shared_ptr<void> loan) { loans_.push_back(std::move(loan)); }
  /// `commit` is called once all has arrived, and must not throw.
  void then(std::function<void()> commit) { commits_.push_back(std::move(commit)); }

 private:
  std::vector<std::pair<std::size_t, Spans>> sends_;
  std::vector<std::pair<std::size_t, Spans>> receives_;
  std::vector<std::shared_ptr<void>> loans_;
  std::vector<std::function<void()>> commits_;
};

/// Both must be cut alike, apart from empty spans at the end.
void copy(const Spans& to, const Spans& from);

}  // namespace tandem::cluster
