// What the graph passes share.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

/// Applies `patterns` until none matches, and erases unused ops.
mlir::LogicalResult applyPatterns(mlir::Operation *root, mlir::RewritePatternSet patterns,
                                  mlir::RewriterBase::Listener *listener = nullptr);

// The patterns of three passes that leave no arithmetic but what was there, so that they also suit
// a placed model.
void addIdentities(mlir::RewritePatternSet &patterns);
void addTransposeMerges(mlir::RewritePatternSet &patterns);
void addViewMerges(mlir::RewritePatternSet &patterns);

/// A tensor of `type` that holds `scalar` everywhere, and stores it once.
mlir::Value createSplat(mlir::OpBuilder &builder, mlir::Location location,
                        mlir::RankedTensorType type, mlir::TypedAttr scalar);

/// The type of `value`, if it is a tensor of static shape; otherwise null.
mlir::RankedTensorType staticTypeOf(mlir::Value value);

} // namespace tenon::graph
