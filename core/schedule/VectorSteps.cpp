#include "core/schedule/VectorSteps.h"

#include "core/tile/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

using Kind = Dataflow::Step::Kind;

/// A table is looked up in place if it takes no more than this share of the engine's memory.
constexpr int64_t kTableShare = 32;

/// Whether an engine that converts can mix types in the operation.
bool mixesTypes(tn::MapKind kind) {
  using enum tn::MapKind;
  return llvm::is_contained({Add, Sub, Mul, Div, Max, Min, Neg, Abs, Exp, Log, Sqrt, Tanh, Erf},
                            kind);
}

bool isHalf(Type type) {
  return type.isF16() || type.isBF16();
}

bool widens(Type from, Type to) {
  if (to.isF32())
    return isHalf(from);
  return to.isSignlessInteger() && from.isInteger() && !from.isInteger(1) &&
         from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
}

StringRef reductionBy(tn::MapKind combiner) {
  using enum tn::ReduceKind;
  constexpr std::array kKinds = {Sum, Product, Max, Min};
  return stringifyEnum(*std::ranges::find(kKinds, combiner, tn::combinerOf));
}

} // namespace

VectorSteps::VectorSteps(DataflowBuilder &builder, const LoopNest &nest, Loops layout)
    : builder_(builder), nest_(nest), layout_(std::move(layout)),
      engine_(builder.machine().findEngine(TENON_ENGINE_VECTOR)) {}

void VectorSteps::addReduction(Method method) {
  if (!engine_)
    return;
  const LoopNest::Reduction &reduction = *nest_.reduction;
  if (method == Method::AtOnce) {
    loadOperands(Phase::Prologue, reduction.term);
    buffers_.insert(
        {reduction.result, reduce(reduction.combiner, reduction.term, layout_, parallelLayout())});
    return;
  }
  const unsigned total = fill(Phase::Prologue, reduction.identity, parallelLayout());
  buffers_[reduction.result] = total;
  loadOperands(Phase::Inner, reduction.term);
  if (method == Method::ByTerms)
    return accumulate(total);
  const unsigned part = reduce(reduction.combiner, reduction.term, layout_, parallelLayout());
  addMap(stringifyEnum(reduction.combiner), {total, part}, total);
}

void VectorSteps::accumulate(unsigned total) {
  const LoopNest::Reduction &reduction = *nest_.reduction;
  if (reduction.factors && engine_->hasFlags(TENON_ENGINE_MULTIPLY_ADDS)) {
    Operation *product = reduction.term.getDefiningOp();
    addMap(tile::kMultiplyAdd,
           {computeOperand(product->getOperand(0)), computeOperand(product->getOperand(1)), total},
           total);
    return;
  }
  addMap(stringifyEnum(reduction.combiner), {total, computeOperand(reduction.term)}, total);
}

void VectorSteps::adoptReduction(unsigned result) {
  if (engine_)
    buffers_[nest_.reduction->result] = builder_.move(Phase::Epilogue, result, memory());
}

unsigned VectorSteps::addEpilogue() {
  if (!engine_) {
    builder_.refuse("the machine has no vector engine");
    return builder_.addBuffer({kMainMemory, nest_.stored.getType()});
  }
  loadOperands(Phase::Epilogue, nest_.stored);
  const unsigned result = compute(nest_.stored);
  if (builder_.buffer(result).loops == parallelLayout())
    return result;
  const unsigned repeated = addBuffer(nest_.stored.getType(), parallelLayout());
  return addMap(stringifyEnum(tn::MapKind::Cast), result, repeated).target;
}

void VectorSteps::loadOperands(Phase phase, Value value) {
  phase_ = phase;
  for (const Value part : nest_.expression(value)) {
    if (!nest_.reads.contains(part) || !nest_.read(part).indirections.empty())
      continue;
    const Access &access = nest_.read(part);
    const unsigned staged = builder_.startLoad(phase, part, loopsOf({}, &access), memory());
    buffers_[part] = builder_.move(phase, staged, memory());
  }
}

unsigned VectorSteps::compute(Value value) {
  if (!buffers_.contains(value))
    buffers_.insert({value, computeAnew(value)});
  return buffers_[value];
}

unsigned VectorSteps::computeAnew(Value value) {
  if (nest_.reads.contains(value))
    return computeGather(value);
  if (const TypedAttr constant = nest_.constants.lookup(value))
    return fill(Phase::Setup, constant, {});
  if (const Value stitched = nest_.stitches.lookup(value))
    return compute(stitched);
  auto map = value.getDefiningOp<tn::MapOp>();
  if (!nest_.rowReductions.contains(value))
    return computeMap(map);
  const Loops rows = llvm::filter_to_vector(parallelLayout(),
                                            [&](unsigned loop) { return !nest_.isAlongRow(loop); });
  return reduce(map.getKind(), map.getInputs()[1], parallelLayout(), rows);
}

unsigned VectorSteps::computeMap(tn::MapOp map) {
  const Type result = map.getType();
  // An engine that converts rounds a result as it writes it.
  if (map.getKind() == tn::MapKind::Cast && isHalf(result) &&
      engine_->hasFlags(TENON_ENGINE_CONVERTS)) {
    auto wide = map.getOperand(0).getDefiningOp<tn::MapOp>();
    if (wide && wide.getType().isF32() && wide->hasOneUse() && mixesTypes(wide.getKind()))
      map = wide;
  }
  const SmallVector<unsigned> sources = llvm::map_to_vector(map.getInputs(), [&](Value input) {
    return mixesTypes(map.getKind()) ? computeOperand(input) : compute(input);
  });
  Step &step = addMap(stringifyEnum(map.getKind()), sources, addBuffer(result, loopsOf(sources)));
  step.location = map.getLoc();
  return step.target;
}

unsigned VectorSteps::computeOperand(Value value) {
  while (const Value stitched = nest_.stitches.lookup(value))
    value = stitched;
  auto cast = value.getDefiningOp<tn::MapOp>();
  const bool isFolded = cast && cast.getKind() == tn::MapKind::Cast &&
                        engine_->hasFlags(TENON_ENGINE_CONVERTS) &&
                        widens(cast.getOperand(0).getType(), cast.getType());
  return compute(isFolded ? cast.getOperand(0) : value);
}

unsigned VectorSteps::computeGather(Value value) {
  const Access &access = nest_.read(value);
  const auto [index, stride] = access.indirections.front();
  const unsigned indices = compute(index);
  const Loops loops = loopsOf(indices, &access);

  const int64_t size = cast<ShapedType>(access.tensor.getType()).getNumElements() - access.offset;
  const auto room = static_cast<int64_t>(builder_.machine().memories[memory()].size);
  if (engine_->hasFlags(TENON_ENGINE_GATHERS) && stride == 1 && loopsOf({}, &access).empty() &&
      !access.movesWithBlocks() && size > 1 &&
      size * tn::elementBytes(value.getType()) <= room / kTableShare) {
    const unsigned table = builder_.loadTable(value, size, memory());
    const unsigned target = addBuffer(value.getType(), loops);
    return builder_.addStep(Kind::Gather, phase_, *engine_, {table, indices}, target).target;
  }
  const unsigned staged = builder_.startGather(phase_, value, loops, indices, memory());
  return builder_.move(phase_, staged, memory());
}

unsigned VectorSteps::reduce(tn::MapKind combiner, Value term, const Loops &loops,
                             const Loops &kept) {
  const unsigned terms = computeOperand(term);
  Step &step =
      builder_.addStep(Kind::Reduce, phase_, *engine_, terms, addBuffer(term.getType(), kept));
  step.loops = loops;
  step.operation = reductionBy(combiner);
  return step.target;
}

unsigned VectorSteps::fill(Phase phase, TypedAttr value, const Loops &loops) {
  Step &step = builder_.addStep(Kind::Fill, phase, *engine_, {}, addBuffer(value.getType(), loops));
  step.value = value;
  return step.target;
}

Dataflow::Step &VectorSteps::addMap(StringRef operation, ArrayRef<unsigned> sources,
                                    unsigned target) {
  Step &step = builder_.addStep(Kind::Map, phase_, *engine_, sources, target);
  step.operation = operation;
  return step;
}

unsigned VectorSteps::addBuffer(Type element, const Loops &loops) {
  return builder_.addBuffer({memory(), element, loops});
}

Loops VectorSteps::parallelLayout() const {
  return llvm::filter_to_vector(layout_, [&](unsigned loop) { return nest_.isParallel(loop); });
}

Loops VectorSteps::loopsOf(ArrayRef<unsigned> buffers, const Access *access) const {
  return llvm::filter_to_vector(layout_, [&](unsigned loop) {
    auto has = [&](unsigned index) {
      return llvm::is_contained(builder_.buffer(index).loops, loop);
    };
    return (access && access->uses(loop)) || llvm::any_of(buffers, has);
  });
}

} // namespace tenon
