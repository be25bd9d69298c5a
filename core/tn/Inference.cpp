// Result types of the ops that infer them. Each function also checks all that it relies on, as it
// runs before any verifier when an op is built.
#include "core/tn/Ops.h"

#include <llvm/Support/CheckedArithmetic.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::tn {
namespace {

using Extents = SmallVector<Extent>;
using MaybeLocation = std::optional<Location>;

Extents extentsOf(Value tensor) {
  return tn::extentsOf(tensor.getType());
}

Extents pick(ArrayRef<Extent> extents, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [&](int64_t axis) { return extents[axis]; });
}

bool areDistinctAxes(ArrayRef<int64_t> axes, size_t rank) {
  return otherAxes(static_cast<int64_t>(rank), axes).size() + axes.size() == rank;
}

bool hasEntries(ArrayRef<int64_t> values, size_t count, int64_t least) {
  return values.size() == count &&
         llvm::all_of(values, [&](int64_t value) { return value >= least; });
}

LogicalResult checkNumbers(MaybeLocation location, ValueRange operands) {
  Type type = getElementTypeOrSelf(operands.front());
  if (type != getElementTypeOrSelf(operands.back()))
    return emitOptionalError(location, "the operands have different element types, ", type, " and ",
                             getElementTypeOrSelf(operands.back()));
  if (type.isInteger(1))
    return emitOptionalError(location, "arithmetic is not defined on booleans");
  return success();
}

/// Turns each of `extents` into the number of positions that a window has along it.
LogicalResult slideWindow(MaybeLocation location, MutableArrayRef<Extent> extents,
                          ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                          ArrayRef<int64_t> dilations) {
  size_t rank = extents.size();
  if (!hasEntries(sizes, rank, 1) || !hasEntries(strides, rank, 1) ||
      !hasEntries(dilations, rank, 1))
    return emitOptionalError(location, "the window needs ", rank,
                             " positive sizes, strides and dilations");
  for (auto [extent, size, stride, dilation] : llvm::zip(extents, sizes, strides, dilations)) {
    std::optional<int64_t> reach = llvm::checkedMulAdd<int64_t>(size - 1, dilation, 1);
    // A window of one element also fits an empty dimension, where it has no position.
    if (!reach || *reach > std::max<int64_t>(extent.bound(), 1))
      return emitOptionalError(location, "a window of size ", size, " and dilation ", dilation,
                               " does not fit a dimension of size ", extent.bound());
    extent = (extent - *reach).floorDiv(stride) + 1;
  }
  return success();
}

LogicalResult grow(MaybeLocation location, Extent &extent, Extent amount) {
  if (amount == 0)
    return success();
  if (!extent.isStatic() || !amount.isStatic())
    return emitOptionalError(location, "only a static dimension can be padded or joined");
  if (!llvm::checkedAdd(extent.bound(), amount.bound()))
    return emitOptionalError(location, "a dimension's size overflows");
  extent = extent + amount;
  return success();
}

SmallVector<int64_t> concatenate(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(first, second));
}

} // namespace

LogicalResult TransposeOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                            Adaptor adaptor,
                                            SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents input = extentsOf(adaptor.getInput());
  ArrayRef<int64_t> permutation = adaptor.getPermutation();
  if (permutation.size() != input.size() || !areDistinctAxes(permutation, input.size()))
    return emitOptionalError(location, "[", permutation, "] is not a permutation of ", input.size(),
                             " axes");
  inferredReturnTypes.push_back(
      tensorOf(pick(input, permutation), getElementTypeOrSelf(adaptor.getInput())));
  return success();
}

LogicalResult PadOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                      Adaptor adaptor, SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents result = extentsOf(adaptor.getInput());
  Type elementType = getElementTypeOrSelf(adaptor.getInput());
  if (!hasEntries(adaptor.getLow(), result.size(), 0) ||
      !hasEntries(adaptor.getHigh(), result.size(), 0))
    return emitOptionalError(location, "padding needs ", result.size(),
                             " non-negative amounts on each side");
  if (!isa<IntegerAttr, FloatAttr>(adaptor.getValue()) ||
      adaptor.getValue().getType() != elementType)
    return emitOptionalError(location, "the padding value must be a scalar of type ", elementType);
  for (auto [extent, low, high] : llvm::zip_equal(result, adaptor.getLow(), adaptor.getHigh()))
    if (failed(grow(location, extent, low)) || failed(grow(location, extent, high)))
      return failure();
  inferredReturnTypes.push_back(tensorOf(result, elementType));
  return success();
}

LogicalResult ConcatOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &inferredReturnTypes) {
  if (adaptor.getInputs().empty() ||
      adaptor.getAxis() >= extentsOf(adaptor.getInputs().front()).size())
    return emitOptionalError(location, "joining needs an input, and one of its axes");
  Value first = adaptor.getInputs().front();
  Extents result = extentsOf(first);
  Extent &joined = result[adaptor.getAxis()];
  for (Value input : adaptor.getInputs().drop_front()) {
    Extents extents = extentsOf(input);
    Extent added = extents.size() == result.size()
                       ? std::exchange(extents[adaptor.getAxis()], joined)
                       : Extent{};
    if (extents != result || getElementTypeOrSelf(input) != getElementTypeOrSelf(first))
      return emitOptionalError(location, "cannot join ", first.getType(), " and ", input.getType(),
                               " along axis ", adaptor.getAxis());
    if (failed(grow(location, joined, added)))
      return failure();
  }
  inferredReturnTypes.push_back(tensorOf(result, getElementTypeOrSelf(first)));
  return success();
}

LogicalResult GatherOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents result = extentsOf(adaptor.getData());
  Extents indices = extentsOf(adaptor.getIndices());
  Type indexType = getElementTypeOrSelf(adaptor.getIndices());
  if (!indexType.isSignlessInteger(32) && !indexType.isSignlessInteger(64))
    return emitOptionalError(location, "indices must be i32 or i64, not ", indexType);
  if (adaptor.getAxis() >= result.size())
    return emitOptionalError(location, "gathering needs an axis of its data");
  if (result[adaptor.getAxis()].bound() == 0 &&
      cast<ShapedType>(adaptor.getIndices().getType()).getNumElements() > 0)
    return emitOptionalError(location, "cannot gather from an empty dimension");
  result.insert(result.erase(&result[adaptor.getAxis()]), indices.begin(), indices.end());
  inferredReturnTypes.push_back(tensorOf(result, getElementTypeOrSelf(adaptor.getData())));
  return success();
}

LogicalResult ReduceOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents input = extentsOf(adaptor.getInput());
  if (failed(checkNumbers(location, adaptor.getOperands())))
    return failure();
  if (!llvm::is_sorted(adaptor.getAxes()) || !areDistinctAxes(adaptor.getAxes(), input.size()))
    return emitOptionalError(location, "reducing needs increasing axes of its input");
  inferredReturnTypes.push_back(
      tensorOf(pick(input, otherAxes(std::ssize(input), adaptor.getAxes())),
               getElementTypeOrSelf(adaptor.getInput())));
  return success();
}

SmallVector<int64_t> ContractOp::getLhsFree() {
  return otherAxes(getLhs().getType().getRank(), concatenate(getLhsBatch(), getLhsContracting()));
}

SmallVector<int64_t> ContractOp::getRhsFree() {
  return otherAxes(getRhs().getType().getRank(), concatenate(getRhsBatch(), getRhsContracting()));
}

LogicalResult ContractOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                           Adaptor adaptor,
                                           SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents lhs = extentsOf(adaptor.getLhs());
  Extents rhs = extentsOf(adaptor.getRhs());
  SmallVector<int64_t> lhsPaired = concatenate(adaptor.getLhsBatch(), adaptor.getLhsContracting());
  SmallVector<int64_t> rhsPaired = concatenate(adaptor.getRhsBatch(), adaptor.getRhsContracting());
  if (failed(checkNumbers(location, adaptor.getOperands())))
    return failure();
  if (!areDistinctAxes(lhsPaired, lhs.size()) || !areDistinctAxes(rhsPaired, rhs.size()))
    return emitOptionalError(location, "contracting needs distinct axes of each operand");
  if (adaptor.getLhsBatch().size() != adaptor.getRhsBatch().size() ||
      pick(lhs, lhsPaired) != pick(rhs, rhsPaired))
    return emitOptionalError(location, "cannot multiply ", adaptor.getLhs().getType(), " by ",
                             adaptor.getRhs().getType(), ": axes [", lhsPaired, "] and [",
                             rhsPaired, "] must have the same sizes");
  Extents result = pick(lhs, adaptor.getLhsBatch());
  result.append(pick(lhs, otherAxes(std::ssize(lhs), lhsPaired)));
  result.append(pick(rhs, otherAxes(std::ssize(rhs), rhsPaired)));
  inferredReturnTypes.push_back(tensorOf(result, getElementTypeOrSelf(adaptor.getLhs())));
  return success();
}

LogicalResult ConvolveOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                           Adaptor adaptor,
                                           SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents result = extentsOf(adaptor.getInput());
  auto filterType = cast<RankedTensorType>(adaptor.getFilter().getType());
  ArrayRef<int64_t> filter = filterType.getShape();
  if (failed(checkNumbers(location, adaptor.getOperands())))
    return failure();
  if (result.size() < 2 || filter.size() != result.size() || isBounded(filterType))
    return emitOptionalError(location, "the filter must be static and of the input's rank");

  int64_t groups = adaptor.getGroupsAttr().getInt();
  int64_t channels = result.back().bound();
  int64_t groupChannels = filter[filter.size() - 2];
  if (groups < 1 || !result.back().isStatic() || channels % groups != 0 ||
      channels / groups != groupChannels || filter.back() % groups != 0)
    return emitOptionalError(location, "a filter from ", groupChannels, " to ", filter.back(),
                             " channels does not fit ", channels, " input channels in ", groups,
                             " groups");
  if (failed(slideWindow(location, MutableArrayRef(result).drop_front().drop_back(),
                         filter.drop_back(2), adaptor.getStrides(), adaptor.getDilations())))
    return failure();
  result.back() = filter.back();
  inferredReturnTypes.push_back(tensorOf(result, filterType.getElementType()));
  return success();
}

LogicalResult WindowOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents result = extentsOf(adaptor.getInput());
  if (failed(checkNumbers(location, adaptor.getOperands())) ||
      failed(slideWindow(location, result, adaptor.getSizes(), adaptor.getStrides(),
                         adaptor.getDilations())))
    return failure();
  inferredReturnTypes.push_back(tensorOf(result, getElementTypeOrSelf(adaptor.getInput())));
  return success();
}

LogicalResult ScanOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                       Adaptor adaptor,
                                       SmallVectorImpl<Type> &inferredReturnTypes) {
  if (adaptor.getAxis() >= extentsOf(adaptor.getInput()).size())
    return emitOptionalError(location, "scanning needs an axis of its input");
  inferredReturnTypes.push_back(adaptor.getInput().getType());
  return checkNumbers(location, adaptor.getOperands());
}

LogicalResult SortOp::inferReturnTypes(MLIRContext *context, MaybeLocation location,
                                       Adaptor adaptor,
                                       SmallVectorImpl<Type> &inferredReturnTypes) {
  if (adaptor.getAxis() >= extentsOf(adaptor.getInput()).size())
    return emitOptionalError(location, "sorting needs an axis of its input");
  if (!extentsOf(adaptor.getInput())[adaptor.getAxis()].isStatic())
    return emitOptionalError(location, "only a static dimension can be sorted");
  inferredReturnTypes.push_back(
      withElementType(adaptor.getInput().getType(), IntegerType::get(context, 64)));
  return checkNumbers(location, adaptor.getOperands());
}

LogicalResult ScatterOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                          Adaptor adaptor,
                                          SmallVectorImpl<Type> &inferredReturnTypes) {
  Extents data = extentsOf(adaptor.getData());
  Extents rows = extentsOf(adaptor.getRows());
  if (data.size() != 2 || rows.size() != 1 ||
      !getElementTypeOrSelf(adaptor.getRows()).isSignlessInteger(64))
    return emitOptionalError(location, "scattering needs a matrix, and a vector of i64 rows");
  if (!rows[0].isStatic())
    return emitOptionalError(location, "scattering needs a static number of updates");
  Type updates = tensorOf({rows[0], data[1]}, getElementTypeOrSelf(adaptor.getData()));
  if (adaptor.getUpdates().getType() != updates)
    return emitOptionalError(location, "the updates must be ", updates, ", not ",
                             adaptor.getUpdates().getType());
  inferredReturnTypes.push_back(adaptor.getData().getType());
  return adaptor.getKindAttr() ? checkNumbers(location, adaptor.getOperands()) : success();
}

} // namespace tenon::tn
