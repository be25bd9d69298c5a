#include "core/schedule/Dataflow.h"

#include "core/schedule/DataflowBuilder.h"
#include "core/schedule/VectorSteps.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using Kind = Dataflow::Step::Kind;

constexpr StringLiteral kStagingAttr = "exec.staging";
constexpr StringLiteral kLoadsBoxes = "loads_boxes";
constexpr StringLiteral kKeepsFactors = "keeps_factors";
constexpr std::array<StringLiteral, 4> kMethodNames = {"matrix", "at_once", "in_parts", "by_terms"};

template <typename... Groups>
Loops join(const Groups &...groups) {
  Loops loops;
  (loops.append(groups), ...);
  return loops;
}

const sdk::Engine *matrixEngineFor(const LoopNest &nest, const sdk::Machine &machine) {
  if (!nest.isContraction())
    return nullptr;
  auto [lhs, rhs] = *nest.reduction->factors;
  for (const sdk::Engine &engine : machine.engines) {
    const sdk::Intrinsic *intrinsic = engine.findIntrinsic(toElementType(lhs.getType()));
    if (engine.kind == TENON_ENGINE_MATRIX && intrinsic && lhs.getType() == rhs.getType() &&
        intrinsic->accumulatorType == toElementType(nest.reduction->result.getType()))
      return &engine;
  }
  return nullptr;
}

/// The parallel loops as they lie in a tile.
Loops parallelLayoutOf(const LoopNest &nest) {
  Loops layout = nest.parallelLoops();
  if (nest.isParallel(nest.lanes))
    std::rotate(&layout[nest.lanes], &layout[nest.lanes] + 1, layout.end());
  return layout;
}

/// The factors in the order of the product: the right one has the lanes loop to itself.
std::array<Value, 2> orderedFactors(const LoopNest &nest) {
  auto [lhs, rhs] = *nest.reduction->factors;
  const Loops layout = parallelLayoutOf(nest);
  for (const unsigned loop : llvm::reverse(layout)) {
    if (nest.read(lhs).uses(loop) == nest.read(rhs).uses(loop))
      continue;
    // Without a loop of its own in a row, a factor is better streamed than held.
    const bool isRow = loop == layout.back();
    if (nest.read(lhs).uses(loop) == isRow)
      std::swap(lhs, rhs);
    break;
  }
  return {lhs, rhs};
}

Dataflow::MatrixLoops matrixLoopsOf(const LoopNest &nest) {
  auto [lhs, rhs] = orderedFactors(nest);
  Dataflow::MatrixLoops loops;
  for (const unsigned loop : parallelLayoutOf(nest)) {
    const bool isLeft = nest.read(lhs).uses(loop);
    const bool isRight = nest.read(rhs).uses(loop);
    (isLeft == isRight ? loops.batch : isLeft ? loops.m : loops.n).push_back(loop);
  }
  loops.k = nest.reductionLoops();
  return loops;
}

/// Like the access that spans the most loops, so that its copies are long.
Loops reductionLayout(const LoopNest &nest) {
  auto span = [](const Access &access) {
    return llvm::count_if(access.strides, [](int64_t stride) { return stride != 0; });
  };
  const Access *widest = &nest.writes.back();
  for (const Value value : nest.expression(nest.reduction->term))
    if (nest.reads.contains(value) && span(nest.read(value)) > span(*widest))
      widest = &nest.read(value);
  auto rank = [&](unsigned loop) {
    return std::pair(widest->uses(loop) ? -std::abs(widest->strides[loop]) : INT64_MIN, loop);
  };
  Loops layout = llvm::to_vector(llvm::seq(nest.loopCount()));
  llvm::sort(layout, [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
  return layout;
}

/// The order of loops in the vector engine's buffers.
Loops layoutFor(const LoopNest &nest, Method method) {
  if (method == Method::Matrix) {
    const Dataflow::MatrixLoops loops = matrixLoopsOf(nest);
    return join(loops.batch, loops.m, loops.n);
  }
  if (nest.reduction && method != Method::ByTerms)
    return reductionLayout(nest);
  return join(nest.reductionLoops(), parallelLayoutOf(nest));
}

/// Returns the accumulator.
unsigned addMatrixProduct(DataflowBuilder &builder, const LoopNest &nest,
                          const sdk::Engine &engine) {
  auto [lhs, rhs] = orderedFactors(nest);
  const Dataflow::MatrixLoops loops = matrixLoopsOf(nest);
  const auto &[batch, m, n, k] = loops;
  // Both loads come before the copies that follow them, so that one wait serves both.
  unsigned left = builder.startLoad(Phase::Inner, lhs, join(batch, m, k), engine.lhsMemory);
  unsigned right = builder.startLoad(Phase::Inner, rhs, join(batch, k, n), engine.rhsMemory);
  left = builder.move(Phase::Inner, left, engine.lhsMemory);
  right = builder.move(Phase::Inner, right, engine.rhsMemory);

  const unsigned product =
      builder.addBuffer({engine.resultMemory, nest.reduction->result.getType(), join(batch, m, n)});
  builder.addStep(Kind::Claim, Phase::Prologue, engine, {}, product);
  builder.addStep(Kind::Contract, Phase::Inner, engine, {left, right}, product).loops = batch;
  builder.setMatrixProduct(loops, {left, right, product});
  return product;
}

} // namespace

std::optional<unsigned> localMemoryOf(const sdk::Machine &machine) {
  if (machine.level == TENON_LEVEL_TILE) {
    const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
    return engine ? std::optional(engine->resultMemory) : std::nullopt;
  }
  return machine.findMemory(machine.workgroups ? TENON_MEMORY_SCRATCHPAD : TENON_MEMORY_CACHE);
}

std::optional<Staging> Staging::of(Operation *statement) {
  auto fields = statement->getAttrOfType<DictionaryAttr>(kStagingAttr);
  if (!fields)
    return std::nullopt;
  const auto *method = llvm::find(kMethodNames, fields.getAs<StringAttr>("method").getValue());
  return Staging{static_cast<Method>(method - kMethodNames.begin()), fields.contains(kLoadsBoxes),
                 fields.contains(kKeepsFactors)};
}

void Staging::attach(Operation *statement) const {
  Builder builder(statement);
  NamedAttrList fields;
  fields.set("method", builder.getStringAttr(kMethodNames[llvm::to_underlying(method)]));
  if (loadsBoxes)
    fields.set(kLoadsBoxes, builder.getUnitAttr());
  if (keepsFactors)
    fields.set(kKeepsFactors, builder.getUnitAttr());
  statement->setAttr(kStagingAttr, fields.getDictionary(builder.getContext()));
}

Loops Dataflow::loopsAround(Phase phase) const {
  if (phase == Phase::Inner)
    return join(outerLoops, innerLoops);
  return phase == Phase::Outer ? outerLoops : Loops();
}

bool canReadLocally(const LoopNest &nest, Value value, const sdk::Machine &machine) {
  if (!nest.read(value).borders.empty())
    return false;
  const sdk::Engine *engine = matrixEngineFor(nest, machine);
  if (!engine || !llvm::is_contained(*nest.reduction->factors, value))
    return true;
  auto isReached = [&](unsigned memory) {
    return findRoute(machine, *localMemoryOf(machine), memory).has_value();
  };
  return isReached(engine->lhsMemory) && isReached(engine->rhsMemory);
}

SmallVector<Method> methodsFor(const LoopNest &nest, const sdk::Machine &machine) {
  if (!nest.reduction)
    return {Method::AtOnce};
  if (matrixEngineFor(nest, machine))
    return {Method::Matrix, Method::ByTerms, Method::AtOnce, Method::InParts};
  return {Method::AtOnce, Method::InParts, Method::ByTerms};
}

llvm::Expected<Dataflow> planDataflow(const LoopNest &nest, const sdk::Machine &machine,
                                      const Staging &staging) {
  DataflowBuilder builder(nest, machine, staging);
  VectorSteps vector(builder, nest, layoutFor(nest, staging.method));

  std::optional<unsigned> result;
  if (staging.method == Method::Matrix) {
    const unsigned product = addMatrixProduct(builder, nest, *matrixEngineFor(nest, machine));
    if (nest.stored == nest.reduction->result)
      result = product;
    else
      vector.adoptReduction(product);
  } else if (nest.reduction) {
    vector.addReduction(staging.method);
  }
  builder.store(result ? *result : vector.addEpilogue());
  return builder.finish();
}

} // namespace tenon
