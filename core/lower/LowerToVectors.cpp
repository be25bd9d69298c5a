#include "core/lower/Lower.h"
#include "core/lower/Panels.h"
#include "core/lower/VectorArithmetic.h"
#include "core/lower/VectorEmitter.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

Value allocateStack(ImplicitLocOpBuilder &builder, int64_t bytes) {
  if (bytes == 0)
    return {};
  return memref::AllocaOp::create(builder, MemRefType::get(bytes, builder.getI8Type()),
                                  builder.getI64IntegerAttr(Locals::kAlignment));
}

/// The nests run in turn, so their panels share one buffer.
Value allocateStage(ImplicitLocOpBuilder &builder, ArrayRef<ScheduledChain> chains) {
  int64_t bytes = 0;
  for (const ScheduledChain &chain : chains)
    for (const ScheduledNest &nest : chain.nests)
      bytes = std::max(bytes, stagedBytes(nest));
  return allocateStack(builder, bytes);
}

/// The chains run in turn, so their local tensors share one buffer on the stack.
void allocateLocals(ImplicitLocOpBuilder &builder, ArrayRef<ScheduledChain> chains,
                    Buffers &buffers) {
  uint64_t bytes = 0;
  for (const ScheduledChain &chain : chains)
    bytes = std::max(bytes, chain.locals.bytes);
  const Value stack = allocateStack(builder, static_cast<int64_t>(bytes));
  for (const ScheduledChain &chain : chains) {
    for (const auto &[tensor, local] : chain.locals.tensors) {
      auto type = MemRefType::get(llvm::product_of(local.shape),
                                  storageTypeOf(getElementTypeOrSelf(tensor)));
      const Value address = ConstantIndexOp::create(builder, local.address);
      buffers.addLocal(tensor, memref::ViewOp::create(builder, type, stack, address, ValueRange()));
    }
  }
}

/// The loop over one part's share of a chain's blocks.
class BlockLoop {
public:
  BlockLoop(ImplicitLocOpBuilder &builder, const ScheduledChain &chain, const LoopContext &context)
      : builder_(builder), chain_(chain), blocking_(*chain.blocking), context_(context) {}

  void emit() {
    const Values counts = llvm::map_to_vector(llvm::seq(blocking_.depth()),
                                              [&](unsigned row) { return blockCount(row); });
    Value total = constant(1);
    for (const Value count : counts)
      total = builder_.createOrFold<MulIOp>(total, count);
    const auto [begin, end] = evenShare(builder_, total, context_.part, context_.parts);
    emitLoop(builder_, begin, end, [&](Value number) {
      Values block(counts.size());
      for (auto [index, count] : llvm::zip_equal(llvm::reverse(block), llvm::reverse(counts))) {
        index = builder_.createOrFold<RemUIOp>(number, count);
        number = builder_.createOrFold<DivUIOp>(number, count);
      }
      splitShortBlock(block);
    });
  }

private:
  Value constant(int64_t value) { return ConstantIndexOp::create(builder_, value); }

  /// A bounded loop ends with the block that holds its extent.
  Value blockCount(unsigned row) {
    if (!chain_.boundedExtents[row])
      return constant(blocking_.blockCount(row));
    const Value extent = emitExtent(builder_, chain_.boundedExtents[row], blocking_.extents[row],
                                    {}, context_.symbols);
    const Value padded = AddIOp::create(builder_, extent, constant(blocking_.sizes[row] - 1));
    return DivUIOp::create(builder_, padded, constant(blocking_.sizes[row]));
  }

  void splitShortBlock(ValueRange block) {
    const OpBuilder::InsertionGuard guard(builder_);
    LoopContext inBlock = context_;
    inBlock.block = block;
    inBlock.part = constant(0);
    inBlock.parts = constant(1);
    if (const std::optional<unsigned> row = blocking_.unevenRow()) {
      const Value last = constant(blocking_.blockCount(*row) - 1);
      const Value isLast = CmpIOp::create(builder_, CmpIPredicate::eq, block[*row], last);
      auto branch = scf::IfOp::create(builder_, isLast, /*withElseRegion=*/true);
      builder_.setInsertionPointToStart(branch.thenBlock());
      for (const ScheduledNest &nest : chain_.nests)
        emitVectorLoops(builder_, nest.inShortBlock(), inBlock);
      builder_.setInsertionPointToStart(branch.elseBlock());
    }
    for (const ScheduledNest &nest : chain_.nests)
      emitVectorLoops(builder_, nest, inBlock);
  }

  ImplicitLocOpBuilder &builder_;
  const ScheduledChain &chain_;
  const Blocking &blocking_;
  const LoopContext &context_;
};

} // namespace

func::FuncOp lowerToVectors(func::FuncOp statements, const sdk::Machine &machine) {
  const SmallVector<ScheduledChain, 1> chains = scheduledChainsOf(statements);
  func::FuncOp function = createLoopKernel(statements, bufferTypesOf(statements, chains));
  ImplicitLocOpBuilder builder(statements.getLoc(), function.front().getTerminator());
  const ValueRange arguments = function.getArguments();
  Buffers buffers(statements, chains, arguments.drop_back(2));
  allocateLocals(builder, chains, buffers);
  const Values symbols =
      loadSymbols(builder, chains, arguments.take_front(statements.getNumArguments()));

  const ValueRange share = arguments.take_back(2);
  const LoopContext context{
      buffers, symbols, {}, share[0], share[1], machine, allocateStage(builder, chains)};
  for (const ScheduledChain &chain : chains) {
    if (chain.blocking)
      BlockLoop(builder, chain, context).emit();
    else
      emitVectorLoops(builder, chain.nests.front(), context);
  }
  return function;
}

} // namespace tenon
