// The functions that rules call by name: the host's library, and a plugin's callbacks.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Error.h>
#include <mlir/IR/PatternMatch.h>
#include <tenon/abi/compiler.h>
#include <tenon/sdk/Machine.h>

#include <functional>
#include <string>

namespace tenon {

struct RuleFunction {
  struct Answer {
    /// A constraint's, with the reason for a refusal if it has one.
    bool holds = true;
    std::string reason;
    /// A rewrite's.
    mlir::Attribute result;
  };

  /// A constraint has no result, and a rewrite returns one attribute.
  bool isConstraint = true;
  /// Whether it can be called with these values of a `pdl.pattern`.
  std::function<bool(mlir::ValueRange)> accepts;
  std::function<llvm::Expected<Answer>(mlir::MLIRContext *, llvm::ArrayRef<mlir::PDLValue>)> call;
};

using RuleFunctions = llvm::StringMap<RuleFunction>;

/// What <tenon/Rules.pdll> declares. `machine` must outlive the functions.
RuleFunctions constraintLibrary(const sdk::Machine &machine);

/// Adds the table's callbacks, which will be called on `compiler`.
llvm::Error addCallbacks(RuleFunctions &functions, const TenonCompilerTable &table,
                         TenonCompiler *compiler);

} // namespace tenon
