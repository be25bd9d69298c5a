// ONNX's TensorProto, as stored in .pb files.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <string>
#include <string_view>

namespace tenon::cli {

/// The number by which ONNX knows a type.
int onnxCodeOf(TenonElementType element);

/// Takes raw data and the typed fields alike.
hal::Result<hal::Tensor> decodeOnnxTensor(std::string_view bytes);

hal::Result<std::string> encodeOnnxTensor(const hal::Tensor &tensor, const std::string &name);

} // namespace tenon::cli
