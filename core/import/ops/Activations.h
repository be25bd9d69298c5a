// The activation functions that recurrent and quantized layers share.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

mlir::Value logistic(Builder &b, mlir::Value x);
mlir::Value hardSigmoid(Builder &b, mlir::Value x, double slope, double offset);
mlir::Value leakyRelu(Builder &b, mlir::Value x, double slope);
/// With the slope that `node` gives.
mlir::Value chosenLeakyRelu(Node &node, Builder &b, mlir::Value x);
mlir::Value thresholdedRelu(Builder &b, mlir::Value x, double threshold);
mlir::Value elu(Builder &b, mlir::Value x, double scale);
mlir::Value softplus(Builder &b, mlir::Value x);
mlir::Value softsign(Builder &b, mlir::Value x);

} // namespace tenon::importer
