// An op of a plugin's dialect. MLIR's own dynamic ops can have no traits or effects, and never
// compare equal, so passes could neither merge nor remove them.
#pragma once

#include <mlir/IR/OperationSupport.h>

#include <optional>
#include <string>

namespace tenon {

/// What a plugin declares about one op.
struct OpDeclaration {
  struct Operand {
    llvm::StringRef name;
    bool isRead = false;
    bool isWritten = false;
  };

  /// With its dialect.
  std::string name;
  mlir::OperationName::VerifyInvariantsFn verify;
  llvm::SmallVector<llvm::StringRef> attributes;
  llvm::SmallVector<Operand> operands;
  /// The one entry of `operands` that may stand for any number of values.
  std::optional<unsigned> variadicOperand;
  llvm::SmallVector<mlir::TypeID> traits;
  bool isPure = false;
};

/// An op that is neither pure nor reads or writes an operand has unknown effects.
void registerPluginOp(mlir::Dialect *dialect, OpDeclaration declaration);

} // namespace tenon
