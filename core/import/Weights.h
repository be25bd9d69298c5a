#pragma once

#include <mlir/IR/BuiltinAttributeInterfaces.h>
#include <mlir/IR/Location.h>
#include <onnx/onnx_pb.h>

#include <filesystem>

namespace tenon::importer {

/// Makes the value of a `tn.constant` without copying where it can: it takes `tensor`'s raw data
/// away, and maps external data, which must lie in the folder of the file `model`.
mlir::FailureOr<mlir::ElementsAttr>
takeTensor(onnx::TensorProto &tensor, const std::filesystem::path &model, mlir::Location location);

} // namespace tenon::importer
