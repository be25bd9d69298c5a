#include "core/schedule/LoopNest.h"

#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

/// Keeps the given loops, in that order.
void selectLoops(LoopNest &nest, ArrayRef<unsigned> loops) {
  auto select = [&](auto &entries) {
    entries = llvm::map_to_vector(loops, [&](unsigned loop) { return entries[loop]; });
  };
  nest.parallelCount = llvm::count_if(loops, [&](unsigned loop) { return nest.isParallel(loop); });
  select(nest.extents);
  select(nest.shortExtents);
  select(nest.boundedExtents);
  for (SmallVector<int64_t> *steps : nest.loopSteps())
    select(*steps);
}

bool continues(LoopNest &nest, unsigned outer, unsigned inner) {
  const int64_t extent = nest.extents[inner];
  return nest.isParallel(outer) == nest.isParallel(inner) && !nest.boundedExtents[inner] &&
         nest.shortExtents[inner] == extent &&
         llvm::all_of(nest.loopSteps(), [&](const SmallVector<int64_t> *steps) {
           return (*steps)[outer] == (*steps)[inner] * extent;
         });
}

void mergeLoops(LoopNest &nest, unsigned outer, unsigned inner) {
  if (const AffineExpr extent = nest.boundedExtents[outer])
    nest.boundedExtents[inner] = extent * nest.extents[inner];
  nest.extents[inner] *= nest.extents[outer];
  nest.shortExtents[inner] *= nest.shortExtents[outer];
  Loops kept = llvm::to_vector(llvm::seq(nest.loopCount()));
  kept.erase(kept.begin() + outer);
  selectLoops(nest, kept);
}

bool isReductionResult(const LoopNest &nest, Value value) {
  return nest.reduction && value == nest.reduction->result;
}

void collectExpression(const LoopNest &nest, Value value, SetVector<Value> &values) {
  if (values.contains(value))
    return;
  if (nest.reads.contains(value)) {
    for (auto [index, stride] : nest.read(value).indirections)
      collectExpression(nest, index, values);
  } else if (const Value stitched = nest.stitches.lookup(value)) {
    collectExpression(nest, stitched, values);
  } else if (nest.rowReductions.contains(value)) {
    collectExpression(nest, value.getDefiningOp()->getOperand(1), values);
  } else if (!nest.constants.contains(value) && !isReductionResult(nest, value)) {
    for (const Value input : value.getDefiningOp<tn::MapOp>().getInputs())
      collectExpression(nest, input, values);
  }
  values.insert(value);
}

} // namespace

bool Access::movesWithBlocks() const {
  return llvm::any_of(blockSteps, [](int64_t step) { return step != 0; });
}

bool Access::isPackable() const {
  return isConstant(tensor) && borders.empty() && !movesWithBlocks();
}

Value LoopNest::vectorFactor() const {
  if (!isContraction() || !isParallel(lanes))
    return {};
  auto [lhs, rhs] = *reduction->factors;
  if (read(lhs).uses(lanes) == read(rhs).uses(lanes))
    return {};
  return read(lhs).uses(lanes) ? lhs : rhs;
}

Value LoopNest::scalarFactor() const {
  const Value vectors = vectorFactor();
  if (!vectors)
    return {};
  auto [lhs, rhs] = *reduction->factors;
  return vectors == lhs ? rhs : lhs;
}

SmallVector<Access *> LoopNest::accesses() {
  SmallVector<Access *> all(llvm::make_pointer_range(writes));
  for (auto &[value, access] : reads)
    all.push_back(&access);
  return all;
}

SmallVector<SmallVector<int64_t> *> LoopNest::loopSteps() {
  SmallVector<SmallVector<int64_t> *> steps = {&row.strides};
  for (Access *access : accesses()) {
    steps.push_back(&access->strides);
    for (Window &window : llvm::concat<Window>(access->borders, access->subscripts))
      steps.push_back(&window.steps);
  }
  return steps;
}

void LoopNest::simplifyLoops() {
  selectLoops(*this, llvm::filter_to_vector(llvm::seq(loopCount()), [&](unsigned loop) {
    return extents[loop] > 1 || boundedExtents[loop];
  }));
  for (unsigned inner = loopCount(); inner-- > 1;)
    if (continues(*this, inner - 1, inner))
      mergeLoops(*this, inner - 1, inner);
  if (parallelCount == 0) {
    parallelCount = 1;
    extents.insert(extents.begin(), 1);
    shortExtents.insert(shortExtents.begin(), 1);
    boundedExtents.insert(boundedExtents.begin(), AffineExpr());
    for (SmallVector<int64_t> *steps : loopSteps())
      steps->insert(steps->begin(), 0);
  }
  lanes = parallelCount - 1;
}

LoopNest LoopNest::inOrder(const LoopOrder &order) const {
  LoopNest ordered = *this;
  selectLoops(ordered, order.loops);
  ordered.lanes = llvm::find(order.loops, order.lanes) - order.loops.begin();
  if (const Value factor = ordered.vectorFactor())
    ordered.reads[factor].isPacked = read(factor).isPackable();
  return ordered;
}

SmallVector<Value> LoopNest::expression(Value value) const {
  SetVector<Value> values;
  collectExpression(*this, value, values);
  return values.takeVector();
}

bool LoopNest::varies(Value value, unsigned loop) const {
  return llvm::any_of(expression(value), [&](Value leaf) {
    return isReductionResult(*this, leaf) ? isParallel(loop)
                                          : reads.contains(leaf) && read(leaf).uses(loop);
  });
}

bool LoopNest::gathersAlong(const Access &access, unsigned loop) const {
  return llvm::any_of(llvm::make_first_range(access.indirections),
                      [&](Value index) { return varies(index, loop); });
}

int64_t tileVolume(ArrayRef<int64_t> sizes, ArrayRef<unsigned> loops) {
  int64_t volume = 1;
  for (const unsigned loop : loops)
    volume *= sizes[loop];
  return volume;
}

int64_t elementsTouched(const Access &access, ArrayRef<int64_t> sizes) {
  int64_t visits = 1;
  int64_t span = 1;
  for (auto [stride, size] : llvm::zip_equal(access.strides, sizes)) {
    visits *= stride == 0 ? 1 : size;
    span += std::abs(stride) * (size - 1);
  }
  // Overlapping windows visit an element more than once.
  return std::min(visits, span);
}

int64_t bytesTouched(const LoopNest &nest, ArrayRef<int64_t> sizes, bool isLocal) {
  auto bytesOf = [&](Value value, const Access &access) {
    return access.tensor && access.isLocal == isLocal
               ? elementsTouched(access, sizes) * tn::elementBytes(value.getType())
               : 0;
  };
  int64_t bytes = 0;
  for (const Access &write : nest.writes)
    bytes += bytesOf(nest.stored, write);
  for (const auto &[value, access] : nest.reads)
    bytes += bytesOf(value, access);
  return bytes;
}

} // namespace tenon
