#include "Support.h"

#include "hal/Description.h"

#include <tenon/sdk/Gpu.h>

#include <cmath>

namespace tenon::hal::test {
namespace {

/// No field has its default value.
sdk::Machine sampleMachine() {
  return {.variant = "v",
          .summary = "a \"quoted\" né",
          .kind = TENON_DEVICE_SOFTWARE_GPU,
          .level = TENON_LEVEL_TILE,
          .cores = 2,
          .events = 3,
          .clockGhz = 0.1,
          .memories = {{"dram", TENON_MEMORY_MAIN, TENON_MEMORY_IMPORT, 1ULL << 60, 64, 1.0 / 3, 7},
                       {"sram", TENON_MEMORY_SCRATCHPAD, 0, 512, 16, 2, 0}},
          .engines = {{"dma",
                       TENON_ENGINE_DMA,
                       4,
                       1,
                       1,
                       1,
                       {{TENON_TYPE_F16, TENON_TYPE_F32, 2, 4, 8, TENON_ROUND_TOWARD_ZERO, 5, 0.5}},
                       {{0, 1}},
                       TENON_ENGINE_PADS}},
          .types = {TENON_TYPE_BF16},
          .properties = {{"b", "2"}, {"a", "1"}},
          .flags = TENON_MACHINE_REQUANTIZES,
          .issueNs = 2};
}

constexpr std::string_view kSampleJson =
    R"({"variant":"v","summary":"a \"quoted\" né","kind":"software-gpu","level":"tile","cores":2,)"
    R"("events":3,"clock_ghz":0.1,"memories":[{"name":"dram","kind":"main","flags":["import"],)"
    R"("size":1152921504606846976,"alignment":64,"bytes_per_ns":0.3333333333333333,)"
    R"("latency_ns":7.0},{"name":"sram","kind":"scratchpad","flags":[],"size":512,"alignment":16,)"
    R"("bytes_per_ns":2.0,"latency_ns":0.0}],"engines":[{"name":"dma","kind":"dma","max_rank":4,)"
    R"("lhs_memory":1,"rhs_memory":1,"result_memory":1,"intrinsics":[{"operand_type":"float16",)"
    R"("accumulator_type":"float32","m":2,"n":4,"k":8,"rounding":"toward-zero",)"
    R"("operations_per_ns":5.0,"relative_error":0.5}],"routes":[{"from":0,"to":1}],)"
    R"("flags":["pads"]}],"types":["bfloat16"],"properties":{"a":"1","b":"2"},)"
    R"("flags":["requantizes"],"issue_ns":2.0,"workgroups":null})";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

std::string faultAfter(std::string_view from, std::string_view to) {
  return errorOf(parseMachine(replaced(kSampleJson, from, to)));
}

TEST(Description, HasOneTextThatReadsBack) {
  EXPECT_EQ(canonicalJson(sampleMachine()), kSampleJson);
  EXPECT_EQ(must(parseMachine(kSampleJson)), sampleMachine());
}

TEST(Description, NamesTheFieldThatItCannotRead) {
  EXPECT_EQ(faultAfter("\"cores\"", "\"coers\""), "'machine.cores' is missing");
  for (const char *count : {"-2", "2.5", "4294967296", "\"2\""})
    EXPECT_EQ(faultAfter("\"cores\":2", std::string("\"cores\":") + count),
              "'machine.cores' must be a whole number from 0 to 4294967295");
  EXPECT_EQ(faultAfter("0.1", "null"), "'machine.clock_ghz' must be a number");
  EXPECT_EQ(faultAfter("scratchpad", "tape"),
            "'machine.memories[1].kind' must be one of main, scratchpad, cache, registers");
  EXPECT_EQ(faultAfter("bfloat16", "float7"),
            "'machine.types[0]' must be an element type, such as float32");
  EXPECT_EQ(faultAfter("[\"import\"]", "4"), "'machine.memories[0].flags' must be an array");
  EXPECT_EQ(faultAfter("{\"from\":0,\"to\":1}", "[0,1]"),
            "'machine.engines[0].routes[0]' must be an object");
  EXPECT_EQ(faultAfter("\"b\":\"2\"", "\"b\":2"), "'machine.properties.b' must be a string");
}

TEST(Description, SurvivesDeepNesting) {
  const std::string deep = std::string(200000, '[') + std::string(200000, ']');
  EXPECT_EQ(faultAfter("\"v\"", deep), "'machine.variant' must be a string");
}

TEST(Description, NamesThePartThatIsInvalid) {
  EXPECT_EQ(faultAfter("\"cores\":2", "\"cores\":0"),
            "the number of cores must be positive, not 0");
  EXPECT_EQ(faultAfter("0.1", "-1"), "the clock must be zero or positive, not -1");
  EXPECT_EQ(faultAfter("\"issue_ns\":2.0", "\"issue_ns\":-1"),
            "the time to issue an op must be zero or positive, not -1");
  EXPECT_EQ(faultAfter("\"sram\"", "\"\""), "memory 1 has no name");
  EXPECT_EQ(faultAfter("sram", "dram"), "more than one memory is named 'dram'");
  EXPECT_EQ(faultAfter("\"main\"", "\"cache\""),
            "memory 'dram': the first memory, and no other, must be the main one");
  EXPECT_EQ(faultAfter("scratchpad", "main"),
            "memory 'sram': the first memory, and no other, must be the main one");
  EXPECT_EQ(faultAfter("512", "0"), "memory 'sram': the size must be positive, not 0");
  EXPECT_EQ(faultAfter("\"alignment\":16", "\"alignment\":0"),
            "memory 'sram': the alignment 0 is not a power of two");
  EXPECT_EQ(faultAfter("\"rhs_memory\":1", "\"rhs_memory\":2"),
            "engine 'dma': it uses memory 2, but the machine has only 2");
  EXPECT_EQ(faultAfter("\"to\":1", "\"to\":9"),
            "engine 'dma': it uses memory 9, but the machine has only 2");
  EXPECT_EQ(faultAfter("\"k\":8", "\"k\":0"),
            "engine 'dma': intrinsic 0: the shape 2x4x0 is empty");
  EXPECT_EQ(faultAfter("5.0", "0"), "engine 'dma': intrinsic 0: the rate must be positive, not 0");
}

TEST(Description, KeepsAndChecksWorkgroups) {
  const sdk::Machine gpu = sdk::describeGpu({.memoryBytes = 1 << 20, .sharedBytes = 1 << 10});
  EXPECT_EQ(must(parseMachine(canonicalJson(gpu))), gpu);
  EXPECT_EQ(sdk::readMachine(sdk::MachineView(gpu).get()), gpu);

  const auto faultIf = [&](const std::function<void(sdk::Machine &)> &change) {
    sdk::Machine changed = gpu;
    change(changed);
    return errorOf(verify(changed));
  };
  EXPECT_EQ(faultIf([](auto &machine) { machine.level = TENON_LEVEL_TILE; }),
            "workgroups: only a machine at loop level can have them");
  EXPECT_EQ(faultIf([](auto &machine) { machine.memories.pop_back(); }),
            "workgroups: they need a vector engine, a scratchpad and registers");
  EXPECT_EQ(faultIf([](auto &machine) { machine.workgroups->threads = 96; }),
            "workgroups: 96 threads are not a power of two");
  EXPECT_EQ(faultIf([](auto &machine) { machine.workgroups->maxBuffers = 3; }),
            "workgroups: a launch must take 4 buffers, not just 3");
  EXPECT_EQ(faultIf([](auto &machine) { machine.workgroups->maxBufferBytes = UINT32_MAX; }),
            "workgroups: a buffer's bytes and a launch's workgroups must be at most 2147483647");
  EXPECT_EQ(faultIf([](auto &machine) { machine.workgroups->resident = 0; }),
            "workgroups: the number that a core overlaps must be positive, not 0");
}

TEST(Description, RefusesValuesThatOnlyAPluginCanGive) {
  sdk::Machine machine = sampleMachine();
  machine.memories[0].bytesPerNs = std::nan("");
  EXPECT_EQ(errorOf(verify(machine)), "memory 'dram': the bandwidth must be positive, not nan");
  machine.memories.clear();
  EXPECT_EQ(errorOf(verify(machine)), "it has no memory");
  machine.types = {TENON_TYPE_UNKNOWN};
  EXPECT_EQ(errorOf(verify(machine)), "element type 0 is unknown");
  machine.level = 9;
  EXPECT_EQ(errorOf(verify(machine)), "level 9 is unknown");
}

class SavedDescription : public ::testing::Test {
protected:
  SavedDescription() {
    const std::filesystem::path file = folder_.path() / "saved.json";
    must(saveDescription({must(testRegistry().plugin("fake")), sampleMachine()}, file));
    text_ = readFile(file);
  }

  Result<sdk::Machine> load(std::string_view text, std::string_view plugin = "fake") const {
    return loadDescription(folder_.write("edited.json", text), plugin);
  }

  TemporaryFolder folder_;
  std::string text_;
};

TEST_F(SavedDescription, ReadsBackAsAnEditorSavesIt) {
  std::string edited = "\xEF\xBB\xBF";
  for (const char character : text_)
    edited += character == '\n' ? std::string("\r\n") : std::string(1, character);
  EXPECT_EQ(must(load(text_)), sampleMachine());
  EXPECT_EQ(must(load(edited)), sampleMachine());
}

TEST_F(SavedDescription, IsRefusedWithTheCause) {
  EXPECT_THAT(errorOf(load(text_, "plain")),
              HasSubstr("edited.json': it was saved from the plugin 'fake', not 'plain'"));
  EXPECT_THAT(errorOf(load(replaced(text_, "\"version\": 1", "\"version\": 2"))),
              HasSubstr("it has format version 2, and this Tenon reads version 1"));
  EXPECT_THAT(errorOf(load(text_.substr(0, 100))),
              HasSubstr("it is not JSON: parse error at line"));
  EXPECT_THAT(errorOf(load("")), HasSubstr("it is not JSON"));
  EXPECT_THAT(errorOf(load("[1]")),
              HasSubstr("it is not a file that `tenon targets --save` wrote"));
}

} // namespace
} // namespace tenon::hal::test
