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

  /// `elementLimit` bounds the size of any tensor that is computed.
  explicit Evaluator(Arguments arguments,
                     int64_t elementLimit = std::numeric_limits<int64_t>::max())
      : arguments_(std::move(arguments)), elementLimit_(elementLimit) {}

  /// Nothing if `value` depends on an unknown argument, an op of another dialect, or a result that
  /// is not a static tensor within the limit.
  std::optional<HostTensor> valueOf(mlir::Value value);

private:
  /// Computes `value`, all of whose operands are known.
  mlir::LogicalResult compute(mlir::Value value);

  Arguments arguments_;
  int64_t elementLimit_;
  llvm::DenseMap<mlir::Value, HostTensor> known_;
};

/// The operands of the terminator of `body`, a function's or a composite's, given its arguments.
/// Nothing if those have the wrong types, or where `Evaluator::valueOf` gives nothing.
std::optional<llvm::SmallVector<HostTensor>>
evaluateBody(mlir::Block &body, llvm::ArrayRef<HostTensor> arguments,
             int64_t elementLimit = std::numeric_limits<int64_t>::max());

} // namespace tenon
