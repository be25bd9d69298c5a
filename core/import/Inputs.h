#pragma once

#include "hal/Signature.h"

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Location.h>

namespace tenon::importer {

/// A model's input, with its shape decided.
struct BoundInput {
  std::string name;
  mlir::RankedTensorType type;
  /// Null unless the caller gave a value, and the shape is static.
  const hal::Tensor *value = nullptr;
};

struct BoundInputs {
  std::vector<BoundInput> tensors;
  std::vector<hal::SizeRange> symbols;
};

/// Checks `bindings` against what the model declares. An input without a binding takes its symbolic
/// sizes from the inputs that have one.
mlir::FailureOr<BoundInputs> bindInputs(llvm::ArrayRef<hal::DeclaredTensor> declared,
                                        llvm::ArrayRef<hal::InputBinding> bindings,
                                        mlir::Location location);

} // namespace tenon::importer
