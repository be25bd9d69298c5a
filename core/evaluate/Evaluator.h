// The one plain implementation of `tn`. It folds constants, computes shapes during import and is
// the tests' reference. It is never a target.
#pragma once

#include "core/evaluate/HostTensor.h"

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Block.h>

#include <functional>
#include <limits>
#include <optional>

namespace tenon {

/// Computes values of verified IR on demand, and remembers them: the ops that it has evaluated must
/// outlive it.
class Evaluator {
public:
  /// Gives a block argument's value, of its exact type, if that is known. Asked only when needed.
  using Arguments = std::function<std::optional<HostTensor>(mlir::BlockArgument)>;

  using Results = std::optional<llvm::SmallVector<HostTensor>>;

  /// `elementLimit` bounds the size of any tensor that is computed, and also the work of all loops
  /// together, so that even an endless one ends.
  explicit Evaluator(Arguments arguments,
                     int64_t elementLimit = std::numeric_limits<int64_t>::max())
      : arguments_(std::move(arguments)), elementLimit_(elementLimit), loopBudget_(elementLimit) {}

  /// Nothing if `value` is bounded, or depends on an unknown argument or symbol, an op of another
  /// dialect, a check that fails or more than the limit allows.
  std::optional<HostTensor> valueOf(mlir::Value value);

  /// Performs the binds and checks of `body` in order, and gives the operands of its terminator.
  /// Those that are bounded come with all their storage. Remembers nothing that `body` defines.
  Results run(mlir::Block &body, llvm::ArrayRef<HostTensor> arguments);

private:
  /// Makes `values` known.
  mlir::LogicalResult learn(llvm::SmallVector<mlir::Value> values);
  /// All that `op` reads must be known.
  mlir::LogicalResult compute(mlir::Operation *op);
  Results evaluate(mlir::Operation *op, llvm::SmallVector<HostTensor> inputs);
  Results iterate(mlir::Block &body, llvm::SmallVector<HostTensor> carried);

  Arguments arguments_;
  int64_t elementLimit_;
  int64_t loopBudget_;
  llvm::DenseMap<mlir::Value, HostTensor> known_;
  llvm::DenseMap<int64_t, int64_t> symbols_;
};

/// The operands of the terminator of `body`, a function's or a composite's, given its arguments.
/// Nothing if those have the wrong types, or where `Evaluator::valueOf` gives nothing.
std::optional<llvm::SmallVector<HostTensor>>
evaluateBody(mlir::Block &body, llvm::ArrayRef<HostTensor> arguments,
             int64_t elementLimit = std::numeric_limits<int64_t>::max());

} // namespace tenon
