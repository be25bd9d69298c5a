#pragma once

#include <mlir/IR/BuiltinAttributeInterfaces.h>
#include <mlir/IR/Location.h>
#include <onnx/onnx_pb.h>

#include <filesystem>

namespace tenon::importer {

/// Makes the value of a `tn.constant` without copying where it can: it takes `tensor`'s raw data
/// away, and maps external data, which must lie under `folder`.
mlir::FailureOr<mlir::ElementsAttr>
takeTensor(onnx::TensorProto &tensor, const std::filesystem::path &folder, mlir::Location location);

/// Whether `dataType` is one of the 4-bit integers or 8-bit floats, which only store weights.
bool isStorageType(int64_t dataType);

/// `takeTensor` for a storage type. It gives the same numbers as int8, uint8 or float16.
mlir::FailureOr<mlir::ElementsAttr> takeStoredTensor(onnx::TensorProto &tensor,
                                                     const std::filesystem::path &folder,
                                                     mlir::Location location);

} // namespace tenon::importer
