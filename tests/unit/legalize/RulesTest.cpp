// Rules, written in PDLL as a vendor would write them.
#include "Fixture.h"

#include "hal/Files.h"

#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>

using namespace mlir;

namespace tenon {
namespace {

/// `%a` is dense and in main memory, and `%b` is a transposed view of the scratchpad.
constexpr const char *kCopyKernel = R"(
  tile.kernel(%buffer: !tile.view<24xf32, [1], 0>) {
    %zero = tile.constant 0
    %local = tile.alloc at 0 : !tile.view<24xf32, [1], 1>
    %a = tile.view %buffer[%zero] : !tile.view<24xf32, [1], 0> to !tile.view<4x6xf32, [6, 1], 0>
    %b = tile.view %local[%zero] : !tile.view<24xf32, [1], 1> to !tile.view<4x6xf32, [1, 4], 1>
    tile.copy %a to %b on 1 : !tile.view<4x6xf32, [6, 1], 0>, !tile.view<4x6xf32, [1, 4], 1>
  })";

constexpr const char *kGraph = R"(
  !t = tensor<2x3xi32>
  func.func @main(%x: !t, %y: !t) -> !t {
    %0 = tn.map "neg" %x : (!t) -> !t
    %1 = tn.composite "mix"(%0, %y) {axis = 1} : (!t, !t) -> !t {
    ^bb0(%p: !t, %q: !t):
      tn.yield %p : !t
    }
    return %1 : !t
  })";

std::string compilePdll(const std::string &pdll) {
  SmallString<128> path;
  if (llvm::sys::fs::createTemporaryFile("rules", "pdll", path))
    throw std::runtime_error("cannot create a temporary file");
  const std::string input(path);
  const std::string output = input + ".pdl";
  const llvm::FileRemover removers[] = {llvm::FileRemover(input), llvm::FileRemover(output)};
  EXPECT_TRUE(hal::writeFileAtomically(input, "#include \"tenon/Rules.pdll\"\n" + pdll));
  if (llvm::sys::ExecuteAndWait(
          MLIR_PDLL, {MLIR_PDLL, "-x=mlir", "-I", SDK_INCLUDE_FOLDER, input, "-o", output}) != 0)
    throw std::runtime_error("mlir-pdll refused " + pdll);
  return std::string(hal::mapFile(output).value().text());
}

class Rules : public EchoTest {
protected:
  void setRules(const std::string &pdll) {
    pdl_ = compilePdll(pdll);
    table.rules = pdl_.c_str();
  }

  /// A rule for the op `copy`, from `a` to `b`.
  static std::string copyRule(const std::string &steps) {
    return "Pattern Copy { let copy = op<tile.copy>(a: Value, b: Value);" + steps + "}";
  }

  static std::string moveIf(const std::string &constraint) {
    return copyRule(constraint + "; replace copy with op<echo.move>(a, b);");
  }

  /// "legal", the refusal or the errors.
  std::string legalize(const std::string &pdll) {
    setRules(pdll);
    auto backend = load();
    auto refusal = backend->applyRules(*parse(kCopyKernel));
    if (failed(refusal))
      return takeDiagnostics();
    EXPECT_EQ(takeDiagnostics(), "");
    return refusal->value_or("legal");
  }

  /// Offers the composite to the rules. Returns the claimed op's attributes, the refusal,
  /// "declined" or the errors.
  std::string offerComposite() {
    auto backend = load();
    auto graph = parse(kGraph);
    Operation *ret = graph->getBody()->front().getRegion(0).front().getTerminator();
    std::string refusal;
    FailureOr<Operation *> claimed = backend->claim(ret->getPrevNode(), &refusal);
    if (failed(claimed))
      return takeDiagnostics();
    EXPECT_EQ(backend->owns(ret->getOperand(0).getDefiningOp()), *claimed != nullptr);
    if (*claimed)
      return llvm::formatv("{0}", (*claimed)->getAttrDictionary());
    return refusal.empty() ? "declined" : refusal;
  }

  /// The same, with a rule for the op `mix` of `a` and `b`.
  std::string claim(const std::string &steps) {
    setRules("Constraint FitsQueue(value: Value); Rewrite Repeat(attribute: Attr) -> Attr;"
             "Pattern { let mix = op<tn.composite>(a: Value, b: Value);" +
             steps + "}");
    return offerComposite();
  }

  std::string claimWith(const std::string &what, const std::string &constraints = "") {
    return claim(constraints + "replace mix with op<echo.combine>(a, b) {what = " + what + "};");
  }

private:
  std::string pdl_;
};

TEST_F(Rules, WhatPdlWouldIgnoreIsRefusedAtLoad) {
  const std::pair<std::string, const char *> cases[] = {
      {"Pattern P => erase op<linalg.matmul>;",
       "plugin 'echo': rule 'P': the dialect 'linalg' of 'linalg.matmul' is none of"},
      {"Pattern => erase op<tile.cpoy>;", "rule 1: there is no op 'tile.cpoy'"},
      {"Pattern => erase op<tile.map> {knid = _: Attr};", "'tile.map' has no attribute 'knid'"},
      {copyRule("replace copy with op<echo.mvoe>(a, b);"), "there is no op 'echo.mvoe'"},
      {copyRule("replace copy with op<echo.move>(a, b) {fast};"), "has no attribute 'fast'"},
      {"Constraint Fits(view: Value);" + moveIf("Fits(a)"),
       "neither the host nor the plugin has the constraint 'Fits'"},
      {"Constraint Repeat(view: Value);" + moveIf("Repeat(a)"), "has the constraint 'Repeat'"},
      {"Constraint FitsQueue(view: Value) -> Attr;" + moveIf("FitsQueue(a)"),
       "the constraint 'FitsQueue' cannot have results"},
      {"Rewrite Finish(root: Op);" + copyRule("rewrite copy with { Finish(copy); };"),
       "has the rewrite 'Finish'"},
      {"Rewrite Repeat(root: Op);" + copyRule("rewrite copy with { Repeat(copy); };"),
       "the rewrite 'Repeat' must have one attribute as its result"},
      {moveIf(R"(HasRank(a, attr<"\"two\"">))"), "the constraint 'HasRank' takes other arguments"}};
  for (const auto &[pdll, message] : cases) {
    setRules(pdll);
    EXPECT_THAT(loadError(), HasSubstr(message));
  }
}

TEST_F(Rules, BadPdlIsRefusedAtLoad) {
  table.rules = "Pattern => erase op<tile.copy>;";
  EXPECT_THAT(loadError(), HasSubstr("plugin 'echo': invalid PDL: PDL:1:1:"));
  table.rules = "func.func private @f()";
  EXPECT_THAT(loadError(), HasSubstr("holds func.func, which is not a pdl.pattern"));
  table.rules = R"(pdl.pattern : benefit(1) {
                     %0 = operation "tile.copy"
                     rewrite %0 with "outside"
                   })";
  EXPECT_THAT(loadError(), HasSubstr("its rewrite must name its root, and have a body"));
}

TEST_F(Rules, TheLibraryJudgesViews) {
  const std::pair<const char *, const char *> holdsAndFails[] = {
      {R"(HasElementType(a, type<"f32">))", R"(HasElementType(a, type<"f16">))"},
      {"HasSameElementType(a, b)", "not HasSameShape(a, b)"},
      {"IsFloat(a)", "IsInteger(a)"},
      {R"(HasRank(a, attr<"2">))", R"(HasRank(a, attr<"3">))"},
      {R"(HasRankAtMost(a, attr<"2">))", R"(HasRankAtMost(a, attr<"1">))"},
      {R"(HasShape(a, attr<"array<i64: 4, 6>">))", R"(HasShape(a, attr<"array<i64: 6, 4>">))"},
      {R"(HasDim(a, attr<"-1">, attr<"6">))", R"(HasDim(a, attr<"2">, attr<"6">))"},
      {R"(HasDimAtMost(a, attr<"0">, attr<"4">))", R"(HasDimAtMost(a, attr<"1">, attr<"4">))"},
      {R"(HasDimMultipleOf(a, attr<"1">, attr<"3">))",
       R"(HasDimMultipleOf(a, attr<"1">, attr<"4">))"},
      {R"(not HasDimMultipleOf(a, attr<"1">, attr<"0">))", R"(HasDim(a, attr<"-3">, attr<"4">))"},
      {R"(HasStride(b, attr<"1">, attr<"4">))", R"(HasStride(a, attr<"1">, attr<"4">))"},
      {"IsDense(a)", "IsDense(b)"},
      {R"(InMemory(b, attr<"\"local\"">))", R"(InMemory(a, attr<"\"local\"">))"},
      {R"(OnEngine(copy, attr<"\"dma\"">))", R"(OnEngine(copy, attr<"\"vector\"">))"},
      {R"(AreEqual(attr<"1">, attr<"1">))", R"(AreEqual(attr<"1">, attr<"2">))"},
      {R"(IsOneOf(attr<"2">, attr<"[1, 2]">))", R"(IsOneOf(attr<"3">, attr<"[1, 2]">))"}};
  for (auto [holds, fails] : holdsAndFails) {
    EXPECT_EQ(legalize(moveIf(holds)), "legal") << holds;
    EXPECT_EQ(legalize(moveIf(fails)), "no rule for tile.copy on f32") << fails;
  }
}

TEST_F(Rules, TheLibraryJudgesGraphs) {
  const std::string one = R"(attr<"1">)";
  const std::string axis = R"(attr<"\"axis\"">)";
  EXPECT_EQ(claimWith("Parameter(mix, " + axis + ")", "IsInteger(a); HasOneUse(a);"),
            "{what = 1 : i64}");
  EXPECT_EQ(claimWith("Dim(a, " + one + ")", "HasParameter(mix, " + axis + ", " + one + ");"),
            "{what = 3 : i64}");
  EXPECT_EQ(claimWith(one, "HasParameter(mix, " + axis + R"(, attr<"0">);)"), "declined");
  EXPECT_EQ(claimWith(one, "not HasOneUse(a);"), "declined");
  EXPECT_EQ(claimWith(one, "IsConstant(a);"), "declined");
  EXPECT_EQ(claimWith(one, "IsZero(a);"), "declined");
}

TEST_F(Rules, ADeclinedClaimHasItsReason) {
  target.machine.properties["queue"] = "5";
  EXPECT_EQ(claimWith(R"(attr<"1">)", "FitsQueue(a);"), "the queue holds 5 elements");
}

TEST_F(Rules, ACallbackReturnsEachKindOfAttribute) {
  EXPECT_EQ(claimWith(R"(Repeat(attr<"-7 : i8">))"), "{what = -7 : i64}");
  EXPECT_EQ(claimWith(R"(Repeat(attr<"0.5 : f32">))"), "{what = 5.000000e-01 : f64}");
  EXPECT_EQ(claimWith(R"(Repeat(attr<"\"text\"">))"), R"({what = "text"})");
  EXPECT_EQ(claimWith(R"(Repeat(attr<"array<i64: 1, 2>">))"), "{what = array<i64: 1, 2>}");
}

TEST_F(Rules, ACallbackTabulatesAnElementwiseFunctionAsAConstant) {
  auto claimTable = [&](const std::string &arguments) {
    setRules("Rewrite Table(input: Value, output: Value, shape: Attr) -> Attr;"
             "Pattern { let mix = op<tn.composite>(op<tn.map>(x: Value).0, y: Value);"
             "replace mix with op<echo.combine>(x, y) {what = Table(" +
             arguments + ")}; }");
    return offerComposite();
  };
  EXPECT_EQ(claimTable(R"(x, mix.0, attr<"array<i64: 3>">)"),
            "{what = dense<[-1, -2, -3]> : tensor<3xi32>}");
  EXPECT_THAT(claimTable(R"(y, mix.0, attr<"array<i64: 3>">)"),
              HasSubstr("the output is not an elementwise function of the input alone"));
  EXPECT_THAT(claimTable(R"(x, mix.0, attr<"array<i64: 4>">)"),
              HasSubstr("the bytes that fill its shape"));
}

TEST_F(Rules, AFaultyClaimIsAnError) {
  EXPECT_EQ(claimWith(R"(Repeat(attr<"unit">))"),
            "plugin 'echo': in a rule for tn.composite, the callback 'Repeat' failed: the "
            "attribute is not a string\n");
  EXPECT_THAT(claimWith(R"(Parameter(mix, attr<"\"absent\"">))"),
              HasSubstr("the rewrite 'Parameter' returned no attribute"));
  EXPECT_THAT(claim("replace mix with a;"), HasSubstr("must replace it by one op of the plugin's"));
  EXPECT_THAT(claim("erase mix;"), HasSubstr("tn.composite is erased while its result is in use"));
  EXPECT_THAT(claim("replace mix with op<echo.combine>(a, b);"), HasSubstr("left invalid IR"));
  EXPECT_THAT(claim(R"(replace mix with op<echo.combine>(a, b) -> (type<"f32">);)"),
              HasSubstr("tn.composite is replaced by values of other types"));
}

TEST_F(Rules, AReasonComesOnlyFromARuleThatMatchesSoFar) {
  const std::string declaration = "Constraint FitsQueue(view: Value);";
  EXPECT_EQ(legalize(declaration + moveIf("FitsQueue(a)")), "the queue holds 16 elements");
  EXPECT_EQ(legalize(declaration + moveIf("IsDense(b); FitsQueue(a)")),
            "no rule for tile.copy on f32");
  EXPECT_EQ(legalize(declaration + R"(
              Pattern {
                let copy = op<tile.copy>(a: Value, b: Value) {engine = attr<"7">};
                FitsQueue(a);
                erase copy;
              })"),
            "no rule for tile.copy on f32");
}

TEST_F(Rules, AnotherRuleMayTakeWhatOneRefused) {
  EXPECT_EQ(legalize("Constraint FitsQueue(view: Value);" + moveIf("FitsQueue(a)") +
                     "Pattern => replace op<tile.copy> with op<echo.fence>;"),
            "legal");
}

TEST_F(Rules, FaultyKernelRulesAreErrors) {
  const std::string copy = "op<tile.copy>(a, b) {engine = attr<\"1\">} -> ()";
  EXPECT_EQ(legalize(copyRule("replace copy with " + copy + ";")),
            "plugin 'echo': its rules never converge: they keep rewriting tile.copy\n");
  EXPECT_THAT(legalize(copyRule("rewrite copy with {" + copy + ";" + copy + ";};")),
              HasSubstr("never converge"));
  EXPECT_THAT(legalize(copyRule("replace copy with op<echo.move>(a);")),
              HasSubstr("plugin 'echo': its rules left invalid IR"));
  EXPECT_THAT(legalize(copyRule("rewrite copy with { erase copy; erase copy; };")),
              HasSubstr("an op is removed twice"));
  EXPECT_THAT(legalize("Constraint FitsQueue(root: Op);" + moveIf("FitsQueue(copy)")),
              HasSubstr("the callback 'FitsQueue' failed: argument 0 is not a value"));
}

} // namespace
} // namespace tenon
