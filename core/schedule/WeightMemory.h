// Keeps the compiler near one copy of a model's weights while it rearranges them.
#pragma once

#include "core/tn/Constants.h"

#include <mlir/IR/BuiltinOps.h>

namespace tenon {

/// Bytes that a driver can use in place, whatever its memory's alignment is likely to be. They take
/// no memory until they are written.
mlir::AsmResourceBlob allocateWeight(size_t size);

/// Follows a reader through a weight, and has the system take back the pages that it has passed if
/// they are many and come from a file. The bytes stay readable.
class PageTrail {
public:
  explicit PageTrail(llvm::ArrayRef<char> weight) : weight_(weight) {}

  void advanceTo(size_t offset);

private:
  llvm::ArrayRef<char> weight_;
  size_t released_ = 0;
};

/// The resources of the constants that `model` has when this is made.
class WeightMemory {
public:
  explicit WeightMemory(mlir::ModuleOp model) : holders_(model) {}

  /// Erases `constant` if only unused reshapes read it, and frees its bytes if no other holds them.
  void eraseIfUnused(tn::ConstantOp constant);

  /// Moves the weights that a driver would have to copy to where it can use them in place.
  void align();

private:
  tn::ResourceHolders holders_;
};

} // namespace tenon
