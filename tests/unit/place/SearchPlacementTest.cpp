#include "core/place/Workload.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace tenon {
namespace {

using hal::Objective;
using ::testing::Each;
using ::testing::ElementsAre;

/// Node i writes tensor i + 1, and tensor 0 is the model's input. Device 0 copies for free.
class Graph {
public:
  explicit Graph(unsigned deviceCount) {
    workload.deviceCount = deviceCount;
    workload.worksInPlace.resize(deviceCount);
    addTensor(0);
  }

  /// A negative time is for a device that declines. Each device draws more power than the last.
  Workload::Node &add(const std::vector<unsigned> &inputs, const std::vector<double> &times,
                      double copyTime) {
    const unsigned index = workload.nodes.size();
    Workload::Node &node = workload.nodes.emplace_back(Workload::Node{inputs, {index + 1}});
    for (const double time : times) {
      const Price alone{time, time * std::pow(3, node.options.size())};
      node.options.push_back(time < 0 ? std::nullopt
                                      : std::optional(Workload::Option{.alone = alone}));
    }
    for (const unsigned input : inputs) {
      workload.tensors[input].readers.push_back(index);
      workload.tensors[input].isOutput = false;
    }
    addTensor(copyTime).producer = index;
    return node;
  }

  double costOf(Placement placement, Objective objective = Objective::Latency) const {
    for (size_t node = 0; node < placement.size(); ++node)
      if (!workload.nodes[node].options[placement[node]])
        return HUGE_VAL;
    Predictor predictor(workload);
    return predictor.settle(placement) ? predictor.predict(placement).run.in(objective) : HUGE_VAL;
  }

  Placement search(Objective objective = Objective::Latency) const {
    return searchPlacement(workload, objective);
  }

  double exhaustiveCost(Objective objective) const {
    Placement placement(workload.nodes.size());
    double best = HUGE_VAL;
    size_t digit = 0;
    while (digit < placement.size()) {
      best = std::min(best, costOf(placement, objective));
      for (digit = 0; digit < placement.size() && ++placement[digit] == workload.deviceCount;
           ++digit)
        placement[digit] = 0;
    }
    return best;
  }

  Workload workload;

private:
  Workload::Tensor &addTensor(double copyTime) {
    std::vector<Price> copies(workload.deviceCount, {copyTime, copyTime});
    copies.front() = {};
    return workload.tensors.emplace_back(
        Workload::Tensor{.isOutput = true, .uploads = copies, .downloads = copies});
  }
};

/// Device 0 takes every node, and the others most.
Graph randomGraph(unsigned seed, unsigned nodeCount, unsigned deviceCount) {
  std::mt19937 random(seed);
  const auto magnitude = [&] {
    return std::pow(10, std::uniform_real_distribution(0.0, 2.0)(random));
  };
  Graph graph(deviceCount);
  for (unsigned index = 0; index < nodeCount; ++index) {
    const auto recent = [&] {
      return index - static_cast<unsigned>(random() % std::min(index + 1, 4U));
    };
    std::vector<unsigned> inputs = {recent()};
    if (random() % 3 == 0)
      inputs.push_back(recent());
    std::vector<double> times = {magnitude()};
    while (times.size() < deviceCount)
      times.push_back(random() % 6 == 0 ? -1 : times.front() * magnitude() / 20);
    Workload::Node &node = graph.add(inputs, times, magnitude() / 5);
    node.fusion = static_cast<Workload::Fusion>(random() % 3);
    for (std::optional<Workload::Option> &option : node.options)
      if (option)
        *option = {
            option->alone, {option->alone.nanoseconds / 10, option->alone.joules / 10}, true};
  }
  return graph;
}

TEST(Predictor, AddsCopiesAndOverlapsBranches) {
  Graph graph(2);
  graph.add({0}, {10, 10}, 1);
  graph.add({1}, {100, 100}, 2);
  graph.add({1}, {100, 100}, 3);
  graph.add({2, 3}, {10, 10}, 4);
  EXPECT_EQ(graph.costOf({0, 0, 0, 0}), 220);
  EXPECT_EQ(graph.costOf({1, 1, 1, 1}), 224);
  EXPECT_EQ(graph.costOf({0, 0, 1, 0}), 10 + 1 + 100 + 3 + 10);
  EXPECT_EQ(graph.costOf({0, 0, 1, 0}, Objective::Energy), 120 + 300 + 1 + 3);
  EXPECT_EQ(graph.costOf(graph.search()), 10 + 1 + 100 + 2 + 10);
  EXPECT_THAT(graph.search(Objective::Energy), Each(0));
}

TEST(Predictor, ChargesAChangeOfLayoutThatIsCutFromItsReader) {
  Graph graph(2);
  graph.add({0}, {50, 50}, 0).fusion = Workload::Fusion::IntoReaders;
  graph.add({1}, {10, 10}, 0);
  for (Workload::Node &node : graph.workload.nodes)
    for (std::optional<Workload::Option> &option : node.options)
      option->canFuse = true;
  EXPECT_EQ(graph.costOf({1, 1}), 10);
  EXPECT_EQ(graph.costOf({0, 1}), 60);
}

TEST(Predictor, ChargesAKernelForAMapThatOnlyALayoutFeeds) {
  Graph graph(1);
  graph.add({0}, {50}, 0).fusion = Workload::Fusion::IntoReaders;
  graph.add({1}, {10}, 0).fusion = Workload::Fusion::AfterProducer;
  for (Workload::Node &node : graph.workload.nodes)
    node.options[0]->canFuse = true;
  EXPECT_EQ(graph.costOf({0, 0}), 10);
}

TEST(Predictor, CopiesNoInputOrOutputOfADeviceThatWorksInPlace) {
  Graph graph(2);
  graph.workload.tensors[0].uploads[1] = {5};
  graph.add({0}, {10, 10}, 7);
  EXPECT_EQ(graph.costOf({1}), 22);
  graph.workload.worksInPlace[1] = true;
  EXPECT_EQ(graph.costOf({1}), 10);
}

TEST(SearchPlacement, MakesNoIslandThatLoses) {
  const auto chain = [](double copyTime) {
    Graph graph(2);
    graph.add({0}, {10, -1}, copyTime);
    graph.add({1}, {10, 1}, copyTime);
    graph.add({2}, {10, 1}, copyTime);
    graph.add({3}, {10, -1}, copyTime);
    return graph.search();
  };
  EXPECT_THAT(chain(8), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(chain(10), Each(0));
}

TEST(SearchPlacement, KeepsAnAbsorbedNodeWithItsAbsorber) {
  Graph graph(2);
  graph.add({0}, {100, 0}, 1).options[1]->absorber = 1;
  graph.add({1}, {1, 20}, 1);
  EXPECT_EQ(graph.costOf({1, 0}), 101);
  EXPECT_THAT(graph.search(), Each(1));
}

TEST(SearchPlacement, IsWithinFivePercentOfAnExhaustiveSearch) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Graph graph = seed % 2 == 0 ? randomGraph(seed, 13, 2) : randomGraph(seed, 9, 3);
    const Objective objective = seed % 3 == 0 ? Objective::Energy : Objective::Latency;
    EXPECT_LE(graph.costOf(graph.search(objective), objective),
              1.05 * graph.exhaustiveCost(objective))
        << "with seed " << seed;
  }
}

TEST(SearchPlacement, BeatsTheHostAloneOnALargeGraph) {
  constexpr unsigned kNodes = 20'000;
  const Graph graph = randomGraph(1, kNodes, 3);
  EXPECT_LT(graph.costOf(graph.search()), 0.9 * graph.costOf(Placement(kNodes)));
}

TEST(SearchPlacement, TakesAnEmptyGraph) {
  EXPECT_TRUE(Graph(2).search().empty());
}

} // namespace
} // namespace tenon
