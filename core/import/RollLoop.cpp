// A `tn.loop` carries values of fixed types, which depend on what its body does with them. So the
// body is built in rounds, each with wider forms, until its results fit those of its arguments.

#include "core/import/Drafts.h"
#include "core/import/Form.h"
#include "core/import/Loop.h"
#include "core/import/Sequences.h"
#include "core/import/Subgraphs.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr int kMostRounds = 8;

/// One datum of the state.
struct Slot {
  /// Nothing while the body seems to leave a sequence or an empty optional as it is.
  std::optional<Form> form;
  /// For each dimension of the form, the most that an iteration adds.
  Sizes growth;
};

/// One version of the body.
struct Body {
  Block &block;
  /// The loop's operands.
  SmallVector<Value> initial{};
  Value number{};
  Data entered{};
  Step step{};
  bool alwaysGoesOn = false;
  bool provesCounters = true;
};

/// How much longer `after` is than `before` along a dimension of their form, if that is fixed.
std::optional<int64_t> increase(const Datum &before, const Datum &after, size_t dimension) {
  if (isSequence(before)) {
    const auto *from = std::get_if<Stack>(&before);
    const auto *to = std::get_if<Stack>(&after);
    return to && to->base == from->base ? std::optional(to->added - from->added) : std::nullopt;
  }
  Extent change =
      shapeOf(std::get<Value>(after))[dimension] - shapeOf(std::get<Value>(before))[dimension];
  return change.isStatic() ? std::optional(change.bound()) : std::nullopt;
}

class LoopRoller {
public:
  LoopRoller(Node &node, Builder &b, const Loop &loop, Iterations iterations)
      : node_(node), b_(b), drafts_(node.subgraphs().drafts()), loop_(loop),
        iterations_(std::move(iterations)), firstInnerSymbol_(b.symbolCount()),
        slots_(loop.initial.size()) {}

  FailureOr<Data> run();

private:
  Body buildBody();
  Value counterAt(size_t index, Value number);
  bool proveCounters(const Body &body);
  Datum enter(size_t index, ValueRange &arguments);
  FailureOr<bool> widen(size_t index, const Datum &result, bool extrapolates);
  LogicalResult makeRoom(size_t index, size_t dimension, int64_t growth, Form &form);
  Data finish(const Body &body);
  void checkRoom(const Body &body, size_t index, Value goesOn);
  Datum withKnownSizes(const Body &body, size_t index, Datum result);

  SmallVector<Value> pack(Value condition, Value number, ArrayRef<Datum> state);
  Value sizeOf(const Datum &datum, size_t dimension);
  void checkIf(Value applies, Value size, int64_t most, const Twine &message);
  /// Even a loop that never runs has a body.
  int64_t mostIterations() const { return std::max<int64_t>(*iterations_.most, 1); }

  Node &node_;
  Builder &b_;
  Drafts &drafts_;
  const Loop &loop_;
  Iterations iterations_;
  size_t firstInnerSymbol_;
  SmallVector<Slot> slots_;
};

FailureOr<Data> LoopRoller::run() {
  for (auto [slot, datum] : llvm::zip_equal(slots_, loop_.initial))
    if (isTensor(datum))
      slot.form = Form::of(b_, datum, firstInnerSymbol_);

  for (int count : llvm::seq(kMostRounds)) {
    Body body = buildBody();
    if (b_.hasFailed())
      return failure();
    bool fits = body.provesCounters;
    for (auto [index, result] : llvm::enumerate(body.step.state)) {
      // A size that exceeds its bound once may have been replaced. One that does so again grows.
      FailureOr<bool> hasWidened = widen(index, result, /*extrapolates=*/count % 2 == 1);
      if (failed(hasWidened))
        return failure();
      fits = fits && !*hasWidened;
    }
    if (fits)
      return finish(body);
  }
  return b_.refuse("the shapes of its state do not settle");
}

/// The values that are carried into iteration `number`.
SmallVector<Value> LoopRoller::pack(Value condition, Value number, ArrayRef<Datum> state) {
  Value goesOn = condition ? condition : b_.scalar(b_.ops().getI1Type(), 1);
  if (loop_.tripCount)
    goesOn = b_.map(And, {goesOn, b_.map(Lt, {number, loop_.tripCount})});
  SmallVector<Value> values = {goesOn, number};
  for (auto [slot, datum] : llvm::zip_equal(slots_, state))
    if (slot.form)
      slot.form->pack(b_, datum, values);
  return values;
}

Body LoopRoller::buildBody() {
  Body body{drafts_.newBlock()};
  body.initial = pack(loop_.condition, b_.valueOf(Extent(0)), loop_.initial);
  for (Value value : body.initial)
    body.block.addArgument(value.getType(), b_.location());

  b_.inBlock(body.block, [&] {
    // As a symbol, the number can be the start or the end of a slice.
    body.number = body.block.getArgument(1);
    if (iterations_.most)
      body.number = b_.valueOf(b_.bind(body.number, 0, mostIterations() - 1));
    ValueRange arguments = body.block.getArguments().drop_front(2);
    for (size_t index : llvm::seq(slots_.size())) {
      body.entered.push_back(enter(index, arguments));
      if (iterations_.counters.contains(index))
        body.entered.back() = counterAt(index, body.number);
    }
    if (!b_.hasFailed())
      body.step = loop_.iterate(body.number, body.entered);
    body.provesCounters = !b_.hasFailed() && proveCounters(body);
    body.alwaysGoesOn = peekCondition(node_, body.step.condition) == true;
  });
  return body;
}

Value LoopRoller::counterAt(size_t index, Value number) {
  Value first = std::get<Value>(loop_.initial[index]);
  Value added = b_.map(Mul, {number, Extent(iterations_.counters.at(index))});
  return b_.map(Add, {first, b_.cast(added, elementTypeOf(first))});
}

/// Proves by induction that the counters follow the iteration's number, or forgets one that may
/// not.
bool LoopRoller::proveCounters(const Body &body) {
  for (size_t index : llvm::seq(slots_.size())) {
    if (!iterations_.counters.contains(index))
      continue;
    Value expected = counterAt(index, b_.map(Add, {body.number, 1.0}));
    const auto *actual = std::get_if<Value>(&body.step.state[index]);
    if (!actual || !*actual || actual->getType() != expected.getType() ||
        node_.peekExtents(b_.map(Sub, {*actual, expected})) != Shape(0)) {
      iterations_.counters.erase(index);
      return false;
    }
  }
  return true;
}

/// What enters the body leaves room for one more iteration's growth.
Datum LoopRoller::enter(size_t index, ValueRange &arguments) {
  const Slot &slot = slots_[index];
  if (!slot.form)
    return loop_.initial[index];
  Form form = *slot.form;
  for (auto [dimension, growth] : llvm::zip(form.dimensions, slot.growth))
    dimension.most -= growth;
  return form.unpack(b_, arguments);
}

/// Makes a slot fit `result`, and says whether it had to change.
FailureOr<bool> LoopRoller::widen(size_t index, const Datum &result, bool extrapolates) {
  Slot &slot = slots_[index];
  if (!slot.form && isSame(loop_.initial[index], result))
    return false;
  FailureOr<Form> before =
      slot.form ? *slot.form : Form::of(b_, loop_.initial[index], firstInnerSymbol_);
  FailureOr<Form> after = Form::of(b_, result, firstInnerSymbol_);
  if (failed(before) || failed(after))
    return failure();
  after->room = 0;
  FailureOr<Form> joined = Form::join(b_, *before, *after);
  if (failed(joined))
    return failure();

  slot.growth.resize(before->dimensions.size());
  for (auto [axis, old, wider] : llvm::enumerate(before->dimensions, joined->dimensions)) {
    if (wider.least < old.least)
      wider.least = 0;
    if (wider.most == old.most)
      continue;
    if (slot.growth[axis] > 0)
      return b_.refuse("its state grows by more in each iteration than in the one before");
    if (extrapolates && !old.shared &&
        failed(makeRoom(index, axis, wider.most - old.most, *joined)))
      return failure();
  }
  return std::exchange(slot.form, *joined) != *joined;
}

/// Gives a dimension of `form` room for `growth` in every iteration.
LogicalResult LoopRoller::makeRoom(size_t index, size_t dimension, int64_t growth, Form &form) {
  if (!iterations_.most)
    return b_.refuse("what it collects needs a bound: give the loop a trip count, as a constant or "
                     "as an input whose value is given when the model is compiled");
  int64_t initial =
      Form::of(b_, loop_.initial[index], firstInnerSymbol_)->dimensions[dimension].most;
  int64_t &most = form.dimensions[dimension].most;
  // The first iteration may do more than grow, as when it fills a cache with a prompt.
  int64_t afterFirst = std::max(most - growth, initial + growth);
  most = std::max(most, (Extent(growth) * (mostIterations() - 1) + afterFirst).bound());
  slots_[index].growth[dimension] = growth;
  return success();
}

Value LoopRoller::sizeOf(const Datum &datum, size_t dimension) {
  return isSequence(datum) ? lengthOf(b_, datum)
                           : b_.valueOf(shapeOf(std::get<Value>(datum))[dimension]);
}

void LoopRoller::checkIf(Value applies, Value size, int64_t most, const Twine &message) {
  b_.check(b_.map(Or, {b_.map(Not, {applies}), b_.map(Le, {size, Extent(most)})}), message);
}

/// A size that does not grow steadily is not proved to leave room for the next iteration.
void LoopRoller::checkRoom(const Body &body, size_t index, Value goesOn) {
  const Datum &result = body.step.state[index];
  for (auto [dimension, growth] : llvm::enumerate(slots_[index].growth)) {
    if (growth == 0 || increase(body.entered[index], result, dimension))
      continue;
    int64_t most = slots_[index].form->dimensions[dimension].most;
    checkIf(goesOn, sizeOf(result, dimension), most - growth,
            "a size of the loop's state has outgrown its bound of " + Twine(most));
  }
}

Data LoopRoller::finish(const Body &body) {
  Value counter = body.block.getArgument(1);
  SmallVector<Value> next;
  b_.inBlock(body.block, [&] {
    next = pack(body.step.condition, b_.map(Add, {counter, 1.0}), body.step.state);
    if (iterations_.isGuess)
      checkIf(next[0], next[1], mostIterations() - 1,
              "the loop goes on past its bound of " + Twine(mostIterations()) + " iterations");
    for (size_t index : llvm::seq(slots_.size()))
      checkRoom(body, index, next[0]);
  });
  bool makesAllTrips =
      iterations_.trips && peekCondition(node_, loop_.condition) == true && body.alwaysGoesOn;

  auto op = tn::LoopOp::create(b_.ops(), b_.location(), ValueRange(body.initial).getTypes(),
                               body.initial);
  drafts_.keep(body.block, next, op.getBodyRegion());
  // A device without bounded shapes can read the counter, but not its symbol.
  if (body.number != counter)
    Value(body.number).replaceAllUsesWith(counter);
  b_.finish(op);

  Data state = loop_.initial;
  ValueRange results = op.getResults().drop_front(2);
  for (auto [index, slot, datum] : llvm::enumerate(slots_, state)) {
    if (slot.form)
      datum = slot.form->unpack(b_, results);
    if (makesAllTrips)
      datum = withKnownSizes(body, index, std::move(datum));
  }
  return state;
}

/// A size that grows steadily in a known number of iterations is static, or of the trip count's
/// symbols.
Datum LoopRoller::withKnownSizes(const Body &body, size_t index, Datum result) {
  const Datum &initial = loop_.initial[index];
  for (auto [dimension, growth] : llvm::enumerate(slots_[index].growth)) {
    if (growth == 0 || increase(body.entered[index], body.step.state[index], dimension) != growth)
      continue;
    Extent added = *iterations_.trips * growth;
    if (auto *stack = std::get_if<Stack>(&result)) {
      stack->base = b_.map(Add, {lengthOf(b_, initial), added});
    } else {
      Shape shape = shapeOf(std::get<Value>(result));
      shape[dimension] = shapeOf(std::get<Value>(initial))[dimension] + added;
      result = b_.conform(std::get<Value>(result), shape);
    }
  }
  return result;
}

} // namespace

FailureOr<Data> rollLoop(Node &node, Builder &b, const Loop &loop, Iterations iterations) {
  return LoopRoller(node, b, loop, std::move(iterations)).run();
}

} // namespace tenon::importer
