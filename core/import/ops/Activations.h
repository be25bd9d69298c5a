// The activation functions that recurrent layers can name.
#pragma once

#include "core/import/Builder.h"

namespace tenon::importer {

mlir::Value logistic(Builder &b, mlir::Value x);
mlir::Value hardSigmoid(Builder &b, mlir::Value x, double slope, double offset);
mlir::Value leakyRelu(Builder &b, mlir::Value x, double slope);
mlir::Value thresholdedRelu(Builder &b, mlir::Value x, double threshold);
mlir::Value elu(Builder &b, mlir::Value x, double scale);
mlir::Value softplus(Builder &b, mlir::Value x);
mlir::Value softsign(Builder &b, mlir::Value x);

} // namespace tenon::importer
