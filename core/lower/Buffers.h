// The buffers of a lowered kernel: one for each argument and result, and those of local tensors.
#pragma once

#include "core/schedule/Schedule.h"

namespace tenon {

/// The types of the kernel's arguments, its results and its chains' scratch buffers. A packed
/// argument has its packed shape.
llvm::SmallVector<mlir::ShapedType> bufferTypesOf(mlir::func::FuncOp kernel,
                                                  llvm::ArrayRef<ScheduledChain> chains);

/// At loop level, the kernel's symbols as indices. Their buffers are the last of `arguments`.
llvm::SmallVector<mlir::Value> loadSymbols(mlir::ImplicitLocOpBuilder &builder,
                                           llvm::ArrayRef<ScheduledChain> chains,
                                           mlir::ValueRange arguments);

class Buffers {
public:
  /// `buffers` has one for each of those types.
  Buffers(mlir::func::FuncOp kernel, llvm::ArrayRef<ScheduledChain> chains,
          mlir::ValueRange buffers);

  void addLocal(mlir::Value tensor, mlir::Value buffer) { local_[tensor] = buffer; }

  mlir::Value of(const Access &access) const {
    return (access.isLocal || access.isSpilled ? local_ : main_).at(access.tensor);
  }

private:
  llvm::DenseMap<mlir::Value, mlir::Value> main_;
  llvm::DenseMap<mlir::Value, mlir::Value> local_;
};

} // namespace tenon
