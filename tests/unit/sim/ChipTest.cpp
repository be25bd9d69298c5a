#include "tests/unit/sim/Fixture.h"

namespace tenon::sim::test {
namespace {

TEST(Chip, PresetsHaveTheirStatedRates) {
  const MatrixEngine &cube = datacenter().matrix;
  EXPECT_EQ(cube.macsPerCycle(Type::Int8), 8192);
  EXPECT_EQ(cube.macsPerCycle(Type::Fp16), 4096);
  EXPECT_EQ(cube.macsPerCycle(Type::Bf16), 4096);
  EXPECT_EQ(cube.macsPerCycle(Type::Fp32), 1024);
  EXPECT_EQ(preset("systolic").matrix.macsPerCycle(Type::Int8), 256);
  EXPECT_EQ(preset("systolic").matrix.macsPerCycle(Type::Fp32), 64);
  EXPECT_EQ(preset("micro").matrix.macsPerCycle(Type::Int8), 128);
  EXPECT_FALSE(preset("micro").hasType(Type::Fp32));
}

/// Expects a preset to be refused, at the line of the edit, once `from` becomes `to`.
void expectRefused(std::string_view from, std::string_view to, const std::string &message,
                   const std::string &name = "datacenter") {
  std::string toml = readDescription(name);
  size_t position = toml.find(from);
  ASSERT_NE(position, std::string::npos) << from;
  auto line = 1 + std::ranges::count(toml.substr(0, position), '\n');
  toml.replace(position, from.size(), to);
  EXPECT_THAT([&] { parseChip(toml, "my.toml"); },
              failsWith(fmt::format("my.toml:{}: {}", line, message)));
}

TEST(Chip, RefusesBadKeysWithTheirLine) {
  expectRefused("cores = 32", "cores = = 32", "not valid TOML");
  expectRefused("burst_bytes", "burst",
                "key 'dram.burst' is unknown; the keys here are bytes, bytes_per_cycle, ");
  expectRefused("[vector]\nmemory = \"vector_buffer\"", "[vector]",
                R"(key 'vector.memory' is missing; it must be one of "l1", "lhs", )");
  expectRefused("fp32 =", "fp64 =", "key 'matrix.rate.fp64' is unknown");
  expectRefused("slow_factor", "lanes = 4\nslow_factor", "key 'vector.lanes' cannot stand beside");
  expectRefused("int8 = 0.3, ", "", "key 'energy.mac_pj.int8' is missing; it must be a number");
}

TEST(Chip, RefusesBadValuesWithTheirLine) {
  expectRefused("cores = 32", "cores = 0", "key 'cores' must be an integer from 1 to 4096");
  expectRefused("cores = 32", "cores = '2'",
                "key 'cores' must be an integer from 1 to 4096, not '2'");
  expectRefused("name = \"l1\"", "name = \"l 1\"", "key 'scratchpad.name' must be a string of");
  expectRefused("overlap = false", "overlap = 0", "key 'matrix.overlap' must be true or false");
  expectRefused("\"block\"", "\"ws\"", R"(key 'matrix.dataflow' must be one of "block", )");
  expectRefused("int8 = 32", "int8 = 1.5", "key 'matrix.rate.int8' must be a whole number or one");
  expectRefused("lane_pj = 3.7", "lane_pj = nan", "key 'energy.lane_pj' must be a number from 0");
  expectRefused("{ int8 = 0.3 }", "4", "key 'energy.mac_pj' must be a table", "micro");
  expectRefused(R"([{ from = "vector_buffer", to = "dram" }])", "[]",
                "key 'dma.out.routes' must be an array of 1 to 32 tables");
  expectRefused("alignment = 32", "alignment = 24",
                "key 'scratchpad.l1.alignment' must be a power of two, such as 32");
  expectRefused("bytes = 65_536", "bytes = 65_537",
                "key 'scratchpad.lhs.bytes' must be a multiple of the alignment, such as 65536");
  expectRefused("[matrix.rate]\nint8 = 1", "[matrix.rate]",
                "key 'matrix.rate' must have at least one of int8, fp16, bf16, fp32", "micro");
  expectRefused("floats = true", "floats = false", "key 'vector.floats' must be true, as the");
}

TEST(Chip, RefusesBadReferencesWithTheirLine) {
  expectRefused("name = \"rhs\"", "name = \"lhs\"", "key 'scratchpad.lhs.name' is already the");
  expectRefused("name = \"out\"", "name = \"vector\"", "key 'dma.vector.name' is already the");
  expectRefused("name = \"out\"", "name = \"launch\"", "key 'dma.launch.name' is already the");
  expectRefused("to = \"rhs\"", "to = \"l2\"",
                R"(key 'dma.local.routes.to' must be one of "dram")");
  expectRefused("to = \"rhs\"", "to = \"l1\"", "key 'dma.local.routes.to' must differ");
  expectRefused("lhs = \"lhs\"", "lhs = \"dram\"", R"(key 'matrix.lhs' must be one of "l1")");
}

TEST(Chip, RefusesOneThatCouldRunNothing) {
  expectRefused("bytes = 24_576", "bytes = 64",
                "key 'scratchpad.sram.bytes' is too small for any tile; it must be at least 88",
                "micro");
  EXPECT_THAT([] { preset("systolic", {{"vector.memory", "scratchpad"}}); },
              failsWith("key 'dma' has no way from accumulator to scratchpad; add the route"));
}

TEST(Chip, ReadsAFileSavedOnWindows) {
  std::string toml = "\xEF\xBB\xBF";
  for (char c : presets().front().toml)
    toml += c == '\n' ? std::string("\r\n") : std::string(1, c);
  EXPECT_EQ(parseChip(toml, "my.toml").vector.slowFactor, 4);
  EXPECT_THAT([] { parseChip("\xFF\xFEn", "my.toml"); }, failsWith("invalid utf-8"));
}

TEST(Settings, AreEveryValueButNamesAndRoutes) {
  std::map<std::string, decltype(Setting::value)> values;
  for (const Setting &setting : listSettings(readDescription("micro")))
    values[setting.key] = setting.value;
  EXPECT_EQ(values.size(), 35);
  EXPECT_EQ(std::get<int64_t>(values.at("scratchpad.sram.bytes")), 24576);
  EXPECT_EQ(std::get<int64_t>(values.at("dma.out.setup_cycles")), 8);
  EXPECT_EQ(std::get<double>(values.at("matrix.rate.int8")), 1);
  EXPECT_EQ(std::get<std::string>(values.at("matrix.dataflow")), "output_stationary");
  EXPECT_TRUE(std::get<bool>(values.at("matrix.overlap")));
}

TEST(Settings, ChangeOnlyTheirKeys) {
  Chip chip = preset("datacenter", {{"scratchpad.rhs.bytes", 1024}, {"matrix.rate.fp32", 0.5}});
  EXPECT_EQ(chip.scratchpads[*chip.findMemory("rhs")].bytes, 1024);
  EXPECT_EQ(chip.scratchpads[*chip.findMemory("lhs")].bytes, 65536);
  EXPECT_EQ(chip.matrix.macsPerCycle(Type::Fp32), 128);
  EXPECT_THAT(
      [] { preset("micro", {{"cores", 0}}); },
      testing::ThrowsMessage<Error>("key 'cores' must be an integer from 1 to 4096, not 0"));
}

TEST(Area, GrowsWithMemoriesCellsAndCores) {
  double micro = 24576 * 2.768 + 4 * 3632 + 128 * 419;
  EXPECT_DOUBLE_EQ(areaOf(preset("micro")), micro);
  EXPECT_DOUBLE_EQ(areaOf(preset("micro", {{"cores", 2}, {"matrix.rows", 32}})),
                   2 * (micro + 128 * 419));
  EXPECT_DOUBLE_EQ(areaOf(preset("micro", {{"scratchpad.sram.bytes", 25576}})), micro + 2768);
}

} // namespace
} // namespace tenon::sim::test
