// Imports the input as an ONNX model. The result must be valid IR, or else exactly one error.
#include "core/import/Importer.h"

#include "tests/fuzz/Fuzzing.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Verifier.h>

using namespace tenon;
using fuzz::require;

namespace {

/// A context takes longer to make than a small model to import, but it only ever grows.
mlir::MLIRContext &sharedContext() {
  constexpr size_t kUsesOfEach = 500;
  static std::optional<mlir::MLIRContext> context;
  static size_t uses = 0;
  if (uses++ % kUsesOfEach == 0)
    context.emplace(mlir::MLIRContext::Threading::DISABLED).printOpOnDiagnostic(false);
  return *context;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const fuzz::InputFile file("model.onnx", {data, size});
  mlir::MLIRContext &context = sharedContext();
  int errors = 0;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  {
    const mlir::ScopedDiagnosticHandler counter(&context, [&](mlir::Diagnostic &diagnostic) {
      errors += diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
    });
    module = importOnnx(file.path(), {}, context);
  }
  require(errors == (module ? 0 : 1), "a refusal, and nothing else, has one error");
  require(!module || succeeded(verify(*module)), "an imported model is valid");
  return 0;
}
