#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/StatementBuilder.h"
#include "core/fuse/Symbols.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace tenon {
namespace {

using OpsBuilder = ImplicitLocOpBuilder;
using Indices = SmallVector<AffineExpr>;

ArrayRef<int64_t> shapeOf(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

SmallVector<tn::Extent> extentsOf(Value tensor) {
  return tn::extentsOf(tensor.getType());
}

bool isEmpty(Value tensor) {
  return llvm::is_contained(shapeOf(tensor), 0);
}

SmallVector<OpFoldResult> asIndices(OpsBuilder &builder, ArrayRef<int64_t> values) {
  return getAsIndexOpFoldResult(builder.getContext(), values);
}

Value lower(OpsBuilder &builder, tn::MapOp op) {
  StatementBuilder statement(builder, extentsOf(op));
  for (const Value input : op.getInputs())
    statement.addInput(input, statement.parallelLoops());
  const Type element = getElementTypeOrSelf(op.getType());
  return statement.map(element, [&](OpsBuilder &inner, ValueRange elements) {
    return tn::MapOp::create(inner, element, op.getKind(), elements);
  });
}

Value lower(OpsBuilder &builder, tn::BroadcastOp op) {
  StatementBuilder statement(builder, extentsOf(op));
  Indices indices;
  for (auto [size, dimension] : llvm::zip_equal(shapeOf(op.getInput()), op.getDimensions()))
    indices.push_back(size == 1 ? builder.getAffineConstantExpr(0)
                                : statement.parallelLoop(dimension));
  statement.addInput(op.getInput(), indices);
  return statement.copy();
}

Value lower(OpsBuilder &builder, tn::TransposeOp op) {
  StatementBuilder statement(builder, extentsOf(op));
  Indices indices(op.getPermutation().size());
  for (auto [loop, dimension] : llvm::enumerate(op.getPermutation()))
    indices[dimension] = statement.parallelLoop(loop);
  statement.addInput(op.getInput(), indices);
  return statement.copy();
}

/// `tensor.extract_slice` only steps forward, so a negative step reads such a slice backward.
Value lower(OpsBuilder &builder, tn::SliceOp op) {
  StatementBuilder statement(builder, extentsOf(op));
  SmallVector<int64_t> starts(op.getStarts());
  SmallVector<int64_t> steps(op.getSteps());
  Indices indices = statement.parallelLoops();
  for (auto [size, start, step, index] : llvm::zip_equal(shapeOf(op), starts, steps, indices)) {
    if (size == 1)
      step = 1;
    if (step > 0)
      continue;
    start += (size - 1) * step;
    step = -step;
    index = (size - 1) - index;
  }
  statement.addInput(
      tensor::ExtractSliceOp::create(builder, op.getInput(), asIndices(builder, starts),
                                     asIndices(builder, shapeOf(op)), asIndices(builder, steps)),
      indices);
  return statement.copy();
}

/// Copies `piece` into `whole`. Fusion later makes the piece's producer write there directly.
Value insertPiece(OpsBuilder &builder, Value piece, Value whole, ArrayRef<int64_t> offsets) {
  if (isEmpty(piece))
    return whole;
  StatementBuilder statement(builder, extentsOf(piece));
  statement.addInput(piece, statement.parallelLoops());
  const SmallVector<int64_t> steps(offsets.size(), 1);
  return tensor::InsertSliceOp::create(
      builder, statement.copy(), whole, asIndices(builder, offsets),
      asIndices(builder, shapeOf(piece)), asIndices(builder, steps));
}

/// Writes each element once: two slabs for each dimension, around what is left of the interior.
Value lower(OpsBuilder &builder, tn::PadOp op) {
  Value whole = tensor::EmptyOp::create(builder, shapeOf(op), op.getValue().getType());
  SmallVector<int64_t> offsets(shapeOf(op).size(), 0);
  SmallVector<int64_t> sizes(shapeOf(op));
  for (auto [offset, size, low, interior, high] :
       llvm::zip_equal(offsets, sizes, op.getLow(), shapeOf(op.getInput()), op.getHigh())) {
    for (auto [start, thickness] : {std::pair<int64_t, int64_t>{0, low}, {low + interior, high}}) {
      offset = start;
      size = thickness;
      whole =
          insertPiece(builder, createSplatConstant(builder, sizes, op.getValue()), whole, offsets);
    }
    offset = low;
    size = interior;
  }
  return insertPiece(builder, op.getInput(), whole, offsets);
}

Value lower(OpsBuilder &builder, tn::ConcatOp op) {
  Value whole = tensor::EmptyOp::create(builder, shapeOf(op), op.getType().getElementType());
  SmallVector<int64_t> offsets(shapeOf(op).size(), 0);
  for (const Value input : op.getInputs()) {
    whole = insertPiece(builder, input, whole, offsets);
    offsets[op.getAxis()] += shapeOf(input)[op.getAxis()];
  }
  return whole;
}

Value lower(OpsBuilder &builder, tn::IotaOp op) {
  const Type element = op.getType().getElementType();
  return StatementBuilder(builder, extentsOf(op)).map(element, [&](OpsBuilder &inner, ValueRange) {
    const Value index = linalg::IndexOp::create(inner, op.getAxis());
    const Value position = arith::IndexCastOp::create(inner, inner.getI64Type(), index);
    return tn::MapOp::create(inner, element, tn::MapKind::Cast, position);
  });
}

/// Counts a negative `index` from the end, and clamps it so that no read leaves the buffer.
Value wrapAndClamp(OpsBuilder &builder, Value index, int64_t size) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, value, 64);
  };
  auto map = [&](tn::MapKind kind, ValueRange inputs) -> Value {
    return tn::MapOp::create(builder, kind, inputs);
  };
  index = tn::MapOp::create(builder, builder.getI64Type(), tn::MapKind::Cast, index);
  const Value zero = constant(0);
  const Value isNegative = map(tn::MapKind::Lt, {index, zero});
  const Value fromEnd = map(tn::MapKind::Add, {index, constant(size)});
  index = map(tn::MapKind::Select, {isNegative, fromEnd, index});
  index = map(tn::MapKind::Max, {index, zero});
  index = map(tn::MapKind::Min, {index, constant(size - 1)});
  return arith::IndexCastOp::create(builder, builder.getIndexType(), index);
}

Value lower(OpsBuilder &builder, tn::GatherOp op) {
  const size_t axis = op.getAxis();
  const size_t indexRank = shapeOf(op.getIndices()).size();
  StatementBuilder statement(builder, extentsOf(op));
  statement.addInput(op.getIndices(), ArrayRef(statement.parallelLoops()).slice(axis, indexRank));
  return statement.map(op.getType().getElementType(), [&](OpsBuilder &inner, ValueRange elements) {
    SmallVector<Value> position;
    for (const size_t loop : llvm::seq(axis))
      position.push_back(linalg::IndexOp::create(inner, loop));
    position.push_back(wrapAndClamp(inner, elements.front(), shapeOf(op.getData())[axis]));
    for (const size_t loop : llvm::seq(axis + indexRank, shapeOf(op).size()))
      position.push_back(linalg::IndexOp::create(inner, loop));
    return tensor::ExtractOp::create(inner, op.getData(), position);
  });
}

Value lower(OpsBuilder &builder, tn::ReduceOp op, const sdk::Machine &machine) {
  StatementBuilder statement(builder, extentsOf(op));
  Indices indices;
  unsigned kept = 0;
  for (auto [axis, size] : llvm::enumerate(extentsOf(op.getInput())))
    indices.push_back(llvm::is_contained(op.getAxes(), static_cast<int64_t>(axis))
                          ? statement.addReductionLoop(size)
                          : statement.parallelLoop(kept++));
  statement.addInput(op.getInput(), indices);
  return statement.reduce(op.getKind(), machine);
}

Value lower(OpsBuilder &builder, tn::ContractOp op, const sdk::Machine &machine) {
  StatementBuilder statement(builder, extentsOf(op));
  Indices lhs(shapeOf(op.getLhs()).size());
  Indices rhs(shapeOf(op.getRhs()).size());
  unsigned loop = 0;
  for (auto [left, right] : llvm::zip_equal(op.getLhsBatch(), op.getRhsBatch()))
    lhs[left] = rhs[right] = statement.parallelLoop(loop++);
  for (const int64_t left : op.getLhsFree())
    lhs[left] = statement.parallelLoop(loop++);
  for (const int64_t right : op.getRhsFree())
    rhs[right] = statement.parallelLoop(loop++);
  for (auto [left, right] : llvm::zip_equal(op.getLhsContracting(), op.getRhsContracting()))
    lhs[left] = rhs[right] = statement.addReductionLoop(extentsOf(op.getLhs())[left]);
  statement.addInput(op.getLhs(), lhs);
  statement.addInput(op.getRhs(), rhs);
  return statement.reduce(tn::ReduceKind::Sum, machine);
}

/// Output channels are a loop over groups and a loop within one. Only if both are longer than 1
/// does the result need a reshape.
Value lower(OpsBuilder &builder, tn::ConvolveOp op, const sdk::Machine &machine) {
  const ArrayRef<int64_t> filterShape = shapeOf(op.getFilter());
  const size_t spatialRank = filterShape.size() - 2;
  const auto groups = static_cast<int64_t>(op.getGroups());
  const int64_t groupInputs = filterShape[spatialRank];
  const int64_t groupOutputs = filterShape.back() / groups;
  const bool splitsChannels = groups > 1 && groupOutputs > 1;

  SmallVector<tn::Extent> shape = extentsOf(op);
  if (splitsChannels) {
    shape.back() = groups;
    shape.push_back(groupOutputs);
  }
  StatementBuilder statement(builder, shape);
  const AffineExpr zero = builder.getAffineConstantExpr(0);
  const AffineExpr group = groups > 1 ? statement.parallelLoop(spatialRank + 1) : zero;
  const AffineExpr output = groupOutputs > 1 ? statement.parallelLoop(shape.size() - 1) : zero;

  Indices input = {statement.parallelLoop(0)};
  Indices filter;
  for (const size_t axis : llvm::seq(spatialRank)) {
    filter.push_back(statement.addReductionLoop(filterShape[axis]));
    input.push_back(statement.parallelLoop(axis + 1) * op.getStrides()[axis] +
                    filter.back() * op.getDilations()[axis]);
  }
  const AffineExpr channel = statement.addReductionLoop(groupInputs);
  input.push_back(group * groupInputs + channel);
  filter.append({channel, group * groupOutputs + output});

  statement.addInput(op.getInput(), input);
  statement.addInput(op.getFilter(), filter);
  const Value result = statement.reduce(tn::ReduceKind::Sum, machine);
  return splitsChannels ? tn::ReshapeOp::create(builder, op.getType(), result) : result;
}

Value lower(OpsBuilder &builder, tn::WindowOp op, const sdk::Machine &machine) {
  StatementBuilder statement(builder, extentsOf(op));
  Indices indices = statement.parallelLoops();
  for (auto [index, size, stride, dilation] :
       llvm::zip_equal(indices, op.getSizes(), op.getStrides(), op.getDilations()))
    index = index * stride + statement.addReductionLoop(size) * dilation;
  statement.addInput(op.getInput(), indices);
  return statement.reduce(op.getKind(), machine);
}

/// Whether `op` has no element to compute, or none to compute from.
bool isDegenerate(Operation *op) {
  return isEmpty(op->getResult(0)) ||
         (!isa<tn::PadOp, tn::ConcatOp>(op) && llvm::any_of(op->getOperands(), isEmpty));
}

RankedTensorType storageOf(Type tensor) {
  return RankedTensorType::Builder(cast<RankedTensorType>(tensor)).setEncoding({});
}

Value lowerDegenerate(OpsBuilder &builder, Operation *op) {
  auto type = storageOf(op->getResult(0).getType());
  if (type.getNumElements() == 0)
    return tn::ConstantOp::create(builder, DenseElementsAttr::get(type, ArrayRef<Attribute>()));
  if (auto scatter = dyn_cast<tn::ScatterOp>(op))
    return scatter.getData();
  auto reduce = dyn_cast<tn::ReduceOp>(op);
  const tn::ReduceKind kind = reduce ? reduce.getKind() : tn::ReduceKind::Sum;
  return createSplatConstant(builder, type.getShape(), tn::identityOf(kind, type.getElementType()));
}

/// Whether only reductions read `tensor`, perhaps through statements of one input.
bool feedsOnlyReductions(Value tensor) {
  return llvm::all_of(tensor.getUsers(), [](Operation *user) {
    auto statement = dyn_cast<Statement>(user);
    return statement && (isReduction(statement) || (statement.getNumDpsInputs() == 1 &&
                                                    feedsOnlyReductions(statement.getResult(0))));
  });
}

/// Whether the copies that load the result can add its border, so that it is never stored.
bool isPaddedByCopies(tn::PadOp op, const sdk::Machine &machine) {
  const unsigned borders =
      llvm::count_if(llvm::zip_equal(op.getLow(), op.getHigh()),
                     [](auto sides) { return std::get<0>(sides) + std::get<1>(sides) > 0; });
  auto padsIfItLoads = [&](const sdk::Engine &engine) {
    return !llvm::is_contained(llvm::map_range(engine.routes, std::mem_fn(&sdk::Route::from)),
                               0U) ||
           (engine.hasFlags(TENON_ENGINE_PADS) && engine.maxRank >= borders);
  };
  // A border's value is an `arith.constant`, which cannot be unsigned.
  return !op.getValue().getType().isUnsignedInteger() &&
         llvm::all_of(machine.engines, padsIfItLoads) && !isEmpty(op.getInput()) &&
         feedsOnlyReductions(op);
}

Value lowerToBorder(OpsBuilder &builder, tn::PadOp op) {
  auto pad = tensor::PadOp::create(builder, Type(op.getType()), op.getInput(), ValueRange(),
                                   ValueRange(), op.getLowAttr(), op.getHighAttr());
  const OpBuilder::InsertionGuard guard(builder);
  const size_t rank = op.getLow().size();
  builder.createBlock(&pad.getRegion(), {}, SmallVector<Type>(rank, builder.getIndexType()),
                      SmallVector<Location>(rank, op.getLoc()));
  tensor::YieldOp::create(builder, arith::ConstantOp::create(builder, op.getValue()));
  return pad;
}

/// No engine counts, so the positions along the axis are a constant.
Value lowerToPositions(OpsBuilder &builder, tn::IotaOp op) {
  const auto positions = llvm::to_vector(llvm::seq<int32_t>(shapeOf(op)[op.getAxis()]));
  auto type = RankedTensorType::get(shapeOf(op)[op.getAxis()], builder.getI32Type());
  StatementBuilder statement(builder, extentsOf(op));
  statement.addInput(
      tn::ConstantOp::create(builder, DenseElementsAttr::get(type, ArrayRef(positions))),
      statement.parallelLoop(op.getAxis()));
  const Type element = op.getType().getElementType();
  return statement.map(element, [&](OpsBuilder &inner, ValueRange elements) {
    return tn::MapOp::create(inner, element, tn::MapKind::Cast, elements.front());
  });
}

Value lowerPrimitive(OpsBuilder &builder, Operation *op, const sdk::Machine &machine) {
  if (isDegenerate(op))
    return lowerDegenerate(builder, op);
  if (machine.level == TENON_LEVEL_TILE) {
    if (auto pad = dyn_cast<tn::PadOp>(op); pad && isPaddedByCopies(pad, machine))
      return lowerToBorder(builder, pad);
    if (auto iota = dyn_cast<tn::IotaOp>(op))
      return lowerToPositions(builder, iota);
  }
  return TypeSwitch<Operation *, Value>(op)
      .Case<tn::MapOp, tn::BroadcastOp, tn::TransposeOp, tn::SliceOp, tn::PadOp, tn::ConcatOp,
            tn::IotaOp, tn::GatherOp>([&](auto primitive) { return lower(builder, primitive); })
      .Case<tn::ReduceOp, tn::ContractOp, tn::ConvolveOp, tn::WindowOp>(
          [&](auto reduction) { return lower(builder, reduction, machine); })
      .DefaultUnreachable("placement leaves only primitives");
}

void replaceByStatements(Operation *op, const sdk::Machine &machine) {
  Block lowered;
  OpsBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&lowered);
  op->getResult(0).replaceAllUsesWith(lowerPrimitive(builder, op, machine));
  for (Operation &created : lowered)
    if (isa<Statement, tensor::InsertSliceOp>(created))
      exec::setDevice(&created, exec::deviceOf(op));
  op->getBlock()->getOperations().splice(op->getIterator(), lowered.getOperations());
  op->erase();
}

/// Leaves extents only in the types of the model's inputs and outputs.
void dropExtents(func::FuncOp main) {
  auto drop = [](Value value) {
    if (tn::isBounded(value.getType()))
      value.setType(storageOf(value.getType()));
  };
  main.getBody().walk([&](Operation *op) {
    llvm::for_each(op->getResults(), drop);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), drop);
  });

  OpsBuilder builder(main.getLoc(), main.getBody());
  for (BlockArgument input : main.getArguments()) {
    if (!tn::isBounded(input.getType()))
      continue;
    auto view = tn::ReshapeOp::create(builder, storageOf(input.getType()), input);
    input.replaceAllUsesExcept(view, view);
  }
  Operation *end = main.front().getTerminator();
  builder.setInsertionPoint(end);
  for (auto [output, type] : llvm::zip_equal(end->getOpOperands(), main.getResultTypes()))
    if (tn::isBounded(type))
      output.set(tn::ReshapeOp::create(builder, type, output.get()));
}

} // namespace

void lowerToLinalg(func::FuncOp main, Machines machines) {
  const Symbols symbols(main);
  SmallVector<Operation *> placed;
  main.walk([&](Operation *op) {
    if (op->hasAttr(exec::kDeviceAttr) && isa<tn::TnDialect>(op->getDialect()) &&
        !isa<tn::BindOp>(op))
      placed.push_back(op);
  });
  // Readers come first, while their operands still have extents.
  for (Operation *op : llvm::reverse(placed)) {
    if (auto extent = dyn_cast<tn::ExtentOp>(op))
      IRRewriter(op).replaceOp(op, symbols.valueOf(extent.getSymbol(), exec::deviceOf(op)));
    else if (!tn::isSequential(op) || isDegenerate(op))
      replaceByStatements(op, *machines[exec::deviceOf(op)]);
  }
  dropExtents(main);
}

} // namespace tenon
