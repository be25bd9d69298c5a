#include "core/schedule/Chain.h"

#include "core/exec/Arena.h"
#include "core/exec/Ops.h"
#include "core/schedule/Dataflow.h"
#include "core/tn/Types.h"

#include <llvm/ADT/IntEqClasses.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// A nest writes its tensor by its own loops, so a block of the band is a box in the tensor.
SmallVector<int64_t> blockShapeOf(const Access &write, const Loops &band, ArrayRef<int64_t> sizes) {
  SmallVector<int64_t> shape(cast<ShapedType>(write.tensor.getType()).getShape());
  for (auto [size, subscript] : llvm::zip_equal(shape, write.subscripts))
    for (auto [loop, blockSize] : llvm::zip_equal(band, sizes))
      if (subscript.steps[loop] != 0)
        size = blockSize;
  return shape;
}

/// Every block of a local tensor starts at the start of its buffer.
void addressBlock(Access &access, ArrayRef<int64_t> blockShape) {
  const SmallVector<int64_t> strides = computeStrides(blockShape);
  access.offset = 0;
  llvm::fill(access.strides, 0);
  for (auto [subscript, stride] : llvm::zip_equal(access.subscripts, strides)) {
    access.offset += subscript.start * stride;
    for (auto [total, step] : llvm::zip_equal(access.strides, subscript.steps))
      total += step * stride;
  }
  access.subscripts.clear();
  const SmallVector<int64_t> wholeStrides =
      computeStrides(cast<ShapedType>(access.tensor.getType()).getShape());
  for (Window &border : access.borders)
    border.stride = border.stride / wholeStrides[border.dimension] * strides[border.dimension];
}

void moveToScratch(Access &access, const Locals &locals, unsigned depth) {
  const Type element = getElementTypeOrSelf(access.tensor);
  access.isLocal = false;
  access.isSpilled = true;
  access.offset += static_cast<int64_t>(locals.tensors.find(access.tensor)->second.address) /
                   tn::elementBytes(element);
  access.blockSteps.assign(depth, 0);
  access.blockSteps.push_back(locals.scratch.lookup(element));
}

} // namespace

SmallVector<Chain, 1> chainsOf(ArrayRef<Group> groups) {
  StatementSet kernel;
  for (const Group &group : groups)
    kernel.insert_range(group);
  Chain nests;
  llvm::IntEqClasses links(groups.size());
  DenseMap<Value, unsigned> writers;
  for (auto [index, group] : llvm::enumerate(groups)) {
    const LoopNest &nest = nests.emplace_back(buildNest(group, kernel));
    writers[nest.writes.front().tensor] = index;
    for (const auto &[value, access] : nest.reads)
      if (access.isLocal)
        links.join(writers.at(access.tensor), index);
  }
  links.compress();
  SmallVector<Chain, 1> chains(links.getNumClasses());
  for (auto [index, nest] : llvm::enumerate(nests))
    chains[links[index]].push_back(std::move(nest));
  return chains;
}

SmallVector<bool> spillsOf(const Chain &chain, const sdk::Machine &machine) {
  DenseSet<Value> spilled;
  for (const LoopNest &nest : chain)
    for (const auto &[value, access] : nest.reads)
      if (access.isLocal && !canReadLocally(nest, value, machine))
        spilled.insert(access.tensor);
  return llvm::map_to_vector(
      chain, [&](const LoopNest &nest) { return spilled.contains(nest.writes.front().tensor); });
}

int64_t Blocking::blockCount() const {
  int64_t count = 1;
  for (const unsigned row : llvm::seq(depth()))
    count *= blockCount(row);
  return count;
}

std::optional<unsigned> Blocking::unevenRow() const {
  for (const unsigned row : llvm::seq(depth()))
    if (extents[row] % sizes[row] != 0)
      return row;
  return std::nullopt;
}

Locals::Locals(const Chain &chain, const Blocking &blocking) {
  DenseMap<Value, int> readsLeft;
  for (const LoopNest &nest : chain)
    for (const auto &[value, access] : nest.reads)
      if (access.isLocal)
        ++readsLeft[access.tensor];
  auto bytesOf = [&](Value tensor) {
    const int64_t elementBytes = tn::elementBytes(getElementTypeOrSelf(tensor));
    return llvm::product_of(tensors[tensor].shape) * std::max(elementBytes, blocking.wordBytes);
  };

  Arena arena(kAlignment);
  llvm::MapVector<Type, Arena> scratchArenas;
  auto arenaOf = [&](Value tensor) -> Arena & {
    if (!tensors[tensor].isSpilled)
      return arena;
    return scratchArenas.try_emplace(getElementTypeOrSelf(tensor), kAlignment).first->second;
  };
  for (auto [nest, band, spills] : llvm::zip_equal(chain, blocking.loops, blocking.spills)) {
    if (const Access &write = nest.writes.front(); write.isLocal) {
      tensors[write.tensor] = {blockShapeOf(write, band, blocking.sizes), 0, spills};
      tensors[write.tensor].address = arenaOf(write.tensor).allocate(bytesOf(write.tensor));
    }
    for (const auto &[value, access] : nest.reads)
      if (access.isLocal && --readsLeft[access.tensor] == 0)
        arenaOf(access.tensor).release(tensors[access.tensor].address, bytesOf(access.tensor));
  }
  bytes = arena.size();
  for (const auto &[type, used] : scratchArenas)
    scratch[type] = static_cast<int64_t>(used.size()) / tn::elementBytes(type);
}

LoopNest cutToBlock(const Chain &chain, unsigned index, const Blocking &blocking,
                    const Locals &locals) {
  LoopNest nest = chain[index];
  const Loops &band = blocking.loops[index];
  auto blockStepsOf = [&](ArrayRef<int64_t> steps) {
    return llvm::map_to_vector<0>(llvm::seq(blocking.depth()), [&](unsigned row) {
      return blocking.blockCount(row) > 1 ? steps[band[row]] * blocking.sizes[row] : 0;
    });
  };
  for (Access *access : nest.accesses()) {
    if (access->isLocal) {
      const Locals::Tensor &local = locals.tensors.find(access->tensor)->second;
      addressBlock(*access, local.shape);
      if (local.isSpilled)
        moveToScratch(*access, locals, blocking.depth());
      continue;
    }
    access->blockSteps = blockStepsOf(access->strides);
    for (Window &border : access->borders)
      border.blockSteps = blockStepsOf(border.steps);
  }

  for (auto [row, loop, size] : llvm::enumerate(band, blocking.sizes)) {
    const int64_t remainder = nest.extents[loop] % size;
    nest.extents[loop] = size;
    nest.shortExtents[loop] = remainder > 0 ? remainder : size;
    if (AffineExpr &extent = nest.boundedExtents[loop])
      extent = size > 1 ? extent - getAffineDimExpr(row, extent.getContext()) * size : nullptr;
  }
  nest.simplifyLoops();
  nest.allotment.reservedBytes = blocking.reservedBytes;
  return nest;
}

func::FuncOp statementsOf(ModuleOp kernel) {
  for (auto function : kernel.getOps<func::FuncOp>())
    if (!function.getOps<Statement>().empty())
      return function;
  return {};
}

SmallVector<Group> groupsOf(func::FuncOp kernel) {
  std::map<int64_t, Group> groups;
  for (const Statement statement : kernel.getOps<Statement>()) {
    auto number = statement->getAttrOfType<IntegerAttr>(exec::kGroupAttr);
    groups[number ? number.getInt() : 0].push_back(statement);
  }
  return llvm::to_vector(llvm::make_second_range(groups));
}

} // namespace tenon
