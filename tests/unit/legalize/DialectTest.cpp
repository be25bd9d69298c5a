// Dialects loaded from IRDL.
#include "Fixture.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace tenon {
namespace {

class PluginDialect : public EchoTest {
protected:
  std::string errorFor(const std::string &operations) {
    const std::string irdl = "irdl.dialect @echo {\n" + operations + "}";
    table.dialect = irdl.c_str();
    table.rules = nullptr;
    return loadError();
  }

  static Block &bodyOf(ModuleOp module) { return module.getBody()->front().getRegion(0).front(); }
};

TEST_F(PluginDialect, PureOpsAreMergedAndRemoved) {
  auto backend = load();
  auto module = parse(R"(
    !t = tensor<2xf32>
    func.func @f(%a: !t, %b: !t) -> (!t, !t, !t) {
      %0 = "echo.combine"(%a, %b) {what = 1} : (!t, !t) -> !t
      %swapped = "echo.combine"(%b, %a) {what = 1} : (!t, !t) -> !t
      %other = "echo.combine"(%a, %b) {what = 2} : (!t, !t) -> !t
      %unused = "echo.combine"(%a, %b) {what = 3} : (!t, !t) -> !t
      "echo.fence"() : () -> ()
      return %0, %swapped, %other : !t, !t, !t
    })");
  PassManager passes(&context);
  passes.addPass(createCSEPass());
  ASSERT_TRUE(succeeded(passes.run(*module)));

  Block &body = bodyOf(*module);
  Operation *ret = body.getTerminator();
  EXPECT_TRUE(ret->getOperand(0) == ret->getOperand(1));
  EXPECT_TRUE(ret->getOperand(0) != ret->getOperand(2));
  EXPECT_EQ(body.getOperations().size(), 4U);
  EXPECT_TRUE(isPure(&body.front()));
  EXPECT_TRUE(hasUnknownEffects(ret->getPrevNode()));
}

TEST_F(PluginDialect, EffectsFollowAVariadicOperand) {
  auto backend = load();
  auto module = parse(R"(
    !v = !tile.view<4xf32, [1], 0>
    tile.kernel(%a: !v, %b: !v, %c: !v) {
      "echo.apply"(%a, %b, %c) {what = 0} : (!v, !v, !v) -> ()
      "echo.apply"(%a) {what = 0} : (!v) -> ()
    })");
  auto effectsOf = [](Operation &op) {
    std::string letters;
    for (Value operand : op.getOperands()) {
      letters += hasEffect<MemoryEffects::Read>(&op, operand) ? "r" : "";
      letters += hasEffect<MemoryEffects::Write>(&op, operand) ? "w" : "";
    }
    return letters;
  };
  EXPECT_EQ(effectsOf(bodyOf(*module).front()), "rrw");
  EXPECT_EQ(effectsOf(bodyOf(*module).back()), "w");
}

TEST_F(PluginDialect, OpsAreVerified) {
  auto backend = load();
  auto throwsWith = [](const char *words) {
    return testing::ThrowsMessage<std::runtime_error>(HasSubstr(words));
  };
  EXPECT_THAT([&] { parse(R"("echo.move"() : () -> ())"); }, throwsWith("expects exactly 2"));
  EXPECT_THAT([&] { parse(R"("echo.fence"() {wait} : () -> ())"); },
              throwsWith("has the undeclared attribute 'wait'"));
  EXPECT_THAT([&] { parse("echo.fence"); }, throwsWith("has only the generic syntax"));
}

TEST_F(PluginDialect, FaultsAreNamed) {
  const std::pair<const char *, const char *> cases[] = {
      {"irdl.operation a {}", "plugin 'echo': invalid IRDL: IRDL:2:"},
      {"irdl.type @t {}", "irdl.type is outside the accepted subset"},
      {R"(irdl.operation @a { %0 = irdl.c_pred "true" })",
       "op 'echo.a': irdl.c_pred is outside the accepted subset"},
      {R"(irdl.operation @a { %0 = irdl.base "!tile.veiw" })", "tile.veiw"},
      {R"(irdl.operation @a attributes {traits = ["fast"]} {})", "the trait 'fast' is neither"},
      {R"(irdl.operation @a attributes {trait = ["pure"]} {})", "'trait' is none of"},
      {R"(irdl.operation @a attributes {traits = "pure"} {})", "is not a list of strings"},
      {R"(irdl.operation @a attributes {reads = ["x"]} {})", "reads 'x', which is none of its"},
      {R"(irdl.operation @a attributes {traits = ["pure"], writes = ["x"]} {
            %0 = irdl.any
            irdl.operands(x: %0)
          })",
       "a pure op neither reads nor writes"},
      {R"(irdl.operation @a {
            %0 = irdl.any
            irdl.operands(x: variadic %0, y: optional %0)
          })",
       "only one operand, and one result, may be variadic"}};
  for (auto [operations, message] : cases)
    EXPECT_THAT(errorFor(operations), HasSubstr(message));
  EXPECT_EQ(context.getLoadedDialect("echo"), nullptr);
}

TEST_F(PluginDialect, ItHasThePluginsName) {
  table.dialect = "irdl.dialect @tile {}";
  EXPECT_THAT(loadError(), HasSubstr("its IRDL must be one `irdl.dialect @echo`"));
}

struct BuiltInEcho : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BuiltInEcho)
  explicit BuiltInEcho(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<BuiltInEcho>()) {}
  static StringRef getDialectNamespace() { return "echo"; }
};

TEST_F(PluginDialect, ItCannotReplaceOneOfTheCompilers) {
  context.loadDialect<BuiltInEcho>();
  EXPECT_THAT(loadError(), HasSubstr("the compiler has a dialect of its own named 'echo'"));
}

} // namespace
} // namespace tenon
