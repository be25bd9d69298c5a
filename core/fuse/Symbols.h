#pragma once

#include "core/exec/Ops.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Finds the scalar tensors that hold the symbols of a placed model, as long as its binds exist.
class Symbols {
public:
  explicit Symbols(mlir::func::FuncOp main) {
    main.walk([&](tn::BindOp bind) {
      if (bind->hasAttr(exec::kDeviceAttr))
        binds_[{bind.getSymbol(), exec::deviceOf(bind)}] = bind;
    });
  }

  mlir::Value valueOf(unsigned symbol, unsigned device) const {
    return binds_.at({symbol, device})->getOperand(0);
  }

private:
  llvm::DenseMap<std::pair<unsigned, unsigned>, mlir::Operation *> binds_;
};

} // namespace tenon
