#include "core/exec/Ops.h"

#include "core/tn/Ops.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;
using namespace tenon::exec;

#include "core/exec/Dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "core/exec/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "core/exec/Ops.cpp.inc"

void ExecDialect::initialize() {
  addAttributes<BandAttr, RefusalAttr, ScheduleAttr>();
  addOperations<LaunchOp, TransferOp>();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel = symbolTable.lookupNearestSymbolFrom<ModuleOp>(*this, getKernelAttr());
  if (!kernel || !kernel->hasAttrOfType<IntegerAttr>(kDeviceAttr))
    return emitOpError("must name a module that has a device");
  return success();
}

unsigned tenon::exec::deviceOf(Operation *op) {
  while (!op->hasAttr(kDeviceAttr)) {
    op = op->getParentOp();
    assert(op && "the op has not been placed");
  }
  return op->getAttrOfType<IntegerAttr>(kDeviceAttr).getInt();
}

void tenon::exec::setDevice(Operation *op, unsigned device) {
  op->setAttr(kDeviceAttr, Builder(op).getI64IntegerAttr(device));
}

tenon::hal::Cost tenon::exec::costOf(Operation *op) {
  const auto amounts = op->getAttrOfType<DenseF64ArrayAttr>(kCostAttr);
  if (!amounts)
    return {};
  return {amounts[0], amounts.size() > 1 ? std::optional(amounts[1]) : std::nullopt};
}

void tenon::exec::setCost(Operation *op, const hal::Cost &cost) {
  SmallVector<double, 2> amounts = {cost.nanoseconds};
  if (cost.joules)
    amounts.push_back(*cost.joules);
  op->setAttr(kCostAttr, DenseF64ArrayAttr::get(op->getContext(), amounts));
}

Value tenon::exec::storageOf(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<tn::ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

std::string tenon::exec::structureOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().useLocalScope().assumeVerified().enableDebugInfo(false));
  return text;
}

std::optional<StringRef> tenon::exec::binaryOf(ModuleOp kernel) {
  if (auto binary = kernel->getAttrOfType<StringAttr>(kBinaryAttr))
    return binary.getValue();
  return std::nullopt;
}
