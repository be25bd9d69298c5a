#include "core/lower/Buffers.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace tenon {
namespace {

SmallVector<Value> tensorsOf(func::FuncOp kernel) {
  SmallVector<Value> tensors(kernel.getArguments());
  llvm::append_range(tensors, kernel.front().getTerminator()->getOperands());
  return tensors;
}

} // namespace

SmallVector<ShapedType> bufferTypesOf(func::FuncOp kernel, ArrayRef<ScheduledChain> chains) {
  auto types = llvm::map_to_vector(tensorsOf(kernel),
                                   [](Value tensor) { return cast<ShapedType>(tensor.getType()); });
  for (const ScheduledChain &chain : chains) {
    types.append(chain.scratchTypes());
    for (const auto &[nest, schedule] : chain.nests)
      for (const auto &[value, access] : nest.reads)
        if (access.isPacked) {
          ShapedType &type = types[cast<BlockArgument>(access.tensor).getArgNumber()];
          type = type.clone(packedShape(nest, schedule.tiling, access));
        }
  }
  return types;
}

SmallVector<Value> loadSymbols(ImplicitLocOpBuilder &builder, ArrayRef<ScheduledChain> chains,
                               ValueRange arguments) {
  unsigned count = 0;
  for (const ScheduledChain &chain : chains)
    for (const ScheduledNest &scheduled : chain.nests)
      count = std::max(count, scheduled.nest.symbolCount);
  return llvm::map_to_vector(arguments.take_back(count), [&](Value buffer) {
    const Value first = arith::ConstantIndexOp::create(builder, 0);
    const Value symbol = memref::LoadOp::create(builder, buffer, first);
    return arith::IndexCastOp::create(builder, builder.getIndexType(), symbol).getResult();
  });
}

Buffers::Buffers(func::FuncOp kernel, ArrayRef<ScheduledChain> chains, ValueRange buffers) {
  auto next = buffers.begin();
  for (const Value tensor : tensorsOf(kernel))
    main_[tensor] = *next++;
  for (const ScheduledChain &chain : chains) {
    for (const Type element : llvm::make_first_range(chain.locals.scratch)) {
      for (const auto &[tensor, local] : chain.locals.tensors)
        if (local.isSpilled && getElementTypeOrSelf(tensor) == element)
          addLocal(tensor, *next);
      ++next;
    }
  }
}

} // namespace tenon
