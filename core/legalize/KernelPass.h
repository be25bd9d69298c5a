// What the passes on one kernel's module share.
#pragma once

#include "core/exec/Ops.h"
#include "core/target/Backend.h"

#include <mlir/Pass/Pass.h>

namespace tenon {

/// On a kernel that the cache lacks: the key under which to store its binary.
inline constexpr llvm::StringLiteral kCacheKeyAttr = "legalize.key";

/// Calls `Derived::runOnKernel(kernel, backend)`, unless the kernel already has its binary.
template <typename Derived>
class KernelPass : public mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>> {
public:
  explicit KernelPass(const Backends &backends) : backends_(backends) {}

  void runOnOperation() final {
    if (mlir::failed(run(this->getOperation())))
      this->signalPassFailure();
  }

protected:
  /// Replaces the kernel's body by its binary.
  static void finish(mlir::ModuleOp kernel, llvm::StringRef binary) {
    kernel.getBody()->clear();
    kernel->removeDiscardableAttr(kCacheKeyAttr);
    kernel->setDiscardableAttr(exec::kBinaryAttr,
                               mlir::StringAttr::get(kernel.getContext(), binary));
  }

private:
  mlir::LogicalResult run(mlir::ModuleOp kernel) {
    if (exec::binaryOf(kernel))
      return mlir::success();
    auto device = kernel->getAttrOfType<mlir::IntegerAttr>(exec::kDeviceAttr);
    if (!device || device.getValue().uge(backends_.size()))
      return mlir::emitError(kernel.getLoc())
             << "a kernel needs an '" << exec::kDeviceAttr << "' below " << backends_.size();
    if (kernel.getBody()->empty())
      return mlir::emitError(kernel.getLoc(), "a kernel needs a body or a binary");
    return static_cast<Derived *>(this)->runOnKernel(kernel, backends_[exec::deviceOf(kernel)]);
  }

  const Backends &backends_;
};

} // namespace tenon
