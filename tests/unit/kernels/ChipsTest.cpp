// The tile level, on machines that nobody tuned it for. The simulator's checker is on, so a race or
// a read of unwritten memory fails a run.

#include "hal/Files.h"
#include "tests/unit/kernels/RandomChip.h"
#include "tests/unit/kernels/RandomGraph.h"
#include "tests/unit/kernels/RandomLayer.h"
#include "tests/unit/kernels/RandomNetwork.h"

#include <unistd.h>

namespace tenon::test {
namespace {

using hal::FusionLevel;

class RandomChips : public testing::Test {
protected:
  ~RandomChips() override { std::filesystem::remove(file_); }

  testing::AssertionResult matchesOnChip(Graph &graph, uint32_t seed, double tolerance) {
    // Otherwise the chip's choices would follow the graph's.
    const std::string chip = generateRandomChip(~seed);
    if (const hal::Result<> written = hal::writeFileAtomically(file_, chip); !written)
      return testing::AssertionFailure() << written.error().message;
    return graph.matchesAtEveryLevel("npu:" + file_, tolerance)
           << "seed " << seed << ", on this chip:\n"
           << chip;
  }

private:
  std::string file_ = testing::TempDir() + "tenon-chip-" + std::to_string(getpid()) + ".toml";
};

TEST_F(RandomChips, RunEveryLayerAsTheHostDoes) {
  for (const uint32_t seed : seeds(100)) {
    Graph graph;
    const double tolerance = generateRandomLayer(graph, seed);
    graph.forbidFallback();
    ASSERT_TRUE(matchesOnChip(graph, seed, tolerance));
    ASSERT_TRUE(
        graph.matchesEvaluator("cpu", FusionLevel::All, tolerance, /*relativeToLargest=*/true))
        << "seed " << seed;
  }
}

TEST_F(RandomChips, RunRandomGraphs) {
  for (const uint32_t seed : seeds(50)) {
    Graph graph;
    generateRandomGraph(graph, seed);
    ASSERT_TRUE(matchesOnChip(graph, seed, 1e-4));
  }
}

TEST_F(RandomChips, RunRandomNetworks) {
  for (const uint32_t seed : seeds(50)) {
    Graph graph;
    const double tolerance = generateRandomNetwork(graph, seed);
    ASSERT_TRUE(matchesOnChip(graph, seed, tolerance));
  }
}

} // namespace
} // namespace tenon::test
