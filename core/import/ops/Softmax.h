// The softmax composites, for the ops that contain one.
#pragma once

#include "core/import/Builder.h"

namespace tenon::importer {

/// `axes` must be increasing axes of `x`.
mlir::Value softmax(Builder &b, mlir::Value x, llvm::ArrayRef<int64_t> axes);
mlir::Value logSoftmax(Builder &b, mlir::Value x, llvm::ArrayRef<int64_t> axes);

} // namespace tenon::importer
