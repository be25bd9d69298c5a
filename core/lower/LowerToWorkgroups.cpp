#include "core/lower/Lower.h"
#include "core/lower/WorkgroupEmitter.h"
#include "core/schedule/Grid.h"
#include "core/schedule/Workgroup.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

/// A workgroup runs one chain, so they all share it. Null if none needs it.
Value allocateScratchpad(ImplicitLocOpBuilder &builder, ArrayRef<ScheduledChain> chains) {
  int64_t words = 0;
  for (const ScheduledChain &chain : chains)
    for (const auto &[nest, schedule] : chain.nests)
      words = std::max(words, scratchpadWordsOf(nest, schedule.tiling));
  if (words == 0)
    return {};
  const Attribute space = builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  return memref::AllocaOp::create(
      builder, MemRefType::get({words}, builder.getI32Type(), AffineMap(), space));
}

int64_t tileCountOf(const ScheduledNest &scheduled) {
  return scheduled.schedule.tiling.tileCount(scheduled.nest, scheduled.nest.parallelLoops());
}

void emitBlock(ImplicitLocOpBuilder &builder, const ScheduledChain &chain, WorkgroupContext context,
               Value number) {
  const Blocking &blocking = *chain.blocking;
  const auto counts = llvm::map_to_vector(llvm::seq(blocking.depth()),
                                          [&](unsigned row) { return blocking.blockCount(row); });
  const Values block = splitNumber(builder, number, counts);
  context.locals = &chain.locals;
  context.block = block;
  if (const std::optional<unsigned> row = blocking.unevenRow())
    context.isShort = CmpIOp::create(builder, CmpIPredicate::eq, block[*row],
                                     ConstantIndexOp::create(builder, counts[*row] - 1));
  for (const ScheduledNest &nest : chain.nests) {
    emitWorkgroupTiles(builder, nest, context, ConstantIndexOp::create(builder, 0),
                       tileCountOf(nest));
    context.emitBarrier(builder);
  }
}

/// `workgroup` counts from the chain's first.
void emitChain(ImplicitLocOpBuilder &builder, const ScheduledChain &chain,
               const WorkgroupContext &context, Value workgroup, int64_t rounds) {
  if (!chain.blocking)
    return emitWorkgroupTiles(builder, chain.nests.front(), context, workgroup, rounds);
  forEachInRun(builder, chain.blocking->blockCount(), workgroup, rounds,
               [&](Value number) { emitBlock(builder, chain, context, number); });
}

} // namespace

func::FuncOp lowerToWorkgroups(func::FuncOp statements, const sdk::Machine &machine) {
  const SmallVector<ScheduledChain, 1> chains = scheduledChainsOf(statements);
  func::FuncOp function = createLoopKernel(statements, bufferTypesOf(statements, chains));
  ImplicitLocOpBuilder builder(statements.getLoc(), function.front().getTerminator());
  const ValueRange arguments = function.getArguments();
  const Buffers buffers(statements, chains, arguments.drop_back(2));
  const Values symbols =
      loadSymbols(builder, chains, arguments.take_front(statements.getNumArguments()));
  const WorkgroupContext context{machine, buffers, allocateScratchpad(builder, chains),
                                 arguments.back(), symbols};

  int64_t first = 0;
  for (const ScheduledChain &chain : chains) {
    const int64_t pieces =
        chain.blocking ? chain.blocking->blockCount() : tileCountOf(chain.nests.front());
    const GridShare share = shareOut(pieces, chains.size(), *machine.workgroups);
    const Value workgroup = builder.createOrFold<SubIOp>(arguments.drop_back().back(),
                                                         ConstantIndexOp::create(builder, first));
    Value isOurs;
    if (chains.size() > 1)
      isOurs = CmpIOp::create(builder, CmpIPredicate::ult, workgroup,
                              ConstantIndexOp::create(builder, share.workgroups));
    emitIf(builder, isOurs, [&] { emitChain(builder, chain, context, workgroup, share.rounds); });
    first += share.workgroups;
  }
  setGrid(function, first, statements.getNumArguments());
  return function;
}

} // namespace tenon
