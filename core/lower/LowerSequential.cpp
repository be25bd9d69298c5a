// Scans, sorts and scatters carry a dependence along one axis, so they are not loop nests to be
// tiled. Each becomes scalar loops, and the parts share its independent lines.

#include "core/lower/Buffers.h"
#include "core/lower/Loops.h"
#include "core/lower/Lower.h"
#include "core/lower/VectorArithmetic.h"
#include "core/schedule/Grid.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

using tn::MapKind;

/// A scan's or a sort's lines are independent, and so are a scatter's columns.
struct Lines {
  int64_t count;
  int64_t length;
};

Lines linesOf(Operation *primitive) {
  auto type = cast<ShapedType>(primitive->getResult(0).getType());
  if (auto scatter = dyn_cast<tn::ScatterOp>(primitive))
    return {type.getDimSize(1), scatter.getRows().getType().getDimSize(0)};
  const int64_t length = type.getDimSize(primitive->getAttrOfType<IntegerAttr>("axis").getInt());
  return {type.getNumElements() / length, length};
}

/// A piece is a line for each thread of a workgroup.
GridShare shareLines(Operation *primitive, const sdk::Workgroups &grid) {
  return shareOut(llvm::divideCeilSigned(linesOf(primitive).count, grid.threads),
                  grid.maxWorkgroups);
}

class SequentialEmitter {
public:
  /// `lines` are the begin and the end of those that it runs.
  SequentialEmitter(ImplicitLocOpBuilder &builder, func::FuncOp function,
                    std::pair<Value, Value> lines)
      : builder_(builder), arguments_(function.getArguments()), lines_(std::move(lines)) {}

  void emit(tn::ScanOp scan) {
    const Type element = scan.getType().getElementType();
    // A running total of 16-bit floats is kept in f32, and rounded only as it is stored.
    const Type total = element.isF16() || element.isBF16() ? builder_.getF32Type() : element;
    forEachLine(scan.getType(), scan.getAxis(), [&](const Line &line) {
      const Value identity = splatVector(builder_, tn::identityOf(scan.getKind(), total), 1);
      fold(constant(0), constant(line.length), identity, [&](Value index, Value sofar) {
        const Value position = positionOf(line, index);
        const Value next = load(scan.getInput(), position);
        sofar = mapVectors(builder_, tn::combinerOf(scan.getKind()), {sofar, next}, total, total);
        store(sofar, element, position);
        return sofar;
      });
    });
  }

  /// A heapsort of the positions, which needs no memory but the result.
  void emit(tn::SortOp sort) {
    forEachLine(sort.getType(), sort.getAxis(), [&](const Line &line) {
      const Value length = constant(line.length);
      forEach(constant(0), length, [&](Value slot) { setEntry(line, slot, slot); });
      const Value lastParent = constant(line.length / 2 - 1);
      forEach(constant(0), constant(line.length / 2),
              [&](Value done) { siftDown(sort, line, apply<SubIOp>(lastParent, done), length); });
      forEach(constant(1), length, [&](Value sorted) {
        const Value end = apply<SubIOp>(length, sorted);
        swapEntries(line, constant(0), end);
        siftDown(sort, line, constant(0), end);
      });
    });
  }

  /// The result starts as the data, whose memory it takes over. Updates may hit the same row, so
  /// the parts share the columns.
  void emit(tn::ScatterOp scatter) {
    const Type element = scatter.getType().getElementType();
    const int64_t width = scatter.getType().getDimSize(1);
    emitIf(builder_, compare(CmpIPredicate::slt, lines_.first, lines_.second), [&] {
      forEach(constant(0), constant(scatter.getRows().getType().getDimSize(0)), [&](Value update) {
        // It is tested before it becomes an index, which may have fewer bits.
        const Value wide = memref::LoadOp::create(builder_, bufferOf(scatter.getRows()), update);
        const Value rows =
            ConstantIntOp::create(builder_, wide.getType(), scatter.getType().getDimSize(0));
        emitIf(builder_, compare(CmpIPredicate::ult, wide, rows), [&] {
          const Value row = IndexCastOp::create(builder_, builder_.getIndexType(), wide);
          forEach(lines_.first, lines_.second, [&](Value column) {
            const Value position = linear(row, width, column);
            Value value = load(scatter.getUpdates(), linear(update, width, column));
            if (const std::optional<tn::ReduceKind> kind = scatter.getKind())
              value = mapVectors(builder_, tn::combinerOf(*kind),
                                 {load(result(), element, position), value}, element, element);
            store(value, element, position);
          });
        });
      });
    });
  }

private:
  /// The elements along one axis, at fixed indices of the others.
  struct Line {
    Value start;
    int64_t stride;
    int64_t length;
  };

  void forEachLine(ShapedType type, size_t axis, function_ref<void(const Line &)> body) {
    const int64_t length = type.getDimSize(axis);
    const int64_t stride = llvm::product_of(type.getShape().drop_front(axis + 1));
    forEach(lines_.first, lines_.second, [&](Value line) {
      const Value outer = apply<DivUIOp>(line, constant(stride));
      body(
          {linear(outer, length * stride, apply<RemUIOp>(line, constant(stride))), stride, length});
    });
  }

  /// Restores the heap in slots [0, end) under `root`. At a leaf, the remaining steps do nothing.
  void siftDown(tn::SortOp sort, const Line &line, Value root, Value end) {
    fold(constant(0), constant(llvm::Log2_64(line.length)), root, [&](Value, Value parent) {
      Value last = parent;
      for (const int64_t side : {1, 2}) {
        Value child = linear(parent, 2, constant(side));
        child = SelectOp::create(builder_, compare(CmpIPredicate::slt, child, end), child, last);
        const Value isLater = precedes(sort, line, entry(line, last), entry(line, child));
        last = SelectOp::create(builder_, isLater, child, last);
      }
      swapEntries(line, parent, last);
      return last;
    });
  }

  /// The total order on a line's positions: by value with NaN the largest, then by position.
  Value precedes(tn::SortOp sort, const Line &line, Value first, Value second) {
    const Type element = sort.getInput().getType().getElementType();
    auto holds = [&](MapKind kind, Value x, Value y) -> Value {
      const Value lanes = mapVectors(builder_, kind, {x, y}, element, builder_.getI1Type());
      return vector::ExtractOp::create(builder_, lanes, 0);
    };
    auto isLess = [&](Value x, Value y) {
      const Value onlyLastIsNaN = apply<AndIOp>(holds(MapKind::Eq, x, x), holds(MapKind::Ne, y, y));
      return apply<OrIOp>(holds(MapKind::Lt, x, y), onlyLastIsNaN);
    };
    Value x = load(sort.getInput(), positionOf(line, first));
    Value y = load(sort.getInput(), positionOf(line, second));
    if (sort.getDescending())
      std::swap(x, y);
    const Value isBefore = isLess(x, y);
    const Value differ = apply<OrIOp>(isBefore, isLess(y, x));
    return SelectOp::create(builder_, differ, isBefore, compare(CmpIPredicate::slt, first, second));
  }

  Value entry(const Line &line, Value slot) { return loadIndex(result(), positionOf(line, slot)); }

  void setEntry(const Line &line, Value slot, Value index) {
    const Value stored = IndexCastOp::create(builder_, builder_.getI64Type(), index);
    memref::StoreOp::create(builder_, stored, result(), positionOf(line, slot));
  }

  void swapEntries(const Line &line, Value first, Value second) {
    const Value saved = entry(line, first);
    setEntry(line, first, entry(line, second));
    setEntry(line, second, saved);
  }

  Value bufferOf(Value tensor) { return arguments_[cast<BlockArgument>(tensor).getArgNumber()]; }
  Value result() { return arguments_.drop_back(2).back(); }

  Value load(Value buffer, Type element, Value position) {
    const auto type = VectorType::get(1, storageTypeOf(element));
    return fromStorage(builder_, vector::LoadOp::create(builder_, type, buffer, position), element);
  }

  Value load(Value tensor, Value position) {
    return load(bufferOf(tensor), getElementTypeOrSelf(tensor), position);
  }

  Value loadIndex(Value buffer, Value position) {
    const Value stored = memref::LoadOp::create(builder_, buffer, position);
    return IndexCastOp::create(builder_, builder_.getIndexType(), stored);
  }

  void store(Value vector, Type element, Value position) {
    vector::StoreOp::create(builder_, toStorage(builder_, vector, element), result(), position);
  }

  Value constant(int64_t value) { return ConstantIndexOp::create(builder_, value); }

  template <typename Op>
  Value apply(Value lhs, Value rhs) {
    return builder_.createOrFold<Op>(lhs, rhs);
  }

  Value compare(CmpIPredicate predicate, Value lhs, Value rhs) {
    return CmpIOp::create(builder_, predicate, lhs, rhs);
  }

  Value linear(Value index, int64_t stride, Value offset) {
    return apply<AddIOp>(apply<MulIOp>(index, constant(stride)), offset);
  }

  Value positionOf(const Line &line, Value index) { return linear(index, line.stride, line.start); }

  void forEach(Value begin, Value end, function_ref<void(Value)> body) {
    emitLoop(builder_, begin, end, body);
  }

  void fold(Value begin, Value end, Value initial, function_ref<Value(Value, Value)> body) {
    emitLoop(builder_, begin, end, initial, [&](Value index, ValueRange carried) {
      return SmallVector{body(index, carried.front())};
    });
  }

  ImplicitLocOpBuilder &builder_;
  /// The inputs, the result, and two indices.
  ValueRange arguments_;
  std::pair<Value, Value> lines_;
};

std::pair<Value, Value> emitShare(ImplicitLocOpBuilder &builder, Operation *primitive,
                                  ValueRange indices, const sdk::Machine &machine) {
  const int64_t count = linesOf(primitive).count;
  if (!machine.workgroups)
    return evenShare(builder, ConstantIndexOp::create(builder, count), indices[0], indices[1]);
  const Value threads = ConstantIndexOp::create(builder, machine.workgroups->threads);
  const Value thread =
      AddIOp::create(builder, MulIOp::create(builder, indices[0], threads), indices[1]);
  return runOf(builder, count, thread, shareLines(primitive, *machine.workgroups).rounds);
}

} // namespace

int64_t sequentialIterations(Operation *primitive, const sdk::Workgroups &grid) {
  const int64_t length = linesOf(primitive).length;
  const int64_t lines = shareLines(primitive, grid).rounds;
  if (isa<tn::ScatterOp>(primitive))
    return length * (lines + 2) + 1;
  const int64_t sifting = (length + length / 2) * (llvm::Log2_64(length) + 2) + 2;
  return lines * (length + 2 + (isa<tn::SortOp>(primitive) ? sifting : 0)) + 1;
}

func::FuncOp lowerSequential(Operation *primitive, const sdk::Machine &machine) {
  auto original = primitive->getParentOfType<func::FuncOp>();
  func::FuncOp function = createLoopKernel(original, bufferTypesOf(original, {}));
  ImplicitLocOpBuilder builder(primitive->getLoc(), function.front().getTerminator());
  if (machine.workgroups)
    setGrid(function, shareLines(primitive, *machine.workgroups).workgroups,
            original.getNumArguments());
  const ValueRange indices = function.getArguments().take_back(2);
  SequentialEmitter emitter(builder, function, emitShare(builder, primitive, indices, machine));
  TypeSwitch<Operation *>(primitive).Case<tn::ScanOp, tn::SortOp, tn::ScatterOp>(
      [&](auto op) { emitter.emit(op); });
  return function;
}

} // namespace tenon
