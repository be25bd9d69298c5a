#pragma once

#include "core/tn/Ops.h"

namespace tenon::tn {

/// A composite of one result, whose decomposition `build` makes through `builder` from stand-ins
/// for `inputs`.
inline CompositeOp createComposite(mlir::OpBuilder &builder, mlir::Location location,
                                   llvm::StringRef name, mlir::ValueRange inputs,
                                   llvm::ArrayRef<mlir::NamedAttribute> parameters,
                                   llvm::function_ref<mlir::Value(mlir::ValueRange)> build) {
  auto op = CompositeOp::create(builder, location, builder.getNoneType(), name, inputs,
                                builder.getDictionaryAttr(parameters));
  const mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *body =
      builder.createBlock(&op.getDecomposition(), {}, inputs.getTypes(),
                          llvm::SmallVector<mlir::Location>(inputs.size(), location));
  const mlir::Value result = build(body->getArguments());
  YieldOp::create(builder, location, result);
  op.getResult(0).setType(result.getType());
  return op;
}

} // namespace tenon::tn
