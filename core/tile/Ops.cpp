#include "core/tile/Ops.h"

#include "core/tn/Enums.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;
using namespace tenon::tile;

#include "core/tile/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "core/tile/Types.cpp.inc"

#define GET_OP_CLASSES
#include "core/tile/Ops.cpp.inc"

namespace {

ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                      ArrayRef<OpAsmParser::Argument> arguments) {
  Region *body = state.addRegion();
  if (parser.parseRegion(*body, arguments))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  return success();
}

bool isDenseMatrix(ViewType view) {
  return view.getShape().size() == 2 &&
         view.getStrides() == ArrayRef(computeStrides(view.getShape()));
}

LogicalResult verifyCopy(Operation *op, ViewType source, ViewType target) {
  if (source.getShape() != target.getShape() || source.getElementType() != target.getElementType())
    return op->emitOpError("needs views of one shape and element type");
  return success();
}

LogicalResult verifyValue(Operation *op, Attribute value, ViewType target) {
  auto number = dyn_cast<TypedAttr>(value);
  if (!number || number.getType() != target.getElementType())
    return op->emitOpError("needs a value of its target's element type");
  return success();
}

} // namespace

void TileDialect::initialize() {
  addTypes<ViewType>();
  addOperations<
#define GET_OP_LIST
#include "core/tile/Ops.cpp.inc"
      >();
}

bool tenon::tile::isWorkOp(Operation *op) {
  return isa<CopyOp, PadOp, GatherOp, ContractOp, FillOp, MapOp, ReduceOp, SignalOp, WaitOp,
             ComputeOp>(op);
}

Type ViewType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  SmallVector<int64_t> strides;
  Type element;
  unsigned memory = 0;
  const SMLoc location = parser.getCurrentLocation();
  auto parseStride = [&] { return parser.parseInteger(strides.emplace_back()); };
  if (parser.parseLess() || parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || parser.parseComma() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseStride) ||
      parser.parseComma() || parser.parseInteger(memory) || parser.parseGreater())
    return {};
  return parser.getChecked<ViewType>(location, parser.getContext(), shape, element, strides,
                                     memory);
}

void ViewType::print(AsmPrinter &printer) const {
  printer << '<';
  for (const int64_t size : getShape())
    printer << size << 'x';
  printer << getElementType() << ", [";
  llvm::interleaveComma(getStrides(), printer);
  printer << "], " << getMemory() << '>';
}

LogicalResult ViewType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType, ArrayRef<int64_t> strides,
                               unsigned /*memory*/) {
  if (shape.empty() || shape.size() != strides.size())
    return emitError() << "a view needs at least one dimension, and a stride for each";
  if (!elementType.isIntOrFloat())
    return emitError() << "a view holds integers or floats, not " << elementType;
  return success();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &result) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren, /*allowType=*/true) ||
      parser.parseOptionalAttrDictWithKeyword(result.attributes))
    return failure();
  return parseBody(parser, result, arguments);
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << '(';
  llvm::interleaveComma(getBody()->getArguments(), printer,
                        [&](BlockArgument buffer) { printer.printRegionArgument(buffer); });
  printer << ')';
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs());
  printer << ' ';
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

ParseResult ForOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::Argument index;
  index.type = parser.getBuilder().getIndexType();
  std::array<OpAsmParser::UnresolvedOperand, 2> bounds;
  if (parser.parseArgument(index) || parser.parseEqual() || parser.parseOperand(bounds[0]) ||
      parser.parseKeyword("to") || parser.parseOperand(bounds[1]) ||
      parser.resolveOperands(bounds, index.type, result.operands))
    return failure();
  return parseBody(parser, result, index);
}

void ForOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getBody()->getArgument(0) << " = " << getBegin() << " to " << getEnd() << ' ';
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult AssignOp::verify() {
  if (!getVariable().getDefiningOp<VariableOp>())
    return emitOpError("can only change a tile.variable");
  return success();
}

LogicalResult ForOp::verify() {
  if (getBody()->getNumArguments() != 1 || !getBody()->getArgument(0).getType().isIndex())
    return emitOpError("needs one block argument of type index");
  return success();
}

LogicalResult IndexOp::verify() {
  if (!llvm::is_contained({"add", "sub", "mul", "div", "rem", "min", "max"}, getKind()))
    return emitOpError("has the unknown kind '") << getKind() << "'";
  return success();
}

LogicalResult ViewOp::verify() {
  if (getBuffer().getDefiningOp() && !getBuffer().getDefiningOp<AllocOp>())
    return emitOpError("must view a kernel argument or a tile.alloc");
  const ViewType buffer = getBuffer().getType();
  if (buffer.getMemory() != getType().getMemory() ||
      buffer.getElementType() != getType().getElementType())
    return emitOpError("must keep its buffer's memory and element type");
  return success();
}

LogicalResult CopyOp::verify() {
  return verifyCopy(*this, getSource().getType(), getTarget().getType());
}

LogicalResult PadOp::verify() {
  const ViewType target = getTarget().getType();
  if (getBounds().size() != 2 * target.getShape().size())
    return emitOpError("needs a begin and an end for each dimension");
  if (failed(verifyValue(*this, getValue(), target)))
    return failure();
  return verifyCopy(*this, getSource().getType(), target);
}

LogicalResult GatherOp::verify() {
  const ViewType indices = getIndices().getType();
  const ViewType target = getTarget().getType();
  if (indices.getShape() != target.getShape() || !indices.getElementType().isSignlessInteger())
    return emitOpError("needs signed integer indices of its target's shape");
  return verifyCopy(*this, getSource().getType(), target);
}

LogicalResult ContractOp::verify() {
  const ViewType lhs = getLhs().getType();
  const ViewType rhs = getRhs().getType();
  const ViewType target = getTarget().getType();
  if (!isDenseMatrix(lhs) || !isDenseMatrix(rhs) || !isDenseMatrix(target))
    return emitOpError("needs dense row-major matrices");
  if (lhs.getShape()[0] != target.getShape()[0] || rhs.getShape()[1] != target.getShape()[1] ||
      lhs.getShape()[1] != rhs.getShape()[0])
    return emitOpError("needs operands of shapes MxK, KxN and MxN");
  return success();
}

LogicalResult FillOp::verify() {
  return verifyValue(*this, getValue(), getTarget().getType());
}

LogicalResult MapOp::verify() {
  if (getKind() != kMultiplyAdd && !tn::symbolizeMapKind(getKind()))
    return emitOpError("has the unknown kind '") << getKind() << "'";
  for (const Type source : getSources().getTypes())
    if (cast<ViewType>(source).getShape() != getTarget().getType().getShape())
      return emitOpError("needs views of one shape");
  return success();
}

LogicalResult ReduceOp::verify() {
  if (!tn::symbolizeReduceKind(getKind()))
    return emitOpError("has the unknown kind '") << getKind() << "'";
  auto isKeptOrReduced = [](int64_t from, int64_t to) { return to == from || to == 1; };
  if (!std::ranges::equal(getSource().getType().getShape(), getTarget().getType().getShape(),
                          isKeptOrReduced))
    return emitOpError("needs a target whose dimensions are the source's or 1");
  return success();
}
