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
    if (!reach || *reach > std::max<int64_t>(extent.bound, 1))
      return emitOptionalError(location, "a window of size ", size, " and dilation ", dilation,
                               " does not fit a dimension of size ", extent.bound);
    extent.bound = llvm::divideCeilSigned(extent.bound - *reach + 1, stride);
  }
  return success();
}

LogicalResult grow(MaybeLocation location, Extent &extent, Extent amount) {
  extent.isDynamic |= amount.isDynamic;
  if (llvm::AddOverflow(extent.bound, amount.bound, extent.bound))
    return emitOptionalError(location, "a dimension's size overflows");
  return success();
}

SmallVector<int64_t> concatenate(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(first, second));
}

} // namespace

LogicalResult TransposeOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                            Adaptor op, SmallVectorImpl<Type> &types) {
  Extents input = extentsOf(op.getInput());
  ArrayRef<int64_t> permutation = op.getPermutation();
  if (permutation.size() != input.size() || !areDistinctAxes(permutation, input.size()))
    return emitOptionalError(location, "[", permutation, "] is not a permutation of ", input.size(),
                             " axes");
  types.push_back(tensorOf(pick(input, permutation), getElementTypeOrSelf(op.getInput())));
  return success();
}

LogicalResult PadOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location, Adaptor op,
                                      SmallVectorImpl<Type> &types) {
  Extents result = extentsOf(op.getInput());
  Type elementType = getElementTypeOrSelf(op.getInput());
  if (!hasEntries(op.getLow(), result.size(), 0) || !hasEntries(op.getHigh(), result.size(), 0))
    return emitOptionalError(location, "padding needs ", result.size(),
                             " non-negative amounts on each side");
  if (!isa<IntegerAttr, FloatAttr>(op.getValue()) || op.getValue().getType() != elementType)
    return emitOptionalError(location, "the padding value must be a scalar of type ", elementType);
  for (auto [extent, low, high] : llvm::zip_equal(result, op.getLow(), op.getHigh()))
    if (failed(grow(location, extent, {low})) || failed(grow(location, extent, {high})))
      return failure();
  types.push_back(tensorOf(result, elementType));
  return success();
}

LogicalResult ConcatOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor op, SmallVectorImpl<Type> &types) {
  if (op.getInputs().empty() || op.getAxis() >= extentsOf(op.getInputs().front()).size())
    return emitOptionalError(location, "joining needs an input, and one of its axes");
  Value first = op.getInputs().front();
  Extents result = extentsOf(first);
  Extent &joined = result[op.getAxis()];
  for (Value input : op.getInputs().drop_front()) {
    Extents extents = extentsOf(input);
    Extent added =
        extents.size() == result.size() ? std::exchange(extents[op.getAxis()], joined) : Extent{};
    if (extents != result || getElementTypeOrSelf(input) != getElementTypeOrSelf(first))
      return emitOptionalError(location, "cannot join ", first.getType(), " and ", input.getType(),
                               " along axis ", op.getAxis());
    if (failed(grow(location, joined, added)))
      return failure();
  }
  types.push_back(tensorOf(result, getElementTypeOrSelf(first)));
  return success();
}

LogicalResult GatherOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor op, SmallVectorImpl<Type> &types) {
  Extents result = extentsOf(op.getData());
  Extents indices = extentsOf(op.getIndices());
  Type indexType = getElementTypeOrSelf(op.getIndices());
  if (!indexType.isSignlessInteger(32) && !indexType.isSignlessInteger(64))
    return emitOptionalError(location, "indices must be i32 or i64, not ", indexType);
  if (op.getAxis() >= result.size())
    return emitOptionalError(location, "gathering needs an axis of its data");
  if (result[op.getAxis()].bound == 0 && !llvm::is_contained(indices, Extent{0}))
    return emitOptionalError(location, "cannot gather from an empty dimension");
  result.insert(result.erase(&result[op.getAxis()]), indices.begin(), indices.end());
  types.push_back(tensorOf(result, getElementTypeOrSelf(op.getData())));
  return success();
}

LogicalResult ReduceOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor op, SmallVectorImpl<Type> &types) {
  Extents input = extentsOf(op.getInput());
  if (failed(checkNumbers(location, op.getOperands())))
    return failure();
  if (!llvm::is_sorted(op.getAxes()) || !areDistinctAxes(op.getAxes(), input.size()))
    return emitOptionalError(location, "reducing needs increasing axes of its input");
  types.push_back(tensorOf(pick(input, otherAxes(std::ssize(input), op.getAxes())),
                           getElementTypeOrSelf(op.getInput())));
  return success();
}

SmallVector<int64_t> ContractOp::getLhsFree() {
  return otherAxes(getLhs().getType().getRank(), concatenate(getLhsBatch(), getLhsContracting()));
}

SmallVector<int64_t> ContractOp::getRhsFree() {
  return otherAxes(getRhs().getType().getRank(), concatenate(getRhsBatch(), getRhsContracting()));
}

LogicalResult ContractOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                           Adaptor op, SmallVectorImpl<Type> &types) {
  Extents lhs = extentsOf(op.getLhs());
  Extents rhs = extentsOf(op.getRhs());
  SmallVector<int64_t> lhsPaired = concatenate(op.getLhsBatch(), op.getLhsContracting());
  SmallVector<int64_t> rhsPaired = concatenate(op.getRhsBatch(), op.getRhsContracting());
  if (failed(checkNumbers(location, op.getOperands())))
    return failure();
  if (!areDistinctAxes(lhsPaired, lhs.size()) || !areDistinctAxes(rhsPaired, rhs.size()))
    return emitOptionalError(location, "contracting needs distinct axes of each operand");
  if (op.getLhsBatch().size() != op.getRhsBatch().size() ||
      pick(lhs, lhsPaired) != pick(rhs, rhsPaired))
    return emitOptionalError(location, "cannot multiply ", op.getLhs().getType(), " by ",
                             op.getRhs().getType(), ": axes [", lhsPaired, "] and [", rhsPaired,
                             "] must have the same sizes");
  Extents result = pick(lhs, op.getLhsBatch());
  result.append(pick(lhs, otherAxes(std::ssize(lhs), lhsPaired)));
  result.append(pick(rhs, otherAxes(std::ssize(rhs), rhsPaired)));
  types.push_back(tensorOf(result, getElementTypeOrSelf(op.getLhs())));
  return success();
}

LogicalResult ConvolveOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                           Adaptor op, SmallVectorImpl<Type> &types) {
  Extents result = extentsOf(op.getInput());
  auto filterType = cast<RankedTensorType>(op.getFilter().getType());
  ArrayRef<int64_t> filter = filterType.getShape();
  if (failed(checkNumbers(location, op.getOperands())))
    return failure();
  if (result.size() < 2 || filter.size() != result.size() || !filterType.hasStaticShape())
    return emitOptionalError(location, "the filter must be static and of the input's rank");

  int64_t groups = op.getGroupsAttr().getInt();
  int64_t channels = result.back().bound;
  int64_t groupChannels = filter[filter.size() - 2];
  if (groups < 1 || result.back().isDynamic || channels % groups != 0 ||
      channels / groups != groupChannels || filter.back() % groups != 0)
    return emitOptionalError(location, "a filter from ", groupChannels, " to ", filter.back(),
                             " channels does not fit ", channels, " input channels in ", groups,
                             " groups");
  if (failed(slideWindow(location, MutableArrayRef(result).drop_front().drop_back(),
                         filter.drop_back(2), op.getStrides(), op.getDilations())))
    return failure();
  result.back() = {filter.back()};
  types.push_back(tensorOf(result, filterType.getElementType()));
  return success();
}

LogicalResult WindowOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                         Adaptor op, SmallVectorImpl<Type> &types) {
  Extents result = extentsOf(op.getInput());
  if (failed(checkNumbers(location, op.getOperands())) ||
      failed(slideWindow(location, result, op.getSizes(), op.getStrides(), op.getDilations())))
    return failure();
  types.push_back(tensorOf(result, getElementTypeOrSelf(op.getInput())));
  return success();
}

LogicalResult ScanOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                       Adaptor op, SmallVectorImpl<Type> &types) {
  if (op.getAxis() >= extentsOf(op.getInput()).size())
    return emitOptionalError(location, "scanning needs an axis of its input");
  types.push_back(op.getInput().getType());
  return checkNumbers(location, op.getOperands());
}

LogicalResult SortOp::inferReturnTypes(MLIRContext *context, MaybeLocation location, Adaptor op,
                                       SmallVectorImpl<Type> &types) {
  if (op.getAxis() >= extentsOf(op.getInput()).size())
    return emitOptionalError(location, "sorting needs an axis of its input");
  types.push_back(withElementType(op.getInput().getType(), IntegerType::get(context, 64)));
  return checkNumbers(location, op.getOperands());
}

LogicalResult ScatterOp::inferReturnTypes(MLIRContext * /*context*/, MaybeLocation location,
                                          Adaptor op, SmallVectorImpl<Type> &types) {
  Extents data = extentsOf(op.getData());
  Extents rows = extentsOf(op.getRows());
  if (data.size() != 2 || rows.size() != 1 ||
      !getElementTypeOrSelf(op.getRows()).isSignlessInteger(64))
    return emitOptionalError(location, "scattering needs a matrix, and a vector of i64 rows");
  Type updates = tensorOf({rows[0], data[1]}, getElementTypeOrSelf(op.getData()));
  if (op.getUpdates().getType() != updates)
    return emitOptionalError(location, "the updates must be ", updates, ", not ",
                             op.getUpdates().getType());
  types.push_back(op.getData().getType());
  return op.getKindAttr() ? checkNumbers(location, op.getOperands()) : success();
}

} // namespace tenon::tn
