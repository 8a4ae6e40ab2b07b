#pragma once
#include <cstdint>
#include <vector>

#include "memory/byte_set.hpp"

namespace tandem::graph {

/// A unit of work that touches memory. Its owner may reuse it once it has finished, but must keep
/// it alive for as long as the graph.
struct Node {
  /// Zero once it has finished. No two nodes ever have the same other value.
  std::uint64_t id = 0;
};

/// Refers to a node until that finishes, however the node is reused afterwards.
class NodeRef {
 public:
  NodeRef() = default;
  explicit NodeRef(Node& node) : node_(&node), id_(node.id) {}

  /// Null once it has finished.
  [[nodiscard]] Node* get() const { return node_ && node_->id == id_ ? node_ : nullptr; }

 private:
  Node* node_ = nullptr;
  std::uint64_t id_ = 0;
};

/// Memory is named by its address on the host, wherever its current copy lies.
struct Access {
  memory::Bytes addresses;
  bool writes = false;
  /// If not zero, it writes only some of those bytes, and none that another node of this team does.
  /// A team's nodes are added one straight after another, and do not follow each other.
  std::uint64_t team = 0;
};

/// Orders work by the bytes that it touches. It knows nothing of devices. Not thread-safe.
class Graph {
 public:
  /// Records an access of `node`, which comes after every node added before. Appends to
  /// `dependencies` the unfinished nodes that it has to follow: the last one to write any of these
  /// bytes and, if it writes them itself, those that have read them since. The nodes that those in
  /// turn follow are left out.
  void add(Node& node, Access access, std::vector<NodeRef>& dependencies);

  /// Whether an unfinished node writes to any of these addresses.
  [[nodiscard]] bool has_writer(memory::Bytes addresses);

  /// How many ranges it remembers, which does not grow with the work that has finished.
  [[nodiscard]] std::size_t size() const { return segments_.size(); }

 private:
  /// A range whose bytes all have the same last writer and the same readers.
  struct Segment {
    memory::Bytes addresses;
    NodeRef writer;
    std::vector<NodeRef> readers;
    std::uint64_t team = 0;            ///< The last writer's.
    std::vector<NodeRef> teammates;    ///< The others of it that have written here.
    std::vector<NodeRef> before_team;  ///< What each of them has to follow.
  };
  using Position = std::vector<Segment>::iterator;

  [[nodiscard]] Position first_ending_after(std::uint64_t address);
  static void write_in_team(Segment& segment, Node& node, std::uint64_t team);
  void split_at(std::uint64_t address);
  /// Leaves the range covered by whole segments, with no gaps.
  void cover(memory::Bytes addresses);

  std::vector<Segment> segments_;  ///< Sorted, and disjoint.
};

}  // namespace tandem::graph
