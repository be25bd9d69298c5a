// The ops that compute one value from some others, and that can become a composite's body.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

class Fragment {
public:
  /// Nothing if `root` needs more than `leaves` and splats, if its ops lie in several blocks, or if
  /// another op reads one of their intermediate results. A leaf may be read in any shape.
  static std::optional<Fragment> between(llvm::ArrayRef<mlir::Value> leaves, mlir::Value root);

  /// Names all of the fragment's nodes.
  mlir::Location location() const;

  /// Copies the ops with their own locations, and returns the root's copy. `standIns` has the
  /// elements of each leaf, in any shape.
  mlir::Value repeat(mlir::OpBuilder &builder, mlir::ValueRange standIns) const;

  /// Gives the root's readers a composite of these ops. `inputs` are as `standIns` above, and the
  /// body ignores a null leaf's. The old ops are left unused.
  void replaceByComposite(llvm::StringRef name, mlir::ValueRange inputs,
                          llvm::ArrayRef<mlir::NamedAttribute> parameters) const;

private:
  Fragment(llvm::ArrayRef<mlir::Value> leaves, mlir::Value root) : leaves_(leaves), root_(root) {}

  std::optional<unsigned> leafIndexOf(mlir::Value value) const;
  bool collect(mlir::Value value);
  bool isShareable(mlir::Operation *op) const;

  llvm::SmallVector<mlir::Value> leaves_;
  mlir::Value root_;
  /// Each comes after those that it reads.
  llvm::SetVector<mlir::Operation *> ops_;
};

} // namespace tenon::graph
