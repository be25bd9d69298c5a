#include "core/lower/TileLoops.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {

Value TileLoops::constant(int64_t value) {
  return ConstantIndexOp::create(builder_, value);
}

/// A share is a range of the tiles in loop order. It is walked a row at a time, so that only the
/// start of a row pays for divisions.
void TileLoops::forEachTile(Value part, Value parts, TileBody body) {
  const auto [begin, end] =
      evenShare(builder_, schedule_.tileCount(nest_, schedule_.order), part, parts);

  Loops outer = llvm::filter_to_vector(
      schedule_.order, [&](unsigned loop) { return schedule_.tileCount(nest_, loop) > 1; });
  const unsigned inner = outer.empty() ? schedule_.order.back() : outer.pop_back_val();
  Tile tile{Values(nest_.loopCount(), constant(0)), schedule_.tiles};
  auto visit = [&](Value column) {
    tile.indices[inner] = column;
    splitRemainders(tile, 0, body);
  };
  if (outer.empty())
    return emitLoop(builder_, begin, end, visit);

  const int64_t columnCount = schedule_.tileCount(nest_, inner);
  const Value columns = constant(columnCount);
  const Value endRow = apply<DivUIOp>(apply<AddIOp>(end, constant(columnCount - 1)), columns);
  emitLoop(builder_, apply<DivUIOp>(begin, columns), endRow, [&](Value row) {
    Value rest = row;
    for (const unsigned loop : llvm::reverse(llvm::drop_begin(outer))) {
      const Value count = constant(schedule_.tileCount(nest_, loop));
      tile.indices[loop] = apply<RemUIOp>(rest, count);
      rest = apply<DivUIOp>(rest, count);
    }
    tile.indices[outer.front()] = rest;
    const Value rowStart = apply<MulIOp>(row, columns);
    const Value first = apply<MaxSIOp>(apply<SubIOp>(begin, rowStart), constant(0));
    emitLoop(builder_, first, apply<MinSIOp>(apply<SubIOp>(end, rowStart), columns), visit);
  });
}

void TileLoops::splitRemainders(Tile tile, unsigned firstLoop, TileBody body) {
  if (firstLoop == nest_.parallelCount)
    return body(tile);
  const int64_t remainder = nest_.extents[firstLoop] % schedule_.tiles[firstLoop];
  if (remainder == 0)
    return splitRemainders(tile, firstLoop + 1, body);

  const Value last = constant(schedule_.tileCount(nest_, firstLoop) - 1);
  const Value isLast = CmpIOp::create(builder_, CmpIPredicate::eq, tile.indices[firstLoop], last);
  auto branch = scf::IfOp::create(builder_, isLast, /*withElseRegion=*/true);
  const OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPointToStart(branch.elseBlock());
  splitRemainders(tile, firstLoop + 1, body);
  builder_.setInsertionPointToStart(branch.thenBlock());
  tile.sizes[firstLoop] = remainder;
  splitRemainders(tile, firstLoop + 1, body);
}

Values TileLoops::forEachStep(const Tile &tile, ValueRange initial, StepBody body) {
  return stepThrough(tile, nest_.parallelCount, initial, body);
}

Values TileLoops::stepThrough(Tile tile, unsigned firstLoop, ValueRange carried, StepBody body) {
  if (firstLoop == nest_.loopCount())
    return body(tile, carried);
  auto step = [&](Value index, ValueRange values) {
    tile.indices[firstLoop] = index;
    return stepThrough(tile, firstLoop + 1, values, body);
  };
  const int64_t wholeTiles = nest_.extents[firstLoop] / schedule_.tiles[firstLoop];
  const Value first = constant(0);
  const Value end = constant(wholeTiles);
  Values results =
      wholeTiles == 1 ? step(first, carried) : emitLoop(builder_, first, end, carried, step);

  tile.sizes[firstLoop] = nest_.extents[firstLoop] % schedule_.tiles[firstLoop];
  return tile.sizes[firstLoop] == 0 ? results : step(end, results);
}

Value TileLoops::offsetOf(const TiledAccess &access, const Tile &tile) {
  Value offset = constant(access.offset);
  for (auto [index, step] : llvm::zip_equal(tile.indices, access.tileSteps))
    offset = apply<AddIOp>(offset, apply<MulIOp>(index, constant(step)));
  return offset;
}

Value TileLoops::progressOf(const Tile &step) {
  Value progress = constant(0);
  for (const unsigned loop : nest_.reductionLoops())
    progress = apply<AddIOp>(progress, step.indices[loop]);
  return progress;
}

} // namespace tenon
