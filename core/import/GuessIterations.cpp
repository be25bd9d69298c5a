// Finds where a loop's condition must fail, by building single iterations far into the loop. Their
// state continues the counters and shapes of the first iterations, and is otherwise unknown.

#include "core/import/Drafts.h"
#include "core/import/Loop.h"
#include "core/import/Subgraphs.h"

using namespace mlir;

namespace tenon::importer {
namespace {

constexpr int64_t kLargestGuess = 1 << 20;

/// What each iteration adds to a tensor of the state.
struct Trend {
  Sizes shape;
  /// Only for a counter.
  std::optional<int64_t> value;
};

/// The step between sizes that are evenly spaced.
std::optional<int64_t> stepOf(Extent first, Extent second, Extent third) {
  Extent step = second - first;
  return step.isStatic() && third - second == step ? std::optional(step.bound()) : std::nullopt;
}

class Guesser {
public:
  Guesser(Node &node, Builder &b, const Loop &loop)
      : node_(node), b_(b), drafts_(node.subgraphs().drafts()), loop_(loop) {}

  void run(Iterations &iterations);

private:
  void findTrends();
  std::optional<int64_t> findBound();
  Trend trendOf(Value first, Value second, Value third);
  Value extrapolate(Value initial, const Trend &trend, int64_t number);
  /// Nothing if iteration `number` cannot be built.
  std::optional<bool> isSureToBeLast(int64_t number);

  Node &node_;
  Builder &b_;
  Drafts &drafts_;
  const Loop &loop_;
  SmallVector<std::optional<Trend>> trends_;
  /// Whether the model may be specialized on inputs that the condition reads.
  bool readsInputs_ = false;
};

void Guesser::findTrends() {
  Data second = loop_.iterate(b_.valueOf(Extent(0)), loop_.initial).state;
  Data third = b_.hasFailed() ? Data() : loop_.iterate(b_.valueOf(1), second).state;
  if (b_.hasFailed())
    return;
  for (auto [trend, x, y, z] : llvm::zip_equal(trends_, loop_.initial, second, third))
    if (isTensor(x) && isTensor(y) && isTensor(z))
      trend = trendOf(std::get<Value>(x), std::get<Value>(y), std::get<Value>(z));
}

Trend Guesser::trendOf(Value first, Value second, Value third) {
  Trend trend;
  for (auto [x, y, z] : llvm::zip(shapeOf(first), shapeOf(second), shapeOf(third)))
    trend.shape.push_back(stepOf(x, y, z).value_or(0));
  auto peek = [&](Value value) { return node_.peekExtents(value).value_or(Shape()); };
  Shape values = peek(first) + peek(second) + peek(third);
  if (values.size() == 3 && llvm::all_equal({first.getType(), second.getType(), third.getType()}) &&
      shapeOf(first).elementCount() == 1 && !elementTypeOf(first).isInteger(1))
    trend.value = stepOf(values[0], values[1], values[2]);
  return trend;
}

Value Guesser::extrapolate(Value initial, const Trend &trend, int64_t number) {
  if (trend.value)
    return b_.map(tn::MapKind::Add, {initial, Extent(*trend.value) * number});
  Shape shape = shapeOf(initial);
  for (auto [size, step] : llvm::zip(shape, trend.shape))
    size = b_.max(size + Extent(step) * number, 0);
  Block &block = *b_.ops().getInsertionBlock();
  Value unknown = block.addArgument(tn::tensorOf({}, elementTypeOf(initial)), b_.location());
  return b_.broadcastTo(unknown, shape);
}

std::optional<bool> Guesser::isSureToBeLast(int64_t number) {
  std::optional<bool> isLast;
  drafts_.rehearse([&] {
    Data state = loop_.initial;
    for (auto [datum, trend] : llvm::zip_equal(state, trends_))
      if (trend)
        datum = extrapolate(std::get<Value>(datum), *trend, number);
    Value condition = b_.hasFailed() ? nullptr : loop_.iterate(b_.valueOf(number), state).condition;
    if (b_.hasFailed())
      return;
    isLast = condition && (readsInputs_ ? node_.findExtents(condition)
                                        : node_.peekExtents(condition)) == Shape(0);
  });
  return isLast;
}

std::optional<int64_t> Guesser::findBound() {
  // Past the loop's end, its body may not even fit its tables.
  auto mayGoOn = [&](int64_t number) { return isSureToBeLast(number) == false; };
  if (mayGoOn(kLargestGuess))
    return std::nullopt;
  int64_t last = *llvm::partition_point(llvm::seq(kLargestGuess + 1), mayGoOn);
  return isSureToBeLast(last) == true ? std::optional(last + 1) : std::nullopt;
}

void Guesser::run(Iterations &iterations) {
  trends_.resize(loop_.initial.size());
  drafts_.rehearse([&] { findTrends(); });
  for (auto [index, trend] : llvm::enumerate(trends_))
    if (trend && trend->value)
      iterations.counters[index] = *trend->value;

  for (bool readsInputs : {false, true}) {
    if (iterations.most || !loop_.condition)
      return;
    readsInputs_ = readsInputs;
    iterations.most = findBound();
    iterations.isGuess = true;
  }
}

} // namespace

void guessIterations(Node &node, Builder &b, const Loop &loop, Iterations &iterations) {
  Guesser(node, b, loop).run(iterations);
}

} // namespace tenon::importer
