#include "hal/Description.h"
#include "tests/unit/hal/Support.h"

namespace tenon::hal::test {
namespace {

Result<Target> configure(const std::vector<Setting> &settings) {
  return must(bundledRegistry().resolve("npu:micro")).withOptions(settings);
}

std::string valueOf(const Target &target, std::string_view key) {
  const std::vector<sdk::Option> options = must(target.options());
  const auto option = std::ranges::find(options, key, &sdk::Option::key);
  return option == options.end() ? "(none)" : toText(option->value);
}

TEST(Options, GiveAnotherMachineOfTheSameName) {
  const Target target = must(configure({{"scratchpad.sram.bytes", "48KiB"},
                                        {"matrix.overlap", "false"},
                                        {"matrix.rate.int8", "0.5"},
                                        {"matrix.dataflow", "block"}}));
  EXPECT_EQ(target.name(), "npu:micro");
  EXPECT_EQ(target.machine.memories.at(1).size, 48 * 1024);
  EXPECT_EQ(valueOf(target, "matrix.overlap"), "false");
  EXPECT_EQ(valueOf(target, "matrix.rate.int8"), "0.5");
  EXPECT_EQ(valueOf(target, "matrix.dataflow"), "block");
  EXPECT_EQ(valueOf(target, "clock_mhz"), "500");
  must(Target{target.plugin, must(parseMachine(canonicalJson(target.machine)))}.probe());
}

TEST(Options, TakeBackTheirListedValues) {
  const Target preset = must(configure({}));
  std::vector<Setting> settings;
  for (const sdk::Option &option : must(preset.options()))
    settings.push_back({option.key, toText(option.value)});
  const Target same = must(configure(settings));
  for (const Setting &setting : settings)
    EXPECT_EQ(valueOf(same, setting.key), setting.text);
  EXPECT_EQ(same.machine.engines, preset.machine.engines);
}

TEST(Options, SayWhatWouldDo) {
  const auto refusal = [](const std::string &key, const std::string &text) {
    return errorOf(configure({{key, text}}));
  };
  EXPECT_THAT(refusal("core", "2"), HasSubstr("there is no option 'core'; the options are area."));
  for (const char *text : {"", "2.5", "2K", "two", "9000000000GiB"})
    EXPECT_THAT(refusal("cores", text),
                HasSubstr("'cores' takes an integer, such as 512 or 64KiB"));
  EXPECT_THAT(refusal("matrix.overlap", "1"), HasSubstr("takes true or false, not '1'"));
  EXPECT_THAT(refusal("energy.lane_pj", "inf"), HasSubstr("takes a number, not 'inf'"));
  EXPECT_THAT(refusal("matrix.dataflow", "ws"), HasSubstr("takes one of block, output_stationary"));
  EXPECT_EQ(refusal("cores", "0"),
            "target 'npu:micro': key 'cores' must be an integer from 1 to 4096, not 0");
  EXPECT_THAT(errorOf(configure({{"cores", "1"}, {"cores", "2"}})), HasSubstr("is set twice"));
}

TEST(Options, AreOptionalForAPlugin) {
  const Target target = must(testRegistry().resolve("fake:shared"));
  EXPECT_THAT(must(target.options()), IsEmpty());
  EXPECT_EQ(errorOf(target.withOptions(std::vector<Setting>{{"cores", "2"}})),
            "target 'fake:shared': there is no option 'cores', nor any other");
}

} // namespace
} // namespace tenon::hal::test
