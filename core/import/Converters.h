// The table of supported ops. Each family of ops has a file in ops/, which adds its own.
#pragma once

#include "core/import/Node.h"

#include <llvm/ADT/StringMap.h>

#include <functional>

namespace tenon::importer {

/// A node's outputs in order, of which the optional ones at the end may be left off.
struct Outputs {
  Outputs(mlir::Value value) : values{value} {}
  Outputs(const llvm::SmallVector<mlir::Value> &values) : values(values.begin(), values.end()) {}
  /// For `return builder.refuse(...)`.
  Outputs(mlir::LogicalResult /*failure*/) {}
  /// For outputs that need not be tensors.
  static Outputs of(llvm::SmallVector<Datum> data) {
    Outputs outputs = llvm::SmallVector<mlir::Value>();
    outputs.values = std::move(data);
    return outputs;
  }

  llvm::SmallVector<Datum> values;
};

enum class InputKind : uint8_t { Tensor, Sequence, Any };

struct Converter {
  /// How many of the first inputs must be present.
  size_t requiredInputs;
  std::function<Outputs(Node &, Builder &)> convert;
  InputKind firstInput = InputKind::Tensor;
  InputKind otherInputs = InputKind::Tensor;
};

/// By op type, which outside the standard domain follows the domain: "com.microsoft.BiasGelu".
using Converters = llvm::StringMap<Converter>;

/// Null if `op` is not supported.
const Converter *findConverter(llvm::StringRef op);

void addActivations(Converters &converters);
void addAttention(Converters &converters);
void addCasts(Converters &converters);
void addContainers(Converters &converters);
void addControlFlow(Converters &converters);
void addDeterminant(Converters &converters);
void addEinsum(Converters &converters);
void addElementwise(Converters &converters);
void addGenerators(Converters &converters);
void addIndexing(Converters &converters);
void addLoops(Converters &converters);
void addMatrixProducts(Converters &converters);
void addMicrosoftFusions(Converters &converters);
void addNormalizations(Converters &converters);
void addPools(Converters &converters);
void addQuantization(Converters &converters);
void addQuantizedLayers(Converters &converters);
void addRecurrentLayers(Converters &converters);
void addReductions(Converters &converters);
void addRegions(Converters &converters);
void addResize(Converters &converters);
void addSampling(Converters &converters);
void addSelections(Converters &converters);
void addSequential(Converters &converters);
void addShapes(Converters &converters);
void addSignals(Converters &converters);
void addSoftmax(Converters &converters);
void addTransposedWindows(Converters &converters);
void addTrigonometry(Converters &converters);
void addWindows(Converters &converters);

} // namespace tenon::importer
