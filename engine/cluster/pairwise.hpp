#pragma once
#include <cstdint>
#include <vector>

namespace tandem::cluster {

/// Continues the engine's pairwise sum across ranks. That sum is a tree over positions, in which
/// each node covers a power of two of elements, from a multiple of that power.
template <class T>
class PairwiseSum {
 public:
  struct Node {
    std::uint64_t first;
    std::uint64_t count;
    T total;
  };

  /// Nodes come in order, and leave no gaps.
  void add(Node node) {
    while (!nodes_.empty() && nodes_.back().count == node.count &&
           nodes_.back().first % (2 * node.count) == 0) {
      node = {nodes_.back().first, 2 * node.count, nodes_.back().total + node.total};
      nodes_.pop_back();
    }
    nodes_.push_back(node);
  }

  /// The fewest that stand for all that was added.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

  /// The first node must have begun at 0.
  [[nodiscard]] T total() const {
    T sum = 0;
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) sum = node->total + sum;
    return sum;
  }

 private:
  std::vector<Node> nodes_;
};

}  // namespace tandem::cluster
