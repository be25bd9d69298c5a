// Workgroups, on descriptions that nobody tuned them for. The devices here are in software, and
// their own descriptions would never stage a factor or reach a limit.

#include "hal/Description.h"
#include "hal/Registry.h"
#include "tests/unit/kernels/Dice.h"
#include "tests/unit/kernels/RandomGraph.h"
#include "tests/unit/kernels/RandomLayer.h"
#include "tests/unit/kernels/RandomNetwork.h"

#include <tenon/sdk/Gpu.h>
#include <unistd.h>

namespace tenon::test {
namespace {

using hal::FusionLevel;

/// A GPU that `device` can stand in for.
sdk::Machine randomGpu(const sdk::Machine &device, uint32_t seed) {
  Dice dice(seed);
  auto oneOf = [&](llvm::ArrayRef<uint32_t> choices) { return dice.pick(choices); };
  sdk::GpuFacts gpu{
      .name = device.summary, .types = device.types, .workgroups = *device.workgroups};
  gpu.cores = oneOf({1, 4, 40});
  gpu.memoryBytes = device.memories.front().size;
  gpu.sharedBytes = oneOf({4 << 10, 16 << 10});
  gpu.vectorBytes = oneOf({4, 8, 16, 16});
  gpu.workgroups.threads = oneOf({2, 16, 64, 128});
  gpu.workgroups.subgroupThreads = oneOf({8, 32});
  gpu.workgroups.resident = oneOf({1, 8});
  gpu.workgroups.maxWorkgroups = oneOf({16, 65535});
  gpu.workgroups.maxBuffers = oneOf({4, 8, 32});
  return sdk::describeGpu(gpu);
}

class RandomGpus : public testing::TestWithParam<const char *> {
protected:
  ~RandomGpus() override { std::filesystem::remove(file_); }

  /// The levels of fusion take turns, since a device's own compiler is slow.
  testing::AssertionResult matchesOnGpu(Graph &graph, uint32_t seed, double tolerance) {
    hal::Result<hal::Target> target = hal::Registry::discover().value().resolve(GetParam());
    if (!target)
      return testing::AssertionFailure() << target.error().message;
    target->machine = randomGpu(target->machine, ~seed);
    if (const hal::Result<> saved = hal::saveDescription(*target, file_); !saved)
      return testing::AssertionFailure() << saved.error().message;
    const FusionLevel level =
        kFusionLevels.at(kFusionLevels.size() - 1 - seed % kFusionLevels.size());
    return graph.matchesEvaluator(GetParam() + (":" + file_), level, tolerance,
                                  /*relativeToLargest=*/true)
           << "seed " << seed << ", on " << hal::canonicalJson(target->machine);
  }

private:
  std::string file_ = testing::TempDir() + "tenon-gpu-" + std::to_string(getpid()) + ".json";
};

TEST_P(RandomGpus, RunEveryLayer) {
  for (const uint32_t seed : seeds(12)) {
    Graph graph;
    const double tolerance = generateRandomLayer(graph, seed);
    ASSERT_TRUE(matchesOnGpu(graph, seed, tolerance));
  }
}

TEST_P(RandomGpus, RunRandomGraphs) {
  for (const uint32_t seed : seeds(6)) {
    Graph graph;
    generateRandomGraph(graph, seed);
    ASSERT_TRUE(matchesOnGpu(graph, seed, 1e-4));
  }
}

TEST_P(RandomGpus, RunRandomNetworks) {
  for (const uint32_t seed : seeds(2)) {
    Graph graph;
    const double tolerance = generateRandomNetwork(graph, seed);
    ASSERT_TRUE(matchesOnGpu(graph, seed, tolerance));
  }
}

INSTANTIATE_TEST_SUITE_P(Gpus, RandomGpus, testing::Values("opencl", "vulkan"),
                         [](const auto &info) { return std::string(info.param); });

} // namespace
} // namespace tenon::test
