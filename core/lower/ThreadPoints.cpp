#include "core/lower/ThreadPoints.h"

#include "core/lower/TileLoops.h"
#include "core/schedule/Workgroup.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

/// Whether moving along any loop but `along` keeps a vector aligned.
bool keepsAlignment(ArrayRef<int64_t> strides, unsigned along, int64_t width) {
  return llvm::all_of(llvm::enumerate(strides), [&](auto stride) {
    return stride.index() == along || stride.value() % width == 0;
  });
}

bool isAligned(const Access &access, const TiledAccess &tiled, const Point &point) {
  auto isMultiple = [&](int64_t step) { return step % point.width == 0; };
  return isMultiple(tiled.offset) && keepsAlignment(tiled.strides, point.along, point.width) &&
         llvm::all_of(tiled.tileSteps, isMultiple) && llvm::all_of(access.blockSteps, isMultiple) &&
         llvm::all_of(llvm::make_second_range(access.indirections), isMultiple);
}

} // namespace

void WorkgroupContext::emitBarrier(ImplicitLocOpBuilder &builder) const {
  if (machine.workgroups->threads > 1)
    gpu::BarrierOp::create(builder);
}

ThreadPoints::ThreadPoints(ImplicitLocOpBuilder &builder, const LoopNest &nest,
                           const Tiling &tiling, const WorkgroupContext &context)
    : builder_(builder), nest_(nest), tiling_(tiling), context_(context) {
  for (auto [bound, shortened, extent] :
       llvm::zip_equal(nest.extents, nest.shortExtents, nest.boundedExtents)) {
    Value &limit = limits_.emplace_back(constant(bound));
    if (shortened != bound)
      limit = SelectOp::create(builder, context.isShort, constant(shortened), limit);
    extents_.push_back(extent ? emitExtent(builder, extent, bound, context.block, context.symbols)
                              : Value());
  }
}

Value ThreadPoints::constant(int64_t value) {
  return ConstantIndexOp::create(builder_, value);
}

Value ThreadPoints::both(Value first, Value second) {
  if (first && second)
    return apply<AndIOp>(first, second);
  return first ? first : second;
}

bool ThreadPoints::overhangs(unsigned loop) const {
  return nest_.extents[loop] % tiling_.tiles[loop] != 0 ||
         nest_.shortExtents[loop] != nest_.extents[loop];
}

Value ThreadPoints::isInside(const Point &point, ArrayRef<unsigned> loops) {
  Value holds;
  for (const unsigned loop : loops) {
    const bool endsEarly = extents_[loop] && !nest_.isParallel(loop);
    if (endsEarly || overhangs(loop))
      holds =
          both(holds, CmpIOp::create(builder_, CmpIPredicate::slt, valueOf(indexOf(point, loop)),
                                     (endsEarly ? extents_ : limits_)[loop]));
  }
  return holds;
}

Value ThreadPoints::isNeeded(ValueRange tiles) {
  Value holds;
  for (const unsigned loop : nest_.parallelLoops())
    if (extents_[loop])
      holds =
          both(holds, CmpIOp::create(builder_, CmpIPredicate::slt, tiles[loop], tileCount(loop)));
  return holds;
}

Value ThreadPoints::tileCount(unsigned loop) {
  if (!extents_[loop])
    return constant(tiling_.tileCount(nest_, loop));
  const Value padded = apply<AddIOp>(extents_[loop], constant(tiling_.tiles[loop] - 1));
  return apply<DivUIOp>(padded, constant(tiling_.tiles[loop]));
}

Offset ThreadPoints::indexOf(const Point &point, unsigned loop) {
  Offset index = point.offsets[loop];
  advance(index, {point.tiles[loop]}, tiling_.tiles[loop]);
  return index;
}

Offset ThreadPoints::clampedIndexOf(const Point &point, unsigned loop) {
  if (!overhangs(loop))
    return indexOf(point, loop);
  const Value last = apply<SubIOp>(limits_[loop], constant(loop == point.along ? point.width : 1));
  return {apply<MinSIOp>(valueOf(indexOf(point, loop)), last)};
}

Value ThreadPoints::valueOf(const Offset &offset) {
  return apply<AddIOp>(offset.base, constant(offset.constant));
}

void ThreadPoints::advance(Offset &position, const Offset &index, int64_t stride) {
  position.base = apply<AddIOp>(position.base, apply<MulIOp>(index.base, constant(stride)));
  position.constant += index.constant * stride;
}

Array ThreadPoints::arrayOf(const Access &access, Type element) const {
  if (!access.isLocal)
    return {context_.buffers.of(access), element};
  const Locals::Tensor &local = context_.locals->tensors.find(access.tensor)->second;
  return {context_.scratchpad, element, local.address / kWordBytes, llvm::product_of(local.shape)};
}

Place ThreadPoints::spread(const Offset &first, int64_t stride, int64_t width) {
  Place place{.width = width, .isRepeated = stride == 0};
  for (const int64_t lane : llvm::seq(stride == 0 || stride == 1 ? 1 : width))
    place.positions.push_back(valueOf({first.base, first.constant + lane * stride}));
  return place;
}

Place ThreadPoints::placeInTile(ArrayRef<int64_t> strides, const Point &point) {
  Offset position{constant(0)};
  for (auto [offset, stride] : llvm::zip_equal(point.offsets, strides))
    advance(position, offset, stride);
  Place place = spread(position, strides[point.along], point.width);
  place.isAligned = keepsAlignment(strides, point.along, point.width);
  return place;
}

/// The reduction loops come last, so that what the others add is computed outside them. A panel
/// ends in zeros, so its lanes need no clamp.
Place ThreadPoints::placeOf(const Access &access, const Point &point, Expression *indices) {
  const TiledAccess tiled = tiledAccess(nest_, tiling_, access);
  Offset position{constant(0), tiled.offset};
  for (auto [index, step] : llvm::zip(context_.block, access.blockSteps))
    advance(position, {index}, step);
  for (auto [loop, stride] : llvm::enumerate(tiled.strides)) {
    if (access.isPacked && loop == nest_.lanes) {
      advance(position, {point.tiles[loop]}, tiled.tileSteps[loop]);
      advance(position, point.offsets[loop], stride);
    } else if (stride != 0) {
      advance(position, clampedIndexOf(point, loop), stride);
    }
  }

  auto gathered = [&](int64_t lane) {
    Offset moved = position;
    for (auto [index, stride] : access.indirections) {
      const Value row = vector::ExtractOp::create(builder_, (*indices)(index), lane);
      advance(moved, {IndexCastOp::create(builder_, builder_.getIndexType(), row)}, stride);
    }
    moved.constant += lane * tiled.strides[point.along];
    return moved;
  };
  if (nest_.gathersAlong(access, point.along)) {
    auto positionOf = [&](int64_t lane) { return valueOf(gathered(lane)); };
    return {llvm::map_to_vector<1>(llvm::seq(point.width), positionOf), point.width};
  }
  const sdk::Machine &machine = context_.machine;
  const uint64_t widest = machine.memories[*machine.findMemory(TENON_MEMORY_REGISTERS)].alignment;
  Place place = spread(gathered(0), tiled.strides[point.along], point.width);
  place.isAligned = machine.memories.front().alignment >= widest && isAligned(access, tiled, point);
  return place;
}

Value ThreadPoints::read(Value value, const Point &point, Expression &indices) {
  const Access &access = nest_.read(value);
  const Place place = placeOf(access, point, &indices);
  if (access.tensor)
    return loadVector(builder_, arrayOf(access, value.getType()), place);

  auto positionOf = [&](int64_t lane) -> Value {
    const Value position = valueOf({place.positions.front(), lane * access.strides[point.along]});
    return IndexCastOp::create(builder_, value.getType(), position);
  };
  return vector::FromElementsOp::create(builder_, VectorType::get(point.width, value.getType()),
                                        llvm::map_to_vector(llvm::seq(point.width), positionOf));
}

void ThreadPoints::write(Value vector, const Access &access, const Point &point) {
  storeVector(builder_, vector, arrayOf(access, nest_.stored.getType()),
              placeOf(access, point, nullptr));
}

} // namespace tenon
