// The compiler, cost and native tables, whole and faulty.
#include "Fixture.h"

#include "core/target/Types.h"
#include "hal/Library.h"

#include <tenon/abi/native.h>
#include <tenon/sdk/Error.h>

#include <cmath>

namespace tenon {
namespace {

/// Stands in for any function of a table.
constexpr auto kFailing = [](auto... arguments) -> TenonStatus {
  sdk::write(std::get<const TenonSink *>(std::tuple(arguments...)), "the licence expired");
  return TENON_ERROR_UNAVAILABLE;
};

using Tables = EchoTest;

TEST_F(Tables, AMissingEntryIsNamed) {
  table.destroy = nullptr;
  EXPECT_EQ(loadError(), "plugin 'echo': its compiler table lacks 'destroy'\n");
}

TEST_F(Tables, AShortTableLacksItsLaterEntries) {
  table.struct_size = offsetof(TenonCompilerTable, cost);
  EXPECT_THAT(loadError(), HasSubstr("its compiler table lacks 'cost'"));

  table = original;
  TenonCostTable costs = *table.cost;
  costs.struct_size = offsetof(TenonCostTable, launch);
  table.cost = &costs;
  EXPECT_THAT(loadError(), HasSubstr("its cost table lacks 'launch'"));
}

TEST_F(Tables, ANewerOpSetIsRefused) {
  table.tile_version = TENON_TILE_VERSION + 1;
  EXPECT_THAT(loadError(), HasSubstr("needs version 2 of tile, but this compiler has version 1"));
}

TEST_F(Tables, OnlyARequiredExtensionIsRefused) {
  TenonExtension extension{sizeof(extension), nullptr, "acme.sparsity", 0};
  table.extensions = &extension;
  EXPECT_EQ(loadError(), "loaded");
  extension.required = 1;
  EXPECT_THAT(loadError(), HasSubstr("the required extension 'acme.sparsity' is unknown"));
}

TEST_F(Tables, ThereIsOneWayToEmit) {
  table.emit = nullptr;
  EXPECT_THAT(loadError(), HasSubstr("exactly one of 'emit' and 'native_library'"));
}

TEST_F(Tables, LoopLevelNeedsANativeHalf) {
  target.machine.level = TENON_LEVEL_LOOP;
  EXPECT_THAT(loadError(), HasSubstr("only a native plugin can take kernels at loop level"));
}

TEST_F(Tables, AFailureToStartIsPassedOn) {
  table.create = kFailing;
  EXPECT_EQ(loadError(), "plugin 'echo': creating its compiler failed: the licence expired\n");
}

TEST_F(Tables, BadCallbacksAreRefused) {
  TenonCallback callbacks[] = {table.callbacks[0], table.callbacks[0]};
  table.callbacks = callbacks;
  table.callback_count = std::size(callbacks);
  EXPECT_THAT(loadError(), HasSubstr("two callbacks named 'FitsQueue'"));
  callbacks[1].call = nullptr;
  EXPECT_THAT(loadError(), HasSubstr("callback 1 needs a name, a function and a known kind"));
  table.callbacks = nullptr;
  EXPECT_THAT(loadError(), HasSubstr("'callbacks' is null, but its count is 2"));
}

TEST_F(Tables, TwoTargetsOfAPluginShareAContext) {
  auto small = load();
  target.machine = target.plugin->machines().back();
  auto large = load();
  EXPECT_NE(small->fingerprint(), large->fingerprint());
  EXPECT_EQ(large->fingerprint(), load()->fingerprint());
}

TEST_F(Tables, ElementTypesConvertBothWays) {
  mlir::Builder builder(&context);
  EXPECT_EQ(toElementType(builder.getI1Type()), TENON_TYPE_BOOL);
  EXPECT_EQ(toElementType(builder.getI16Type()), TENON_TYPE_I16);
  EXPECT_EQ(toElementType(builder.getIndexType()), TENON_TYPE_UNKNOWN);
  EXPECT_EQ(toMlirType(&context, TENON_TYPE_U8), builder.getIntegerType(8, /*isSigned=*/false));
  EXPECT_EQ(toMlirType(&context, TENON_TYPE_BF16), builder.getBF16Type());
}

using Costs = EchoTest;

// Each of two cores does 16 operations a nanosecond, 8 at a time. Main memory gives 8 bytes a
// nanosecond, and the two latencies add up to 101.
TEST_F(Costs, TheDefaultIsARoofline) {
  auto backend = load();
  EXPECT_EQ(backend->cost(TenonGroupWork{.type = TENON_TYPE_F32, .macs = 3200, .bytes = 80}), 100);
  EXPECT_EQ(backend->cost(TenonGroupWork{.type = TENON_TYPE_F32, .macs = 32, .bytes = 80}), 10);
  const TenonTileWork map{.kind = TENON_TILE_MAP, .m = 3, .n = 9, .k = 1, .simple_operations = 2};
  EXPECT_EQ(backend->cost(map), 6);
  EXPECT_EQ(backend->cost(TenonCopyWork{.to_memory = 1, .bytes = 40, .cores = 2}), 111);
  EXPECT_EQ(backend->launchCost(), 1000);
}

TEST_F(Costs, ABadAnswerNamesThePlugin) {
  static TenonCost answer;
  TenonCostTable costs = *table.cost;
  costs.launch = [](TenonCompiler *, TenonCost *cost, const TenonSink *) -> TenonStatus {
    *cost = answer;
    return TENON_OK;
  };
  table.cost = &costs;
  auto backend = load();

  const std::pair<TenonCost, std::string> cases[] = {{{-1}, "-1.00 nanoseconds"},
                                                     {{NAN}, "nan nanoseconds"},
                                                     {{INFINITY}, "INF nanoseconds"},
                                                     {{1, -2, 1}, "-2.00 joules"}};
  for (const auto &[cost, words] : cases) {
    answer = cost;
    EXPECT_TRUE(mlir::failed(backend->launchCost()));
    EXPECT_EQ(takeDiagnostics(), "plugin 'echo': the cost of a launch is " + words + "\n");
  }
}

TEST_F(Costs, AnExceptionBecomesAnError) {
  EXPECT_TRUE(mlir::failed(load()->cost(TenonTileWork{.engine = 1})));
  EXPECT_THAT(takeDiagnostics(), HasSubstr("plugin 'echo': the cost of a tile failed: the engine "
                                           "'dma' has no intrinsic"));
}

class Native : public EchoTest {
protected:
  Native() {
    table.emit = nullptr;
    table.native_library = "tenon-echo-native.so";
  }
  ~Native() override { native = originalNative; }

  static TenonNativeTable &editableTable() {
    void *entry = hal::loadEntryPoint(ECHO_NATIVE_HALF, TENON_NATIVE_ENTRY_NAME).value();
    return const_cast<TenonNativeTable &>(*reinterpret_cast<TenonNativeEntry>(entry)());
  }

  TenonNativeTable &native = editableTable();
  const TenonNativeTable originalNative = native;
};

TEST_F(Native, EmitsInPlaceOfTheFirstLibrary) {
  auto backend = load();
  EXPECT_TRUE(backend->isNative());
  EXPECT_EQ(backend->emit(*parse("tile.kernel() {}")), "tile.kernel");
}

TEST_F(Native, AnotherLlvmIsRefused) {
  native.llvm_major = 19;
  EXPECT_EQ(loadError(), "plugin 'echo': its native half was built for LLVM 19, but this compiler "
                         "uses LLVM 22\n");
}

TEST_F(Native, OtherTraitIdsAreRefused) {
  native.terminator_trait_id = &native;
  EXPECT_THAT(loadError(), HasSubstr("does not share this compiler's MLIR"));
}

TEST_F(Native, AMissingEntryIsNamed) {
  native.add_passes = nullptr;
  EXPECT_THAT(loadError(), HasSubstr("its native table lacks 'add_passes'"));
}

TEST_F(Native, AFailingEntryIsPassedOn) {
  native.register_dialects = kFailing;
  EXPECT_THAT(loadError(), HasSubstr("registering its dialects failed: the licence expired"));
}

TEST_F(Native, ItMustBeInTheNativeFolder) {
  table.native_library = "absent.so";
  EXPECT_THAT(loadError(),
              testing::ContainsRegex("cannot load its native half .*native/absent.so"));
  table.native_library = "../tenon-echo.so";
  EXPECT_THAT(loadError(), HasSubstr("must be a file name, with no folder"));
}

} // namespace
} // namespace tenon
