// Standard ops, for the quantized and fused ops that contain them.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// Adds `bias`, which must broadcast to the shape of `x`, unless it is null.
mlir::Value addBias(Builder &b, mlir::Value x, mlir::Value bias);
/// NumPy's `matmul`.
mlir::Value matMul(Builder &b, mlir::Value lhs, mlir::Value rhs);
/// The product of two matrices, transposed as the attributes `transA` and `transB` say.
mlir::Value transposedProduct(Node &node, Builder &b, mlir::Value lhs, mlir::Value rhs);
/// Conv with the attributes of `node`, whose first input has the shape of `x`. `bias` may be null.
mlir::Value convolve(Node &node, Builder &b, mlir::Value x, mlir::Value filter, mlir::Value bias);
/// AveragePool, likewise.
mlir::Value averagePool(Node &node, Builder &b, mlir::Value x);

/// `axes` must be axes of `x`, and `bias` may be null.
mlir::Value layerNorm(Builder &b, mlir::Value x, mlir::Value scale, mlir::Value bias,
                      llvm::ArrayRef<int64_t> axes, double epsilon);
mlir::Value rmsNorm(Builder &b, mlir::Value x, mlir::Value scale, llvm::ArrayRef<int64_t> axes,
                    double epsilon);

/// `operands` are queries, keys and values of one type as [batch, heads, positions, features], and
/// maybe a bias.
mlir::Value attention(Builder &b, mlir::ValueRange operands, double scale, bool isCausal);

/// `mode` is "none" or "tanh".
mlir::Value gelu(Builder &b, mlir::Value input, llvm::StringRef mode);
/// x * sigmoid(alpha * x).
mlir::Value swish(Builder &b, mlir::Value x, double alpha);

} // namespace tenon::importer
