// Which ops the user's pins apply to.
#pragma once

#include "core/place/Wishes.h"

#include <llvm/Support/GlobPattern.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

class Pins {
public:
  /// `pins` must outlive it.
  explicit Pins(llvm::ArrayRef<Wishes::Pin> pins);

  /// The last that matches a node which `op` was made from, or a branch or loop around it; or null.
  const Wishes::Pin *pinOf(mlir::Operation *op) const;

  /// Fails, with an error, if a pin matches no op. Otherwise it hides each pinned op from the rules
  /// for readers that are not pinned with it, which might take it along to their device.
  mlir::LogicalResult addFences(mlir::func::FuncOp main) const;
  static void removeFences(mlir::func::FuncOp main);

private:
  bool matches(size_t pin, mlir::Operation *op) const;

  llvm::ArrayRef<Wishes::Pin> pins_;
  /// Nothing for a pattern that is no glob, and so matches only itself.
  std::vector<std::optional<llvm::GlobPattern>> globs_;
};

} // namespace tenon
