#include "core/import/mlir/MlirFile.h"

#include "core/graph/Expressions.h"
#include "core/import/Refusal.h"
#include "core/tn/Locations.h"
#include "core/tn/Ops.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/Conversion/TosaToArith/TosaToArith.h>
#include <mlir/Conversion/TosaToLinalg/TosaToLinalg.h>
#include <mlir/Conversion/TosaToSCF/TosaToSCF.h>
#include <mlir/Conversion/TosaToTensor/TosaToTensor.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Index/IR/IndexDialect.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/Dialect/Tosa/Transforms/Passes.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Transforms/DialectConversion.h>

using namespace mlir;

namespace tenon::importer {
namespace {

/// An op that was never written, as in a named Linalg op's body, is part of its parent.
void nameNodes(ModuleOp module, const AsmParserState &text, llvm::SourceMgr &source,
               StringRef file) {
  llvm::StringMap<int64_t> counts;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    const AsmParserState::OperationDefinition *written = text.getOpDef(op);
    Operation *parent = op->getParentOp();
    if (!written) {
      op->setLoc(parent ? parent->getLoc() : op->getLoc());
      return;
    }
    const auto [line, column] = source.getLineAndColumn(written->loc.Start);
    const StringRef kind = op->getName().getStringRef();
    const std::string name = (op->getName().stripDialect() + "_" + Twine(counts[kind]++)).str();
    op->setLoc(
        tn::nodeLocation(op->getContext(), {name, kind, tn::SourceLine{file, line, column}}));
  });
}

/// `linalg.softmax` and its like say what they are in terms of structured ops.
LogicalResult decomposeAggregates(ModuleOp module) {
  for (auto op : graph::opsUnder<linalg::AggregatedOpInterface>(module)) {
    IRRewriter rewriter(op);
    const FailureOr<SmallVector<Value>> parts = op.decomposeOperation(rewriter);
    if (failed(parts))
      return op.emitOpError("cannot be decomposed");
    rewriter.replaceOp(op, *parts);
  }
  return success();
}

/// Upstream's patterns assume ranks.
LogicalResult checkRanks(ModuleOp module) {
  for (auto op : graph::opsUnder<tosa::TosaOp>(module))
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
      return op.emitOpError("needs operands of known rank; write `?` for each open size");
  return success();
}

} // namespace

OwningOpRef<ModuleOp> parseMlir(const std::filesystem::path &path, MLIRContext &context) {
  context.loadDialect<affine::AffineDialect, arith::ArithDialect, func::FuncDialect,
                      index::IndexDialect, linalg::LinalgDialect, math::MathDialect,
                      scf::SCFDialect, tensor::TensorDialect, tn::TnDialect, tosa::TosaDialect>();
  const std::string name = path.string();
  const Location nowhere = UnknownLoc::get(&context);
  auto file = llvm::MemoryBuffer::getFile(name);
  if (!file) {
    (void)refuse(nowhere, "cannot read '{0}': {1}", name, file.getError().message());
    return nullptr;
  }
  if (isBytecode(**file)) {
    (void)refuse(nowhere, "'{0}' is MLIR bytecode; save it as text", name);
    return nullptr;
  }
  StringRef text = (*file)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name), SMLoc());

  Block block;
  AsmParserState state;
  if (failed(parseAsmSourceFile(source, &block, {&context, /*verifyAfterParse=*/false}, &state)))
    return nullptr;
  OwningOpRef<ModuleOp> module = mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, &context, FileLineColLoc::get(&context, name, 1, 1));
  if (module && !isInTn(*module))
    nameNodes(*module, state, source, name);
  return module && succeeded(verify(*module)) ? std::move(module) : nullptr;
}

bool isInTn(ModuleOp module) {
  auto isOurs = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && isa_and_present<AffineMapAttr>(tensor.getEncoding());
  };
  return llvm::any_of(graph::opsUnder<Operation *>(module), [&](Operation *op) {
    return isa_and_present<tn::TnDialect>(op->getDialect()) ||
           llvm::any_of(op->getOperandTypes(), isOurs);
  });
}

LogicalResult lowerUpstream(ModuleOp module) {
  MLIRContext *context = module.getContext();
  PassManager passes(context);
  passes.addNestedPass<func::FuncOp>(tosa::createTosaInferShapesPass());
  if (failed(passes.run(module)) || failed(checkRanks(module)) ||
      failed(decomposeAggregates(module)))
    return failure();

  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalDialect<tosa::TosaDialect>();
  target.addLegalOp<tosa::ApplyScaleOp, tosa::ArgMaxOp, tosa::AvgPool2dOp, tosa::ConstShapeOp,
                    tosa::ResizeOp>();
  target.addDynamicallyLegalOp<tosa::TableOp>(
      [](tosa::TableOp op) { return getElementTypeOrSelf(op.getInput1()).isInteger(8); });

  TypeConverter types;
  tosa::populateTosaTypeConversion(types);
  RewritePatternSet patterns(context);
  tosa::populateTosaDecomposeTransposeConv(context, patterns);
  tosa::populateTosaToArithConversionPatterns(&patterns);
  tosa::populateTosaToLinalgConversionPatterns(types, &patterns);
  tosa::populateTosaToLinalgNamedConversionPatterns(types, &patterns, {});
  tosa::populateTosaToSCFConversionPatterns(&patterns);
  tosa::populateTosaToTensorConversionPatterns(types, &patterns);
  // A fold takes an op for valid, and would hide a slice that reaches outside its input.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::AfterPatterns;
  return applyPartialConversion(module, target, std::move(patterns), config);
}

} // namespace tenon::importer
