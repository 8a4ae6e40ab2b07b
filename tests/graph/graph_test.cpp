#include "graph/graph.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <set>

#include "graph/failures.hpp"

namespace tandem::graph {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Graphs : public testing::Test {
 protected:
  /// Adds a node, whose id is its position from 1, and returns the ids that it has to follow.
  std::set<std::uint64_t> add(memory::Bytes addresses, bool writes, std::uint64_t team = 0) {
    Node& node = nodes.emplace_back(Node{nodes.size() + 1});
    std::vector<NodeRef> dependencies;
    graph.add(node, {addresses, writes, team}, dependencies);
    std::set<std::uint64_t> ids;
    for (const NodeRef dependency : dependencies) ids.insert(dependency.get()->id);
    return ids;
  }
  std::set<std::uint64_t> read(memory::Bytes addresses) { return add(addresses, false); }
  std::set<std::uint64_t> write(memory::Bytes addresses) { return add(addresses, true); }

  Graph graph;
  std::deque<Node> nodes;
};

TEST_F(Graphs, ReadersFollowTheWriterButNotEachOther) {
  EXPECT_THAT(write({0, 100}), IsEmpty());
  EXPECT_THAT(read({0, 100}), ElementsAre(1));
  EXPECT_THAT(read({10, 20}), ElementsAre(1));
  EXPECT_THAT(write({15, 16}), ElementsAre(1, 2, 3));
}

TEST_F(Graphs, RangesThatOnlyTouchAreIndependent) {
  write({0, 50});

  EXPECT_THAT(write({50, 100}), IsEmpty());
  EXPECT_THAT(read({49, 51}), ElementsAre(1, 2));
}

TEST_F(Graphs, ATeamWritesOneRangeAtOnceAndWhatComesNextFollowsAllOfIt) {
  write({0, 100});
  read({0, 100});

  EXPECT_THAT(add({0, 90}, true, /*team=*/7), ElementsAre(1, 2));
  EXPECT_THAT(add({10, 100}, true, /*team=*/7), ElementsAre(1, 2));
  EXPECT_THAT(read({50, 51}), ElementsAre(3, 4));
  EXPECT_THAT(add({0, 90}, true, /*team=*/8), ElementsAre(3, 4, 5));
  EXPECT_THAT(add({10, 100}, true, /*team=*/8), ElementsAre(3, 4, 5));
  nodes.back().id = 0;
  EXPECT_THAT(write({20, 30}), ElementsAre(6));
}

TEST_F(Graphs, AFinishedNodeIsNotFollowedEvenIfItIsReused) {
  write({0, 100});
  nodes.front().id = 77;

  EXPECT_THAT(read({0, 100}), IsEmpty());
}

TEST_F(Graphs, RemembersLittleOfWorkThatHasFinished) {
  for (std::uint64_t i = 0; i < 10'000; ++i) {
    write({10 * i, 10 * i + 5});
    nodes.back().id = 0;
  }

  EXPECT_LT(graph.size(), 200U);
}

TEST_F(Graphs, OrdersExactlyThePairsThatConflict) {
  std::mt19937 random(1);
  std::vector<Access> accesses;
  std::vector<std::set<std::uint64_t>> ancestors;
  for (std::uint64_t later = 0; later < 300; ++later) {
    const std::uint64_t begin = random() % 200;
    const Access access{{begin, begin + 1 + random() % 40}, random() % 3 == 0};
    const auto conflicts = [&](std::uint64_t id) {
      const Access& other = accesses[id - 1];
      return (access.writes || other.writes) && access.addresses.overlaps(other.addresses);
    };
    std::set<std::uint64_t> all = add(access.addresses, access.writes);
    for (const std::uint64_t id : std::set(all)) {
      ASSERT_TRUE(conflicts(id));
      all.insert(ancestors[id - 1].begin(), ancestors[id - 1].end());
    }
    for (std::uint64_t id = 1; id <= later; ++id) ASSERT_TRUE(!conflicts(id) || all.contains(id));
    accesses.push_back(access);
    ancestors.push_back(std::move(all));
  }
}

TEST(SpoiltBytes, StopOnlyReadersOfWhatHasNotBeenRewritten) {
  SpoiltBytes spoilt;
  const auto failure = std::make_shared<Failure>();
  spoilt.add(failure, {0, 100}, nullptr);
  spoilt.remove({0, 60});

  EXPECT_EQ(spoilt.find({0, 60}, 1), nullptr);
  EXPECT_EQ(spoilt.find({59, 61}, 1), failure);
}

TEST(SpoiltBytes, StopOnlyCommandsCalledBeforeTheErrorWasSeen) {
  SpoiltBytes spoilt;
  const auto failure = std::make_shared<Failure>();
  spoilt.add(failure, {0, 100}, nullptr);
  failure->seen_before = 5;

  EXPECT_EQ(spoilt.find({0, 1}, 4), failure);
  EXPECT_EQ(spoilt.find({0, 1}, 5), nullptr);
  (void)spoilt.forget_seen();
  EXPECT_TRUE(spoilt.empty());
}

}  // namespace
}  // namespace tandem::graph
