#include "core/lower/StepEmitter.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {
namespace {

using Axis = Instruction::Axis;

SmallVector<unsigned, 5> operandsOf(const Dataflow::Step &step) {
  auto operands = to_vector<5>(step.sources);
  operands.push_back(step.target);
  return operands;
}

} // namespace

tile::ViewType flatViewType(int64_t size, Type element, unsigned memory) {
  return tile::ViewType::get(element.getContext(), {size}, element, {1}, memory);
}

StepEmitter::StepEmitter(ImplicitLocOpBuilder &builder, const TilePlan &plan,
                         const Buffers &buffers, ValueRange block)
    : builder_(builder), plan_(plan), indices_(builder), block_(block) {
  for (auto [buffer, ring] : llvm::zip_equal(plan.dataflow.buffers, plan.rings)) {
    if (buffer.access) {
      storage_.push_back(buffers.of(*buffer.access));
      continue;
    }
    const int64_t size = buffer.tableSize > 1 ? buffer.tableSize : ring.slots() * ring.slotElements;
    const Type type = flatViewType(size, buffer.element, buffer.memory);
    storage_.push_back(tile::AllocOp::create(builder, type, ring.address));
  }
}

void StepEmitter::emit(const Step &step, const TilePosition &position) {
  if (step.kind == Step::Kind::Claim)
    return;
  const Instruction instruction = *Instruction::of(plan_, step, position.sizes);
  const Offsets starts = llvm::map_to_vector<5>(
      operandsOf(step), [&](unsigned buffer) { return offsetOf(buffer, step, position); });
  repeat(instruction.repeats, starts, [&](const Offsets &offsets) {
    if (step.kind == Step::Kind::Contract)
      emitProduct(step, instruction.axes, offsets, position);
    else
      emitOnce(step, instruction.axes, offsets, position);
  });
}

void StepEmitter::repeat(ArrayRef<Axis> axes, const Offsets &offsets,
                         function_ref<void(const Offsets &)> body) {
  if (axes.empty())
    return body(offsets);
  indices_.loop(indices_.constant(0), indices_.constant(axes.front().size), [&](Value index) {
    Offsets moved;
    for (auto [offset, stride] : llvm::zip_equal(offsets, axes.front().strides))
      moved.push_back(indices_.add(offset, indices_.mul(index, stride)));
    repeat(axes.drop_front(), moved, body);
  });
}

void StepEmitter::emitOnce(const Step &step, ArrayRef<Axis> axes, const Offsets &offsets,
                           const TilePosition &position) {
  SmallVector<Value> sources;
  for (auto [operand, buffer] : llvm::enumerate(operandsOf(step))) {
    const bool isTarget = operand == step.sources.size();
    SmallVector<int64_t> shape;
    SmallVector<int64_t> strides;
    for (const Axis &axis : axes) {
      shape.push_back(isTarget && axis.isReduced() ? 1 : axis.size);
      strides.push_back(axis.strides[operand]);
    }
    sources.push_back(view(buffer, offsets[operand], shape, strides));
  }
  const Value target = sources.pop_back_val();

  ImplicitLocOpBuilder builder(step.location, builder_);
  if (step.kind == Step::Kind::Fill) {
    tile::FillOp::create(builder, target, step.value, step.engine);
    return;
  }
  const std::optional<Access> &access = plan_.dataflow.buffers[step.sources.front()].access;
  if (step.kind == Step::Kind::Map)
    tile::MapOp::create(builder, step.operation, sources, target, step.engine);
  else if (step.kind == Step::Kind::Reduce)
    tile::ReduceOp::create(builder, step.operation, sources[0], target, step.engine);
  else if (step.kind == Step::Kind::Gather)
    tile::GatherOp::create(builder, sources[0], sources[1], target,
                           access ? access->indirections.front().second : 1, step.engine);
  else if (access && !access->borders.empty())
    tile::PadOp::create(builder, sources[0], boundsOf(axes, position), target, access->borderValue,
                        step.engine);
  else
    tile::CopyOp::create(builder, sources[0], target, step.engine);
}

/// The first product of a reduction overwrites the accumulator, and the others add to it.
void StepEmitter::emitProduct(const Step &step, ArrayRef<Axis> axes, const Offsets &offsets,
                              const TilePosition &position) {
  const int64_t m = axes[0].size;
  const int64_t n = axes[1].size;
  const int64_t k = axes[2].size;
  const Value lhs = view(step.sources[0], offsets[0], {m, k}, {k, 1});
  const Value rhs = view(step.sources[1], offsets[1], {k, n}, {n, 1});
  const Value target = view(step.target, offsets[2], {m, n}, {n, 1});
  auto contract = [&](bool accumulate) {
    tile::ContractOp::create(builder_, lhs, rhs, target, accumulate, step.engine);
  };
  indices_.ifEqual(
      numberAmong(plan_.dataflow.loopsAround(step.phase), position), indices_.constant(0),
      [&] { contract(false); }, [&] { contract(true); });
}

Value StepEmitter::offsetOf(unsigned index, const Step &step, const TilePosition &position) {
  const Dataflow::Buffer &buffer = plan_.dataflow.buffers[index];
  if (buffer.access) {
    const TiledAccess access = tiledAccess(plan_.nest, plan_.tiling, *buffer.access);
    return advance(access.offset, buffer.access->blockSteps, access.tileSteps, position);
  }
  const TilePlan::Ring &ring = plan_.rings[index];
  const Value filling = indices_.add(
      indices_.mul(indices_.div(position.number, ring.tileRun), ring.fillingsPerTile),
      numberAmong(plan_.dataflow.loopsAround(plan_.dataflow.phaseOf(buffer)), position));
  Value offset = indices_.mul(indices_.rem(filling, ring.slots()), ring.slotElements);
  if (step.phase != Phase::Inner)
    return offset;

  const Layout layout(plan_, buffer, position.sizes);
  for (const unsigned loop : buffer.wholeLoops)
    offset = indices_.add(offset, indices_.mul(position.indices[loop],
                                               layout.strides[loop] * plan_.tiling.tiles[loop]));
  return offset;
}

SmallVector<Value> StepEmitter::boundsOf(ArrayRef<Axis> axes, const TilePosition &position) {
  SmallVector<Value> bounds;
  for (const Axis &axis : axes) {
    if (!axis.border) {
      bounds.append({indices_.constant(0), indices_.constant(axis.size)});
      continue;
    }
    const Value first =
        advance(axis.border->start, axis.border->blockSteps,
                computeElementwiseMul(axis.border->steps, plan_.tiling.tiles), position);
    // This rounds up, unless the bound is negative anyway.
    for (const int64_t edge : {int64_t{0}, *axis.border->size})
      bounds.push_back(
          indices_.div(indices_.sub(indices_.constant(edge + axis.step - 1), first), axis.step));
  }
  return bounds;
}

Value StepEmitter::numberAmong(const Loops &loops, const TilePosition &position) {
  Value number = indices_.constant(0);
  for (const unsigned loop : loops)
    number = indices_.add(indices_.mul(number, plan_.tiling.tileCount(plan_.nest, loop)),
                          position.indices[loop]);
  return number;
}

/// The terms go from the outermost loop, so that each partial sum can be hoisted.
Value StepEmitter::advance(int64_t start, ArrayRef<int64_t> blockSteps, ArrayRef<int64_t> steps,
                           const TilePosition &position) {
  Value sum = indices_.constant(start);
  for (auto [index, step] : llvm::zip(block_, blockSteps))
    sum = indices_.add(sum, indices_.mul(index, step));
  const Loops parallel = plan_.nest.parallelLoops();
  const Loops reduction = plan_.dataflow.loopsAround(Phase::Inner);
  for (const unsigned loop : llvm::concat<const unsigned>(parallel, reduction))
    sum = indices_.add(sum, indices_.mul(position.indices[loop], steps[loop]));
  return sum;
}

Value StepEmitter::view(unsigned buffer, Value offset, ArrayRef<int64_t> shape,
                        ArrayRef<int64_t> strides) {
  const Dataflow::Buffer &viewed = plan_.dataflow.buffers[buffer];
  auto type = builder_.getType<tile::ViewType>(shape, viewed.element, strides, viewed.memory);
  return tile::ViewOp::create(builder_, type, storage_[buffer], offset);
}

} // namespace tenon
