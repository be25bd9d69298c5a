#include "core/import/Loop.h"

#include "core/import/Drafts.h"
#include "core/import/Subgraphs.h"

using namespace mlir;

namespace tenon::importer {
namespace {

/// Exporters write the largest int32 or int64 for a loop without a trip count.
constexpr int64_t kEndless = std::numeric_limits<int32_t>::max();
constexpr int64_t kMostUnrolled = 1024;

Iterations iterationsOf(Builder &b, const std::optional<Shape> &tripCount) {
  if (!tripCount || b.most(tripCount->front()) >= kEndless)
    return {};
  Extent trips = b.max(tripCount->front(), 0);
  return {trips, trips.bound()};
}

/// May specialize the model on short inputs.
std::optional<Shape> findTripCount(Node &node, Builder &b, Value tripCount) {
  std::optional<Shape> count = node.findExtents(tripCount);
  if (!count && b.originOf(tripCount) == Origin::SmallInputs)
    node.subgraphs().drafts().rehearse([&] {
      if (std::optional<HostTensor> given = node.evaluate(tripCount))
        count = given->get<int64_t>(0);
    });
  return count;
}

FailureOr<Data> unroll(Node &node, Builder &b, const Loop &loop) {
  auto evaluate = [&](Value value, StringRef what, int64_t omitted) {
    std::optional<HostTensor> tensor = value ? node.evaluate(value, what) : std::nullopt;
    return tensor ? tensor->get<int64_t>(0) : omitted;
  };
  int64_t trips = evaluate(loop.tripCount, "its trip count", kEndless);
  std::optional<bool> goesOn = evaluate(loop.condition, "its condition", 1) != 0;
  Data state = loop.initial;
  for (int64_t number = 0; number < trips && goesOn != false && !b.hasFailed(); ++number) {
    if (!goesOn)
      return b.refuse("its condition is known only at run time");
    if (number == kMostUnrolled)
      return b.refuse("it has more than {0} iterations", kMostUnrolled);
    Step step = loop.iterate(b.valueOf(number), std::move(state));
    state = std::move(step.state);
    goesOn = peekCondition(node, step.condition);
  }
  return b.hasFailed() ? FailureOr<Data>() : state;
}

} // namespace

std::optional<bool> peekCondition(Node &node, Value condition) {
  if (!condition)
    return true;
  std::optional<Shape> known = node.peekExtents(condition);
  return known && known->isStatic() ? std::optional(known->front() != 0) : std::nullopt;
}

FailureOr<Data> buildLoop(Node &node, Builder &b, const Loop &loop) {
  if (b.hasFailed())
    return failure();
  Drafts &drafts = node.subgraphs().drafts();
  Iterations iterations;
  FailureOr<Data> state;
  auto roll = [&] { state = rollLoop(node, b, loop, iterations); };

  // Most loops need no bound but what the shapes give, and so no input's value.
  if (loop.tripCount)
    iterations = iterationsOf(b, node.peekExtents(loop.tripCount));
  std::optional<Problem> problem = drafts.attempt(roll);
  if (problem) {
    bool hadBound = iterations.most.has_value();
    if (loop.tripCount)
      iterations = iterationsOf(b, findTripCount(node, b, loop.tripCount));
    guessIterations(node, b, loop, iterations);
    if (iterations.most && (!hadBound || !iterations.counters.empty()))
      problem = drafts.attempt(roll);
  }
  if (!problem)
    return state;

  std::optional<Problem> second = drafts.attempt([&] { state = unroll(node, b, loop); });
  if (!second) {
    drafts.warn("the loop is unrolled, because " + problem->message);
    return state;
  }
  // A fault of the body is the user's to mend, and unrolling shows it with the actual shapes.
  if (second->location != b.location())
    return drafts.report(*second);
  if (!StringRef(problem->message).contains(second->message))
    problem->message += "; and the loop cannot be unrolled, because " + second->message;
  return drafts.report(*problem);
}

} // namespace tenon::importer
