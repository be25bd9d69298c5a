#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>

#include <gtest/gtest.h>

namespace tenon::sdk {
namespace {

/// No two fields are equal, so swapped ones show.
Machine sampleMachine() {
  const Intrinsic intrinsic{
      TENON_TYPE_F16, TENON_TYPE_F32, 3, 4, 5, TENON_ROUND_TOWARD_ZERO, 6.5, 0.5};
  Machine machine;
  machine.variant = "v";
  machine.summary = "s";
  machine.kind = TENON_DEVICE_SIMULATOR;
  machine.level = TENON_LEVEL_TILE;
  machine.cores = 7;
  machine.events = 8;
  machine.clockGhz = 1.5;
  machine.memories = {{"dram", TENON_MEMORY_MAIN, TENON_MEMORY_IMPORT, 1024, 64, 2.5, 9},
                      {"sram", TENON_MEMORY_SCRATCHPAD, 0, 512, 32, 3.5, 10}};
  machine.engines = {{"mac", TENON_ENGINE_MATRIX, 4, 1, 2, 3, {intrinsic, {}}, {}},
                     {"dma", TENON_ENGINE_DMA, 5, 0, 0, 0, {}, {{0, 1}, {1, 0}}},
                     {"vec", TENON_ENGINE_VECTOR, 6, 0, 0, 1, {intrinsic}, {}}};
  machine.types = {TENON_TYPE_F16, TENON_TYPE_I8};
  machine.properties = {{"isa", "v2"}, {"empty", ""}};
  return machine;
}

TEST(Machine, CrossesTheBoundaryUnchanged) {
  const MachineView view(sampleMachine());
  EXPECT_EQ(view.get()->engines[0].intrinsics[0].k, 5);
  EXPECT_EQ(view.get()->engines[0].rhs_memory, 2);
  EXPECT_EQ(view.get()->memories[1].bytes_per_ns, 3.5);
  EXPECT_TRUE(readMachine(view.get()) == sampleMachine());
}

TEST(Machine, ComparesItsDeepestFields) {
  Machine other = sampleMachine();
  other.engines[0].intrinsics[0].relativeError = 0;
  EXPECT_FALSE(other == sampleMachine());
}

TEST(Machine, LooksUpItsParts) {
  const Machine machine = sampleMachine();
  EXPECT_EQ(machine.property("isa"), "v2");
  EXPECT_EQ(machine.property("empty"), "");
  EXPECT_EQ(machine.property("other"), std::nullopt);
  EXPECT_TRUE(machine.hasType(TENON_TYPE_I8));
  EXPECT_FALSE(machine.hasType(TENON_TYPE_F64));
  EXPECT_EQ(machine.findEngine(TENON_ENGINE_VECTOR)->findIntrinsic(TENON_TYPE_F16)->m, 3);
  EXPECT_EQ(machine.findEngine(TENON_ENGINE_DMA)->findIntrinsic(TENON_TYPE_F16), nullptr);
}

TEST(Machine, ReadsShorterStructsAtTheirOwnStride) {
  struct OlderMemory {
    size_t structSize;
    const char *name;
  };
  const OlderMemory memories[] = {{sizeof(OlderMemory), "first"}, {sizeof(OlderMemory), "second"}};
  const MachineView view(sampleMachine());
  TenonMachine raw = *view.get();
  raw.struct_size = offsetof(TenonMachine, engines);
  raw.memories = reinterpret_cast<const TenonMemory *>(memories);

  const Machine machine = readMachine(&raw);
  EXPECT_EQ(machine.memories.at(1).name, "second");
  EXPECT_EQ(machine.memories.at(0).size, 0);
  EXPECT_TRUE(machine.engines.empty());
}

TEST(Machine, RefusesARepeatedProperty) {
  const TenonProperty properties[] = {{"isa", "a"}, {"isa", "b"}};
  auto raw = makeStruct<TenonMachine>();
  raw.properties = properties;
  raw.property_count = 2;
  StringSink error;
  EXPECT_EQ(guard(error.get(), [&] { readMachine(&raw); }), TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(error.text(), "the property 'isa' is given twice");
}

} // namespace
} // namespace tenon::sdk
