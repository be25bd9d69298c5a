#include "tests/unit/sim/Fixture.h"

namespace tenon::sim::test {
namespace {

TEST(Chip, DatacenterHasItsStatedRates) {
  Chip chip = datacenter();
  auto macsPerCycle = [&](Type type) {
    MatrixStep step = chip.matrix.steps.at(type);
    return step.m * step.n * step.k;
  };
  EXPECT_EQ(chip.cores, 32);
  EXPECT_EQ(macsPerCycle(Type::Int8), 8192);
  EXPECT_EQ(macsPerCycle(Type::Fp16), 4096);
  EXPECT_EQ(macsPerCycle(Type::Bf16), 4096);
  EXPECT_EQ(macsPerCycle(Type::Fp32), 1024);
  EXPECT_EQ(chip.findEngine("local"), kLocal);
  EXPECT_EQ(chip.findMemory("accumulator"), kAccumulator);
}

/// Expects the preset to be refused, at the line of the edit, once `from` becomes `to`.
void expectRefused(std::string_view from, std::string_view to, const std::string &message) {
  std::string toml(presets().front().toml);
  size_t position = toml.find(from);
  ASSERT_NE(position, std::string::npos) << from;
  auto line = 1 + std::ranges::count(toml.substr(0, position), '\n');
  toml.replace(position, from.size(), to);
  EXPECT_THAT([&] { parseChip(toml, "my.toml"); },
              failsWith("my.toml:" + std::to_string(line) + ": " + message));
}

TEST(Chip, RefusesBadKeysWithTheirLine) {
  expectRefused("cores = 32", "cores = = 32", "not valid TOML");
  expectRefused("burst_bytes", "burst",
                "key 'dram.burst' is unknown; the keys here are bytes, bytes_per_cycle, ");
  expectRefused("[vector]\nmemory = \"vector_buffer\"", "[vector]",
                "key 'vector.memory' is missing");
  expectRefused("fp32 =", "fp64 =", "key 'matrix.step.fp64' is unknown");
}

TEST(Chip, RefusesBadValuesWithTheirLine) {
  expectRefused("cores = 32", "cores = 0", "key 'cores' must be an integer from 1 to 4096");
  expectRefused("cores = 32", "cores = 2.5", "key 'cores' must be an integer");
  expectRefused("name = \"l1\"", "name = \"l 1\"", "key 'scratchpad.name' must be a string of");
  expectRefused("{ m = 16, n = 16, k = 4 }", "4", "key 'matrix.step.fp32' must be a table");
  expectRefused("[{ from = \"vector_buffer\", to = \"dram\" }]", "[]",
                "key 'dma.routes' must be an array of 1 to 32 tables");
  expectRefused("alignment = 32", "alignment = 24", "key 'scratchpad.alignment' must be a power");
  expectRefused("bytes = 65_536", "bytes = 65_537", "key 'scratchpad.bytes' must be a multiple");
  std::string_view toml = presets().front().toml;
  size_t steps = toml.find("[matrix.step]");
  expectRefused(toml.substr(steps, toml.find("[vector]") - steps), "[matrix.step]\n",
                "key 'matrix.step' must have at least one of int8, fp16, bf16, fp32");
}

TEST(Chip, RefusesBadReferencesWithTheirLine) {
  expectRefused("name = \"rhs\"", "name = \"lhs\"", "key 'scratchpad.name' is already the name");
  expectRefused("name = \"out\"", "name = \"vector\"", "key 'dma.name' is already the name");
  expectRefused("to = \"rhs\"", "to = \"l2\"",
                "key 'dma.routes.to' names no memory; the scratchpads are l1, lhs, rhs, ");
  expectRefused("to = \"rhs\"", "to = \"l1\"", "key 'dma.routes.to' must differ");
  expectRefused("lhs = \"lhs\"", "lhs = \"dram\"", "key 'matrix.lhs' must name a scratchpad");
}

TEST(Chip, ReadsAFileSavedOnWindows) {
  std::string toml = "\xEF\xBB\xBF";
  for (char c : presets().front().toml)
    toml += c == '\n' ? std::string("\r\n") : std::string(1, c);
  EXPECT_EQ(parseChip(toml, "my.toml").vector.slowFactor, 4);
}

} // namespace
} // namespace tenon::sim::test
