// Turns diagnostics into the runtime's errors and warnings.
#pragma once

#include "hal/Result.h"

#include <mlir/IR/Diagnostics.h>

namespace tenon {

/// While it lives, it collects diagnostics as text that starts with the user's node or line.
class Messages {
public:
  explicit Messages(mlir::MLIRContext &context);

  /// The first error: the others follow from it, or repeat it for other kernels.
  tl::unexpected<hal::Error> error(TenonStatus status = TENON_ERROR_INVALID_ARGUMENT) const {
    return tl::unexpected(hal::Error{firstError_, status, culprit_});
  }

  const std::vector<std::string> &warnings() const { return warnings_; }

private:
  void add(mlir::Diagnostic &diagnostic);

  std::string firstError_;
  /// See Backend::emitFault.
  std::string culprit_;
  std::vector<std::string> warnings_;
  mlir::ScopedDiagnosticHandler handler_;
};

} // namespace tenon
