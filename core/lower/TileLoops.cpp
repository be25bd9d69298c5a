#include "core/lower/TileLoops.h"

#include <mlir/Dialect/Affine/Utils.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {

/// Each size of a tile is a copy of its code, so those of a bounded loop are this many rows apart.
constexpr int64_t kRowStep = 4;

Value emitExtent(ImplicitLocOpBuilder &builder, AffineExpr extent, int64_t bound, ValueRange block,
                 ValueRange symbols) {
  Value value = affine::expandAffineExpr(builder, builder.getLoc(), extent, block, symbols);
  value = builder.createOrFold<MaxSIOp>(value, ConstantIndexOp::create(builder, 0));
  return builder.createOrFold<MinSIOp>(value, ConstantIndexOp::create(builder, bound));
}

TileLoops::TileLoops(ImplicitLocOpBuilder &builder, const LoopNest &nest, const Tiling &tiling,
                     ValueRange block, ValueRange symbols)
    : builder_(builder), nest_(nest), tiling_(tiling), block_(block) {
  for (auto [extent, bound] : llvm::zip_equal(nest.boundedExtents, nest.extents))
    extents_.push_back(extent ? emitExtent(builder, extent, bound, block, symbols) : Value());
}

Value TileLoops::tileCount(unsigned loop) {
  if (!extents_[loop])
    return constant(tiling_.tileCount(nest_, loop));
  const Value padded = apply<AddIOp>(extents_[loop], constant(tiling_.tiles[loop] - 1));
  return apply<DivUIOp>(padded, constant(tiling_.tiles[loop]));
}

Value TileLoops::constant(int64_t value) {
  return ConstantIndexOp::create(builder_, value);
}

/// A share is a range of the tiles in loop order. It is walked a row at a time, so that only the
/// start of a row pays for divisions. A bounded loop ends with the tile that holds its extent.
void TileLoops::forEachTile(Value part, Value parts, TileBody body) {
  Value total = constant(1);
  for (const unsigned loop : nest_.parallelLoops())
    total = apply<MulIOp>(total, tileCount(loop));
  const auto [begin, end] = evenShare(builder_, total, part, parts);

  Loops outer = llvm::filter_to_vector(
      nest_.parallelLoops(), [&](unsigned loop) { return tiling_.tileCount(nest_, loop) > 1; });
  const unsigned inner = outer.empty() ? nest_.parallelCount - 1 : outer.pop_back_val();
  Tile tile{Values(nest_.loopCount(), constant(0)), tiling_.tiles};
  Value rowStart = constant(0);
  auto visit = [&](Value column) {
    tile.indices[inner] = column;
    tile.isFirst =
        CmpIOp::create(builder_, CmpIPredicate::eq, apply<AddIOp>(rowStart, column), begin);
    splitRemainders(tile, 0, body);
  };
  if (outer.empty())
    return emitLoop(builder_, begin, end, visit);

  const Value one = constant(1);
  const Value columns = apply<MaxSIOp>(tileCount(inner), one);
  const Value endRow = apply<DivUIOp>(apply<AddIOp>(end, apply<SubIOp>(columns, one)), columns);
  emitLoop(builder_, apply<DivUIOp>(begin, columns), endRow, [&](Value row) {
    Value rest = row;
    for (const unsigned loop : llvm::reverse(llvm::drop_begin(outer))) {
      const Value count = tileCount(loop);
      tile.indices[loop] = apply<RemUIOp>(rest, count);
      rest = apply<DivUIOp>(rest, count);
    }
    tile.indices[outer.front()] = rest;
    rowStart = apply<MulIOp>(row, columns);
    if (matchPattern(parts, m_One()))
      return emitLoop(builder_, constant(0), tileCount(inner), visit);
    const Value first = apply<MaxSIOp>(apply<SubIOp>(begin, rowStart), constant(0));
    emitLoop(builder_, first, apply<MinSIOp>(apply<SubIOp>(end, rowStart), columns), visit);
  });
}

/// The tile that holds a bounded loop's extent takes the least of a few sizes that covers it.
void TileLoops::splitRemainders(Tile tile, unsigned loop, TileBody body) {
  if (loop == nest_.parallelCount)
    return body(tile);
  const OpBuilder::InsertionGuard guard(builder_);
  auto shrinkIf = [&](Value condition, int64_t size) {
    auto branch = scf::IfOp::create(builder_, condition, /*withElseRegion=*/true);
    Tile smaller = tile;
    smaller.sizes[loop] = size;
    builder_.setInsertionPointToStart(branch.thenBlock());
    splitRemainders(smaller, loop + 1, body);
    builder_.setInsertionPointToStart(branch.elseBlock());
  };

  const int64_t whole = tiling_.tiles[loop];
  if (const int64_t remainder = nest_.extents[loop] % whole) {
    const Value last = constant(tiling_.tileCount(nest_, loop) - 1);
    shrinkIf(CmpIOp::create(builder_, CmpIPredicate::eq, tile.indices[loop], last), remainder);
  }
  if (extents_[loop]) {
    const Value left =
        apply<SubIOp>(extents_[loop], apply<MulIOp>(tile.indices[loop], constant(whole)));
    const int64_t step = loop == nest_.lanes ? tiling_.width : kRowStep;
    for (int64_t size = step; size < whole; size += step)
      shrinkIf(CmpIOp::create(builder_, CmpIPredicate::sle, left, constant(size)), size);
  }
  splitRemainders(tile, loop + 1, body);
}

Values TileLoops::forEachStep(const Tile &tile, ValueRange initial, StepBody body) {
  return stepThrough(tile, nest_.parallelCount, initial, body);
}

Values TileLoops::stepThrough(Tile tile, unsigned firstLoop, ValueRange carried, StepBody body) {
  if (firstLoop == nest_.loopCount())
    return body(tile, carried);
  if (extents_[firstLoop])
    return stepToExtent(tile, firstLoop, carried, body);
  auto step = [&](Value index, ValueRange values) {
    tile.indices[firstLoop] = index;
    return stepThrough(tile, firstLoop + 1, values, body);
  };
  const int64_t wholeTiles = nest_.extents[firstLoop] / tiling_.tiles[firstLoop];
  const Value first = constant(0);
  const Value end = constant(wholeTiles);
  Values results =
      wholeTiles == 1 ? step(first, carried) : emitLoop(builder_, first, end, carried, step);

  tile.sizes[firstLoop] = nest_.extents[firstLoop] % tiling_.tiles[firstLoop];
  return tile.sizes[firstLoop] == 0 ? results : step(end, results);
}

/// Only the lanes loop has reduction tiles of several elements. The one that holds the extent is
/// masked, and is either whole or the remainder of the bound.
Values TileLoops::stepToExtent(Tile tile, unsigned loop, ValueRange carried, StepBody body) {
  auto run = [&](Value begin, Value end, ValueRange initial) {
    return emitLoop(builder_, begin, end, initial, [&](Value index, ValueRange values) {
      tile.indices[loop] = index;
      return stepThrough(tile, loop + 1, values, body);
    });
  };
  const int64_t size = tiling_.tiles[loop];
  const Value filled = apply<DivUIOp>(extents_[loop], constant(size));
  Values results = run(constant(0), filled, carried);
  if (size == 1)
    return results;

  const Value end = tileCount(loop);
  const Value whole = constant(nest_.extents[loop] / size);
  tile.validLanes = apply<RemUIOp>(extents_[loop], constant(size));
  if (nest_.extents[loop] >= size)
    results = run(filled, apply<MinSIOp>(end, whole), results);
  tile.sizes[loop] = nest_.extents[loop] % size;
  return tile.sizes[loop] == 0 ? results : run(whole, end, results);
}

Value TileLoops::offsetOf(const Access &access, const Tile &tile) {
  Value offset = constant(0);
  for (auto [index, step] : llvm::zip(block_, access.blockSteps))
    offset = apply<AddIOp>(offset, apply<MulIOp>(index, constant(step)));
  return apply<AddIOp>(offset, offsetOf(tiledAccess(nest_, tiling_, access), tile));
}

Value TileLoops::offsetOf(const TiledAccess &access, const Tile &tile) {
  Value offset = constant(access.offset);
  for (auto [index, step] : llvm::zip_equal(tile.indices, access.tileSteps))
    offset = apply<AddIOp>(offset, apply<MulIOp>(index, constant(step)));
  return offset;
}

} // namespace tenon
