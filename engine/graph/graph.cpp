#include "graph/graph.hpp"

#include <algorithm>
#include <utility>

namespace tandem::graph {
namespace {

bool has_finished(NodeRef ref) { return ref.get() == nullptr; }

}  // namespace

void Graph::add(Node& node, Access access, std::vector<NodeRef>& dependencies) {
  const memory::Bytes addresses = access.addresses;
  if (addresses.size() == 0) return;
  // A program uses the same ranges again and again, and then nothing needs to be cut.
  auto first = first_ending_after(addresses.begin);
  if (first == segments_.end() || first->addresses != addresses) {
    cover(addresses);
    first = first_ending_after(addresses.begin);
  }

  const auto follow = [&](NodeRef earlier) {
    const Node* const other = earlier.get();
    if (other && other != &node && (dependencies.empty() || dependencies.back().get() != other))
      dependencies.push_back(earlier);
  };
  auto segment = first;
  for (; segment != segments_.end() && segment->addresses.begin < addresses.end; ++segment) {
    if (access.team != 0) {
      write_in_team(*segment, node, access.team);
      std::ranges::for_each(segment->before_team, follow);
      continue;
    }
    follow(segment->writer);
    std::ranges::for_each(segment->teammates, follow);
    std::vector<NodeRef>& readers = segment->readers;
    if (access.writes) {
      std::ranges::for_each(readers, follow);
    } else {
      // A table that is only ever read would otherwise remember every launch.
      if (readers.size() == readers.capacity()) std::erase_if(readers, has_finished);
      readers.emplace_back(node);
    }
  }
  if (!access.writes || access.team != 0) return;
  first->addresses = addresses;
  first->writer = NodeRef(node);
  first->readers.clear();
  first->team = 0;
  first->teammates.clear();
  segments_.erase(first + 1, segment);
}

bool Graph::has_writer(memory::Bytes addresses) {
  for (auto segment = first_ending_after(addresses.begin);
       segment != segments_.end() && segment->addresses.begin < addresses.end; ++segment) {
    if (!has_finished(segment->writer) || !std::ranges::all_of(segment->teammates, has_finished))
      return true;
  }
  return false;
}

void Graph::write_in_team(Segment& segment, Node& node, std::uint64_t team) {
  segment.teammates.push_back(std::exchange(segment.writer, NodeRef(node)));
  if (std::exchange(segment.team, team) != team) {
    segment.before_team.swap(segment.teammates);
    segment.teammates.clear();
  }
  segment.before_team.insert(segment.before_team.end(), segment.readers.begin(),
                             segment.readers.end());
  segment.readers.clear();
}

Graph::Position Graph::first_ending_after(std::uint64_t address) {
  return std::ranges::upper_bound(segments_, address, {},
                                  [](const Segment& one) { return one.addresses.end; });
}

void Graph::split_at(std::uint64_t address) {
  const auto segment = first_ending_after(address);
  if (segment == segments_.end() || segment->addresses.begin >= address) return;
  Segment before = *segment;
  before.addresses.end = segment->addresses.begin = address;
  segments_.insert(segment, std::move(before));
}

void Graph::cover(memory::Bytes addresses) {
  const auto is_unused = [](const Segment& one) {
    return has_finished(one.writer) && std::ranges::all_of(one.readers, has_finished) &&
           std::ranges::all_of(one.teammates, has_finished);
  };
  // Dropping unused segments within the range joins them again. The others go when room runs out.
  const bool full = segments_.size() + 3 > segments_.capacity();
  const auto from = full ? segments_.begin() : first_ending_after(addresses.begin);
  const auto to = full ? segments_.end() : first_ending_after(addresses.end);
  segments_.erase(std::remove_if(from, to, is_unused), to);
  if (full) segments_.reserve(2 * segments_.size() + 64);

  split_at(addresses.begin);
  split_at(addresses.end);
  auto segment = first_ending_after(addresses.begin);
  for (std::uint64_t at = addresses.begin; at < addresses.end; at = segment++->addresses.end) {
    const std::uint64_t next = segment == segments_.end()
                                   ? addresses.end
                                   : std::min(segment->addresses.begin, addresses.end);
    if (at < next) segment = segments_.insert(segment, {.addresses = {at, next}});
  }
}

}  // namespace tandem::graph
