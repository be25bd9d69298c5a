// ONNX's numbers for element types, and the words in which messages describe tensors.
#pragma once

#include "core/import/Shape.h"

#include <tenon/abi/base.h>

#include <string>

namespace tenon::importer {

/// TENON_TYPE_UNKNOWN for a `TensorProto.DataType` that Tenon does not have.
TenonElementType elementOf(int64_t dataType);

/// Names any `TensorProto.DataType`.
std::string describeDataType(int64_t dataType);

/// "float32" for an element type, and "float32[2x3]" for a tensor.
std::string describe(mlir::Type type);

/// "2x3", "2x..512" if bounded, or "scalar".
std::string describe(const Shape &shape);

/// Whether no size is negative, and the sizes other than 0 multiply to at most 2^40. Within this
/// limit, arithmetic on sizes and strides cannot overflow.
bool isReasonable(llvm::ArrayRef<int64_t> shape);

} // namespace tenon::importer
