// NonMaxSuppression. Each round picks the best box that is left in every class at once, and drops
// those that overlap it. So time and memory are linear in the boxes, with no table of all pairs.
#include "core/import/Coordinates.h"
#include "core/import/Loop.h"
#include "core/import/ops/Selections.h"

#include <cmath>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// Where boxes begin and end along each of their two axes.
struct Boxes {
  std::array<Value, 2> low;
  std::array<Value, 2> high;

  /// Reads [batch, count, 4], and aligns the first two axes with `axes` of `shape`.
  Boxes(Builder &b, Value list, bool isCentered, const Shape &shape, ArrayRef<int64_t> axes) {
    auto column = [&](int64_t index) { return b.spread(b.pick(list, 2, index), shape, axes); };
    for (int64_t axis : {0, 1}) {
      Value first = column(axis);
      Value second = column(axis + 2);
      Value half = b.map(Mul, {second, 0.5});
      low[axis] = isCentered ? b.map(Sub, {first, half}) : b.map(Min, {first, second});
      high[axis] = isCentered ? b.map(Add, {first, half}) : b.map(Max, {first, second});
    }
  }

  Value area(Builder &b) const {
    return b.map(Mul, {b.map(Sub, {high[0], low[0]}), b.map(Sub, {high[1], low[1]})});
  }
};

/// NaN for two empty boxes, which therefore passes no threshold.
Value intersectionOverUnion(Builder &b, const Boxes &first, const Boxes &second) {
  auto overlap = [&](int64_t axis) {
    Value low = b.map(Max, {first.low[axis], second.low[axis]});
    Value high = b.map(Min, {first.high[axis], second.high[axis]});
    return b.map(Max, {b.map(Sub, {high, low}), 0.0});
  };
  Value shared = b.map(Mul, {overlap(0), overlap(1)});
  return b.map(Div, {shared, b.map(Sub, {b.map(Add, {first.area(b), second.area(b)}), shared})});
}

/// For each class, the first of the best boxes that are left; if none is, the bound on their count.
Value pickBest(Builder &b, Value scores, Value isLeft) {
  Shape shape = shapeOf(scores);
  Extent none = shape[2].bound();
  Value best = b.reduce(ReduceKind::Max, b.map(Select, {isLeft, scores, -HUGE_VAL}), 2);
  Value isBest = b.map(And, {isLeft, b.map(Eq, {scores, b.restore(best, scores, 2)})});
  Value first = b.reduce(ReduceKind::Min, b.map(Select, {isBest, b.iota(shape, 2), none}), 2);
  return b.map(Min, {first, none});
}

Value isAnyTrue(Builder &b, Value mask) {
  Value flags = b.cast(mask, b.ops().getI32Type());
  return b.map(Gt, {b.reduce(ReduceKind::Max, flags, axisRange(0, rankOf(mask))), 0.0});
}

/// Lists the picks of [rounds, batch, classes] by batch, class and round.
Value listPicks(Node &node, Builder &b, Value picks, Extent none) {
  picks = b.transpose(picks, {1, 2, 0});
  Coordinates columns = trueCoordinates(node, b, b.map(Lt, {picks, none}));
  columns.back() = gatherAt(node, b, picks, columns);
  for (Value &column : columns)
    column = b.reshape(column, shapeOf(column) + 1);
  return b.concat(columns, 1);
}

} // namespace

Outputs convertNonMaxSuppression(Node &node, Builder &b) {
  Value boxes = b.widen(node.input(0));
  Value scores = b.widen(node.input(1));
  Shape shape = shapeOf(scores);
  if (!isFloat(boxes) || !isFloat(scores) || shape.size() != 3 ||
      !b.requireEqual(shapeOf(boxes), Shape{shape[0], shape[2], 4}))
    return b.refuse("the boxes {0} and the scores {1} must be floats of shapes [batch, count, 4] "
                    "and [batch, classes, count]",
                    describe(boxes.getType()), describe(scores.getType()));
  bool isCentered = node.flag("center_point_box");
  auto number = [&](size_t index, Type type) {
    Value given = node.input(index);
    return given ? b.cast(b.reshape(given, {}), type) : b.scalar(type, 0);
  };
  Type i64 = b.ops().getI64Type();
  Value limit = number(2, i64);
  Value threshold = number(3, elementTypeOf(boxes));
  Value isCandidate = node.input(4) ? b.map(Gt, {scores, number(4, elementTypeOf(scores))})
                                    : b.map(Eq, {scores, scores});

  Extent none = shape[2].bound();
  std::optional<Shape> known = node.peekExtents(limit);
  int64_t rounds = std::clamp<int64_t>(b.most(known ? known->front() : none), 0, none.bound());
  int64_t width = product(shape.first(2).bounds());
  if (rounds == 0 || width == 0)
    return b.iota({0, 3}, 0);

  auto iterate = [&](Value round, Data state) {
    Value isLeft = std::get<Value>(state[0]);
    Value pick = pickBest(b, scores, isLeft);
    Value picked = gatherAt(node, b, boxes, Coordinates{b.iota(shape.first(2), 0), pick});
    Value overlap = intersectionOverUnion(b, Boxes(b, picked, isCentered, shape, {0, 1}),
                                          Boxes(b, boxes, isCentered, shape, {0, 2}));
    Value isDropped = b.map(Or, {b.map(Gt, {overlap, threshold}),
                                 b.map(Eq, {b.iota(shape, 2), b.restore(pick, scores, 2)})});
    isLeft = b.map(And, {isLeft, b.map(Not, {isDropped})});
    Value picks = b.infer<tn::ScatterOp>(std::get<Value>(state[1]), b.reshape(round, 1),
                                         b.view(pick, {1, width}), StringAttr());
    return Step{{isLeft, picks}, isAnyTrue(b, isLeft)};
  };
  Value noPicks = b.broadcastTo(b.valueOf(none), {rounds, width});
  FailureOr<Data> last = buildLoop(
      node, b, {b.map(Min, {limit, Extent(rounds)}), nullptr, {isCandidate, noPicks}, iterate});
  if (failed(last))
    return failure();
  Value picks = b.view(std::get<Value>(last->back()), Shape(rounds) + shape.first(2));
  return listPicks(node, b, picks, none);
}

} // namespace tenon::importer
