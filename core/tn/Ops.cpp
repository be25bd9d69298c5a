// Registration, and the verifiers of ops whose result types are given. See Inference.cpp for the
// others.
#include "core/tn/Ops.h"

#include <llvm/Support/CheckedArithmetic.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/TypeUtilities.h>

#include "core/tn/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "core/tn/Ops.cpp.inc"

using namespace mlir;

namespace tenon::tn {
namespace {

LogicalResult verifySameElementType(Operation *op) {
  if (getElementTypeOrSelf(op->getOperand(0)) != getElementTypeOrSelf(op->getResult(0)))
    return op->emitOpError("cannot change the element type");
  return success();
}

Type mapResultType(MapKind kind, Type dataType) {
  if (isComparison(kind))
    return withElementType(dataType, IntegerType::get(dataType.getContext(), 1));
  return dataType;
}

bool isSliceInside(int64_t inputSize, int64_t count, int64_t start, int64_t step) {
  if (count == 0)
    return true;
  std::optional<int64_t> last = llvm::checkedMulAdd(count - 1, step, start);
  return last && std::min(start, *last) >= 0 && std::max(start, *last) < inputSize;
}

LogicalResult verifyYields(Operation *op) {
  for (Region &region : op->getRegions()) {
    auto yield = dyn_cast<YieldOp>(region.front().back());
    if (!yield || !llvm::equal(yield.getValues().getTypes(), op->getResultTypes()))
      return op->emitOpError("needs a body that yields its results");
  }
  return success();
}

} // namespace

void TnDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "core/tn/Ops.cpp.inc"
      >();
}

LogicalResult ConstantOp::verify() {
  if (isBounded(getType()))
    return emitOpError("cannot be bounded");
  if (isa<DenseElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError("needs dense elements or a dense resource");
  if (std::ssize(resource.getData()) != tensorBytes(getType()))
    return emitOpError("has a resource of ")
           << resource.getData().size() << " bytes, which does not fit " << getType();
  return success();
}

void MapOp::build(OpBuilder &builder, OperationState &state, MapKind kind, ValueRange inputs) {
  build(builder, state, mapResultType(kind, inputs.back().getType()), kind, inputs);
}

LogicalResult MapOp::verify() {
  MapKind kind = getKind();
  if (getInputs().size() != operandCount(kind))
    return emitOpError() << getKindAttr() << " takes " << operandCount(kind) << " operands";

  Type dataType = getInputs().back().getType();
  if (!isDefinedOn(kind, getElementTypeOrSelf(dataType)))
    return emitOpError() << getKindAttr() << " is not defined on "
                         << getElementTypeOrSelf(dataType);

  SmallVector<Type> inputTypes(getInputs().size(), dataType);
  if (kind == MapKind::Select)
    inputTypes.front() = withElementType(dataType, IntegerType::get(getContext(), 1));
  if (kind == MapKind::Requantize) {
    llvm::fill(MutableArrayRef(inputTypes).drop_back(),
               withElementType(dataType, IntegerType::get(getContext(), 32)));
    if (Type scaled = getElementTypeOrSelf(getInputs().front()); isDefinedOn(kind, scaled))
      inputTypes.front() = withElementType(dataType, scaled);
  }
  if (!llvm::equal(getInputs().getTypes(), inputTypes))
    return emitOpError("needs operands of types ") << inputTypes;

  bool converts = kind == MapKind::Cast || kind == MapKind::Bitcast;
  Type element = getElementTypeOrSelf(getType());
  if (converts && !isDefinedOn(kind, element))
    return emitOpError() << getKindAttr() << " cannot give " << element;
  if (kind == MapKind::Bitcast &&
      elementBytes(element) != elementBytes(getElementTypeOrSelf(dataType)))
    return emitOpError() << getKindAttr() << " cannot change the size of an element";
  Type resultType = converts ? withElementType(dataType, element) : mapResultType(kind, dataType);
  if (getType() != resultType)
    return emitOpError("needs the result type ") << resultType;
  return success();
}

LogicalResult BroadcastOp::verify() {
  SmallVector<Extent> input = extentsOf(getInput().getType());
  SmallVector<Extent> result = extentsOf(getType());
  if (getDimensions().size() != input.size())
    return emitOpError("needs one entry for each input dimension");
  int64_t previous = -1;
  for (auto [extent, axis] : llvm::zip_equal(input, getDimensions())) {
    if (axis <= previous || axis >= std::ssize(result))
      return emitOpError("needs increasing dimensions of the result");
    if (extent != result[axis] && extent != Extent{1})
      return emitOpError("can stretch only dimensions of size 1");
    previous = axis;
  }
  return verifySameElementType(*this);
}

LogicalResult ReshapeOp::verify() {
  if (getInput().getType().getNumElements() != getType().getNumElements())
    return emitOpError("cannot change the number of elements");
  return verifySameElementType(*this);
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> input = getInput().getType().getShape();
  ArrayRef<int64_t> result = getType().getShape();
  if (!llvm::all_equal({input.size(), result.size(), getStarts().size(), getSteps().size()}))
    return emitOpError("needs one start, step and size for each input dimension");
  if (llvm::is_contained(getSteps(), 0))
    return emitOpError("cannot step by 0");
  for (size_t axis = 0; axis < input.size(); ++axis)
    if (!isSliceInside(input[axis], result[axis], getStarts()[axis], getSteps()[axis]))
      return emitOpError("may read outside dimension ") << axis;
  return verifySameElementType(*this);
}

LogicalResult IotaOp::verify() {
  if (getType().getElementType().isInteger(1))
    return emitOpError("needs a type of numbers");
  if (getAxis() >= getType().getShape().size())
    return emitOpError("needs an axis of its result");
  return success();
}

LogicalResult IfOp::verifyRegions() {
  return verifyYields(*this);
}

LogicalResult LoopOp::verifyRegions() {
  const Type condition = RankedTensorType::get({}, IntegerType::get(getContext(), 1));
  if (getInitial().empty() || getInitial().front().getType() != condition)
    return emitOpError("must first carry a ") << condition;
  if (!llvm::equal(getBody()->getArgumentTypes(), getInitial().getTypes()) ||
      !llvm::equal(getResultTypes(), getInitial().getTypes()))
    return emitOpError("needs a body and results of the types that it carries");
  return verifyYields(*this);
}

LogicalResult CompositeOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getInputs().getTypes()))
    return emitOpError("needs a body that takes its inputs");
  return verifyYields(*this);
}

bool isBounded(Operation *op) {
  auto isBoundedType = [](Type type) { return isBounded(type); };
  return isa<ExtentOp>(op) || llvm::any_of(op->getOperandTypes(), isBoundedType) ||
         llvm::any_of(op->getResultTypes(), isBoundedType);
}

SmallVector<uint64_t> symbolsUsedBy(Operation *op) {
  SmallVector<uint64_t> symbols;
  if (auto extent = dyn_cast<ExtentOp>(op))
    symbols.push_back(extent.getSymbol());
  for (const Type type : op->getResultTypes())
    for (const Extent extent : extentsOf(type))
      extent.expression(op->getContext()).walk([&](AffineExpr part) {
        if (auto symbol = dyn_cast<AffineSymbolExpr>(part))
          symbols.push_back(symbol.getPosition());
      });
  return symbols;
}

MapOp wideningCastOf(Value value) {
  auto cast = value.getDefiningOp<MapOp>();
  if (!cast || cast.getKind() != MapKind::Cast)
    return nullptr;
  const Type from = getElementTypeOrSelf(cast.getOperand(0));
  const Type to = getElementTypeOrSelf(value);
  const bool isWider = from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
  return isWider && from.isFloat() == to.isFloat() ? cast : nullptr;
}

void openComposite(RewriterBase &rewriter, CompositeOp composite) {
  Operation *yield = composite.getBody()->getTerminator();
  rewriter.inlineBlockBefore(composite.getBody(), composite, composite.getInputs());
  rewriter.replaceOp(composite, yield->getOperands());
  rewriter.eraseOp(yield);
}

} // namespace tenon::tn
